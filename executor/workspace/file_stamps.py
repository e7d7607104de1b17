"""Tells which files changed without git, by their stamps: each file's mode, size and time."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from executor.workspace.protocol import NOTES
from executor.workspace.safe_files import walk, write_atomically

DEPENDENCY_FOLDERS = (
    "node_modules",
    "bower_components",
    ".pnpm-store",
    ".npm",
    ".parcel-cache",
    ".turbo",
    ".venv",
    ".tox",
    ".nox",
    ".eggs",
    "__pycache__",
    "__pypackages__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".hypothesis",
    ".gradle",
    ".terraform",
    ".cache",
)
_DEPENDENCY_MARKERS = ("pyvenv.cfg", "CACHEDIR.TAG")

Stamps = dict[str, str]


def holds_dependencies(root: Path, folder: str) -> bool:
    """Whether a folder holds only what a tool can fetch or work out again."""
    name = folder.rpartition("/")[2]
    if name in DEPENDENCY_FOLDERS or name.endswith(".egg-info"):
        return True
    return any(os.path.lexists(f"{root}/{folder}/{marker}") for marker in _DEPENDENCY_MARKERS)


def work_files(root: Path) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Yield the files and links below `root`, except git's, a review's notes, dependencies and caches."""

    def enter(folder: str) -> bool:
        return folder.rpartition("/")[2] not in (".git", NOTES) and not holds_dependencies(root, folder)

    for path, entry in walk(root, enter):
        if entry.name not in (".git", NOTES) and (entry.is_symlink() or entry.is_file()):
            yield path, entry


def stamp(info: os.stat_result | None) -> str:
    return f"{info.st_mode:o} {info.st_size} {info.st_mtime_ns}" if info else ""


def stamp_of(entry: os.DirEntry[str]) -> str:
    try:
        return stamp(entry.stat(follow_symlinks=False))
    except OSError:
        return ""


def stamps(root: Path) -> Stamps:
    return {path: stamp_of(entry) for path, entry in work_files(root)}


def differing(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    return sorted(path for path in before.keys() | after.keys() if before.get(path) != after.get(path))


def load_stamps(path: Path) -> Stamps:
    return json.loads(path.read_bytes()) if path.exists() else {}


def save_stamps(path: Path, found: Stamps) -> None:
    write_atomically(path, json.dumps(found))
