"""The chain's `copy` files: the user's ignored files that segments may see and that are never sealed."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from executor.errors import UsageError
from executor.workspace.protocol import WorkspaceLocation
from executor.workspace.safe_files import (
    blocking_parent,
    copy_entry,
    escapes_root,
    is_folder,
    lstat_or_none,
    native_path,
    walk,
)

_REPORT_EVERY = 10_000


def locate(location: WorkspaceLocation, names: Sequence[str]) -> list[str]:
    """Return each name as a path from the source's root.

    Raises UsageError if it is missing or leads outside.
    """
    source, paths = Path(location.source), []
    for name in names:
        if not source.is_absolute():
            raise UsageError(f"copy: {name} cannot be taken from a URL. Clone it and give --repo the folder.")
        path = Path(os.path.normpath(source / location.subdir / name))
        if source not in path.parents or escapes_root(source, path.relative_to(source).as_posix()):
            raise UsageError(
                f"copy: {name} leads out of {source}, or into its .git. Name a file that lies inside it."
            )
        if not (path.is_file() or path.is_dir()):
            raise UsageError(f"copy: there is no file or folder {path}. Create it, or take it off the list.")
        paths.append(path.relative_to(source).as_posix())
    return paths


def copy_in(location: WorkspaceLocation, paths: Sequence[str]) -> tuple[list[str], list[str]]:
    """Copy what the workspace lacks. Returns the paths that were copied, and warnings."""
    root, copied, warnings = Path(location.root), [], []
    for path in paths:
        if blocked := blocking_parent(root, path):
            raise UsageError(f"copy: {blocked} is no folder in the workspace, so {path} cannot go there.")
        if new := _copy_missing(Path(location.source, path).resolve(), root, path):
            copied += new
        elif path not in copied and lstat_or_none(root / path):
            warnings.append(f"copy: {path} is committed, so segments see the committed version.")
    return copied, warnings


def _copy_missing(source: Path, root: Path, path: str) -> list[str]:
    if lstat_or_none(root / path):
        if not (is_folder(root / path) and is_folder(source)):
            return []
        names = sorted(set(os.listdir(native_path(source))) - {".git"})
        return [new for name in names for new in _copy_missing(source / name, root, f"{path}/{name}")]
    if is_folder(source):
        copy_folder(source, root / path)
    elif os.path.islink(native_path(source)) or os.path.isfile(native_path(source)):
        copy_entry(source, root / path)
    else:
        return []
    return [path]


def copy_folder(source: Path, target: Path, progress: Callable[[str], None] | None = None) -> list[str]:
    """Copy folders, files and links, but no `.git`. Returns the paths that could not be read."""
    unreadable = []

    def enter(folder: str) -> bool:
        if folder.rpartition("/")[2].lower() == ".git":
            return False
        if not os.access(native_path(source / folder), os.R_OK | os.X_OK):
            unreadable.append(folder)
            return False
        os.mkdir(native_path(target / folder))
        return True

    target.mkdir(parents=True, exist_ok=True)
    for count, (path, entry) in enumerate(walk(source, enter), 1):
        if progress and count % _REPORT_EVERY == 0:
            progress(f"Copied {count:,} files")
        if entry.name.lower() == ".git" or not (entry.is_symlink() or entry.is_file()):
            continue
        if entry.is_symlink() or os.access(entry.path, os.R_OK):
            copy_entry(source / path, target / path)
        else:
            unreadable.append(path)
    return unreadable
