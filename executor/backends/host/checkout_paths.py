"""Keeps a segment on the host from running the user's checkout where it means to run the work.

The user's environment leads to their checkout: an editable install names it, and so may PATH.
"""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path


def python_imports(env: Mapping[str, str], checkout: Path, workspace: Path, folder: Path) -> dict[str, str]:
    """The variables under which Python imports from `workspace` what it would from `checkout`."""
    shutil.copyfile(Path(__file__).with_name("python_redirect.py"), folder / "sitecustomize.py")
    return {
        "PYTHONPATH": os.pathsep.join(filter(None, (str(folder), env.get("PYTHONPATH")))),
        "CCR_CHECKOUT": str(checkout),
        "CCR_WORKSPACE": str(workspace),
    }


def search_path(path: str, checkout: Path, workspace: Path) -> str:
    """PATH with each folder of the checkout replaced by the workspace's, where that has it too."""

    def redirected(entry: str) -> str:
        real = Path(os.path.realpath(entry))
        if not (os.path.isabs(entry) and real.is_relative_to(checkout)):
            return entry
        twin = workspace / real.relative_to(checkout)
        return str(twin) if twin.is_dir() else entry

    return os.pathsep.join(map(redirected, path.split(os.pathsep)))
