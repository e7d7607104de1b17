"""What set-up changed in a checkout: how that is found, copied out, and put into another checkout."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from executor.workspace.file_stamps import Stamps, stamp_of
from executor.workspace.protocol import NOTES
from executor.workspace.safe_files import (
    blocking_parent,
    ensure_access,
    is_folder,
    lstat_or_none,
    parents_of,
    remove_tree,
    walk,
)
from executor.workspace.tree_copy import copy_tree


@dataclass(frozen=True)
class SetupFiles:
    """Every path is from the checkout's root. Part of the formats of the record and of the store."""

    added: list[str] = field(default_factory=list)
    """New files, and new folders with all that is in them."""
    rewritten: dict[str, str] = field(default_factory=dict)
    """Each with its entry in the commit that set-up ran on, which is empty if that commit lacks it."""
    deleted: dict[str, str] = field(default_factory=dict)


class Watch:
    """Notes a checkout's files before set-up runs, to tell afterwards what it changed."""

    def __init__(self, root: Path) -> None:
        self._root, self._folders = root, set[str]()
        self.passed_over: set[str] = set()
        """The `.git` entries and folders of notes that it met. Changes there are not set-up's files."""
        self._stamps = self._scan(self._folders, enter_new=True)

    def changes(self, entries: Mapping[str, str]) -> SetupFiles:
        """Return what has changed since. `entries` are those of the commit that is checked out."""
        folders, before = set[str](), self._stamps
        now = self._scan(folders, enter_new=False)
        return SetupFiles(
            added=sorted((folders - self._folders) | (now.keys() - before.keys())),
            rewritten={
                path: entries.get(path, "") for path in now if before.get(path, now[path]) != now[path]
            },
            deleted={path: entries.get(path, "") for path in before if path not in now},
        )

    def _scan(self, folders: set[str], *, enter_new: bool) -> Stamps:
        def enter(folder: str) -> bool:
            if self._passes_over(folder):
                return False
            folders.add(folder)
            ensure_access(self._root / folder, os.R_OK | os.X_OK)
            return enter_new or folder in self._folders

        found = walk(self._root, enter)
        return {path: stamp_of(entry) for path, entry in found if not self._passes_over(path)}

    def _passes_over(self, path: str) -> bool:
        if path.rpartition("/")[2].lower() in (".git", NOTES):
            self.passed_over.add(path)
        return path in self.passed_over


def make_readable(top: Path) -> None:
    """Let the owner read `top` and all below it, since a file that ccr cannot see would become work."""

    def enter(folder: str) -> bool:
        ensure_access(top / folder, os.R_OK | os.X_OK)
        return True

    paths = (top / path for path, _ in walk(top, enter)) if is_folder(top) and enter("") else [top]
    for path in paths:
        if not path.is_symlink():
            ensure_access(path, os.R_OK)


def copy_out(files: SetupFiles, root: Path, into: Path) -> None:
    """Copy the files that set-up added or rewrote from `root` to the new folder `into`."""
    into.mkdir()
    for path in (*files.added, *files.rewritten):
        copy_tree(root / path, into / path)


def copy_in(files: SetupFiles, stored: Path, root: Path, entries: Mapping[str, str]) -> SetupFiles:
    """Repeat set-up's changes in a checkout of the commit with `entries`, and return those that applied.

    A file that this commit has in another form than set-up's commit did is left as it is.
    """

    def applicable(paths: Mapping[str, str]) -> dict[str, str]:
        same = (path for path, entry in paths.items() if entries.get(path, "") == entry)
        return {
            path: paths[path] for path in same if not (blocking_parent(root, path) or is_folder(root / path))
        }

    rewritten, deleted = applicable(files.rewritten), applicable(files.deleted)
    for path in (*rewritten, *deleted):
        remove_tree(root / path)
    for path in rewritten:
        copy_tree(stored / path, root / path)
    for folder in {folder for path in deleted for folder in parents_of(path)}.intersection(files.added):
        if is_folder(root / folder) and not blocking_parent(root, folder) and not any(walk(root / folder)):
            remove_tree(root / folder)  # Set-up put a file or a link in its place.
    added = [new for path in files.added for new in _copy_missing(stored, root, path)]
    return SetupFiles(added, rewritten, deleted)


def _copy_missing(stored: Path, root: Path, path: str) -> list[str]:
    if blocking_parent(root, path):
        return []
    if not lstat_or_none(root / path):
        copy_tree(stored / path, root / path)
        return [path]
    if not (is_folder(stored / path) and is_folder(root / path)):
        return []
    return [
        new for name in os.listdir(stored / path) for new in _copy_missing(stored, root, f"{path}/{name}")
    ]
