"""Finds the programs that set-up has installed in a checkout."""

import posixpath
import sys

from executor.workspace.safe_files import parents_of
from executor.workspace.setup_files import SetupFiles

VENV = ".venv"
_PROGRAMS = {VENV: "Scripts" if sys.platform == "win32" else "bin", "node_modules": ".bin"}


def program_folders(subdir: str, files: SetupFiles | None) -> list[str]:
    """Return the folders to put on PATH, relative to the checkout's root and nearest to `subdir` first.

    A `.venv` or `node_modules` that came with a commit is not set-up's, and is never among them.
    """
    added = set(files.added if files else ())
    starts = dict.fromkeys([*reversed(parents_of(f"{subdir}/")), ""])
    found = ((posixpath.join(start, name), inner) for start in starts for name, inner in _PROGRAMS.items())
    return [f"{folder}/{inner}" for folder, inner in found if folder in added]
