"""Makes a segment's Python import from the workspace what an editable install would take from the checkout.

ccr never imports this file. It is copied onto the segment's PYTHONPATH as `sitecustomize`, which Python loads
after it has read the install's `.pth` files. That Python may be older than ccr's, so the syntax is plain.
"""

import importlib.machinery
import importlib.util
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType

_HERE = os.path.dirname(os.path.abspath(__file__))


def _in_workspace(path: str) -> str:
    """Map a path in the checkout to the same path in the workspace.

    A dependency's path, or any other, stays.
    """
    checkout, real = os.environ["CCR_CHECKOUT"], os.path.realpath(path)
    if not _is_below(real, checkout) or "site-packages" in real[len(checkout) :].split(os.sep):
        return path
    for prefix in map(os.path.realpath, (sys.prefix, sys.base_prefix)):
        if _is_below(real, prefix) and not _is_below(checkout, prefix):
            return path  # Python itself is installed in the checkout, as in a conda environment there.
    return os.environ["CCR_WORKSPACE"] + real[len(checkout) :]


def _is_below(path: str, folder: str) -> bool:
    return os.path.normcase(path + os.sep).startswith(os.path.normcase(folder + os.sep))


class _WorkspaceFinder:
    """Some installers add an import hook and no folder, so what every other finder finds is looked at."""

    def find_spec(
        self, name: str, path: "Sequence[str] | None" = None, target: "ModuleType | None" = None
    ) -> "importlib.machinery.ModuleSpec | None":
        finders = [
            each for each in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(each, "find_spec")
        ]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        if not (spec and spec.origin and spec.has_location):
            return spec
        twin = _in_workspace(spec.origin)
        if twin == spec.origin:
            return spec
        if not os.path.exists(twin):
            raise ModuleNotFoundError("No module named " + repr(name) + " in the workspace", name=name)
        return importlib.util.spec_from_file_location(name, twin)


def _run_the_installations_own() -> None:
    """This file hides any other `sitecustomize`, such as the one that Homebrew's Python needs."""
    elsewhere = [entry for entry in sys.path if os.path.abspath(entry) != _HERE]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", elsewhere)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


if __name__ == "sitecustomize":
    _run_the_installations_own()
    if "CCR_CHECKOUT" in os.environ and "CCR_WORKSPACE" in os.environ:
        sys.path[:] = [_in_workspace(entry) if os.path.isabs(entry) else entry for entry in sys.path]
        sys.meta_path.insert(0, _WorkspaceFinder())
