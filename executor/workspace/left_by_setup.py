"""Keeps what set-up left in a workspace out of the work, for as long as it stays as set-up left it."""

import json
import os
import re
import stat
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from itertools import filterfalse
from pathlib import Path

from executor.workspace.file_stamps import Stamps, holds_dependencies, stamp, stamp_of
from executor.workspace.git.blob_names import blob_name
from executor.workspace.git.commits import Commits
from executor.workspace.git.history import History
from executor.workspace.safe_files import (
    blocking_parent,
    ensure_access,
    is_folder,
    lstat_or_none,
    parents_of,
    remove_tree,
    walk,
    write_atomically,
)
from executor.workspace.setup_files import SetupFiles
from executor.workspace.unsealed import keep_copy

_FILE = "left-by-setup.json"
_COPIES = "left-by-setup"
_NO_FILE = "other"
"""What `_content` returns for a folder or a pipe."""
_LOCK_FILE = re.compile(
    r".*([.-]lock(b|file|\.json|\.ya?ml|\.toml)?|shrinkwrap\.json|go(\.work)?\.sum)|pylock\..*toml"
)


@dataclass
class LeftBySetup:
    files: SetupFiles = field(default_factory=SetupFiles)
    folders: list[str] = field(default_factory=list)
    """Dependency folders. Nothing in them is ever work, or saved."""
    stamps: Stamps = field(default_factory=dict)
    """Other new files. They are never work, and are saved if they change."""
    contents: dict[str, str] = field(default_factory=dict)
    """Tracked files and lock files, each with its content's id. One that changes is work from then on."""
    first_contents: dict[str, str] = field(default_factory=dict)
    """`contents` as it was at first. The store has a copy of each of these files."""
    clones: list[str] = field(default_factory=list)
    """New folders with a `.git` of their own. No seal looks into them, so they keep it."""

    @classmethod
    def note(cls, root: Path, store: Path, files: SetupFiles) -> None:
        """Record in `store` what set-up has just left in `root`."""
        left = cls(files)
        changed = files.rewritten | files.deleted
        for path, value in (
            *left._new_files(root),
            *((path, stamp(lstat_or_none(root / path))) for path in changed),
        ):
            if changed.get(path) or _LOCK_FILE.fullmatch(path.rpartition("/")[2]):
                left.contents[path] = _content(root, path)
            else:
                left.stamps[path] = value
        left.first_contents, left.clones = dict(left.contents), list(_clones(root, files.added))
        cls.forget(store)
        for path, content in left.contents.items():
            if content not in ("", _NO_FILE):
                keep_copy(root / path, store / _COPIES / path)
        left.save(store)

    @staticmethod
    def forget(store: Path) -> list[Path]:
        """Delete what `note` recorded. Returns what could not be deleted."""
        return remove_tree(store / _FILE) + remove_tree(store / _COPIES)

    @classmethod
    def load(cls, store: Path) -> "LeftBySetup | None":
        if not (store / _FILE).exists():
            return None
        saved = json.loads((store / _FILE).read_bytes())
        return cls(**saved | {"files": SetupFiles(**saved["files"])})

    def save(self, store: Path) -> None:
        write_atomically(store / _FILE, json.dumps(asdict(self)))

    @property
    def paths(self) -> list[str]:
        """Every path that is kept out of the seals."""
        return [*self.folders, *self.stamps, *self.contents]

    @property
    def hidden_from_git(self) -> list[str]:
        """The new files and folders, without any that has become work."""
        kept = {part for path in (*self.paths, *self.clones) for part in (*parents_of(path), path)}
        return [path for path in self.files.added if path in kept]

    def release_changed(self, root: Path) -> bool:
        """Let the tracked files and lock files that have changed become work. Returns whether any has."""
        changed = [path for path, content in self.contents.items() if _content(root, path) != content]
        for path in changed:
            del self.contents[path]
        return bool(changed)

    def reclaim(self, entries: Mapping[str, str]) -> None:
        """After a rollback to the commit with `entries`, take back the files that are no longer work."""
        self.contents = {path: self.first_contents[path] for path in self._not_work(entries)}

    def put_back(self, root: Path, store: Path, entries: Mapping[str, str]) -> None:
        """Write the files of `contents` again, after git has checked out the commit with `entries`."""
        for path in filter(self.contents.__contains__, self._not_work(entries)):
            in_the_way = blocking_parent(root, path) or is_folder(root / path)
            if not in_the_way and _content(root, path) != self.contents[path]:
                remove_tree(root / path)
                if self.contents[path] not in ("", _NO_FILE):
                    keep_copy(store / _COPIES / path, root / path)

    def _not_work(self, entries: Mapping[str, str]) -> list[str]:
        """Those of `first_contents` that a commit has just as set-up's own commit had them."""
        before = self.files.rewritten | self.files.deleted
        return [path for path in self.first_contents if entries.get(path, "") == before.get(path, "")]

    def provided(self, root: Path) -> Stamps:
        """The stamps under which the files that are still there need no saving."""
        found = self.stamps | {path: stamp(lstat_or_none(root / path)) for path in self.contents}
        return {path: value for path, value in found.items() if lstat_or_none(root / path)}

    def _new_files(self, root: Path) -> Iterator[tuple[str, str]]:
        """Yield the new files with their stamps, and note the dependency folders on the way."""

        def enter(folder: str) -> bool:
            if _is_git(folder):
                return False
            if is_dependencies := holds_dependencies(root, folder):
                self.folders.append(folder)
            return not is_dependencies

        for top in filterfalse(_is_git, self.files.added):
            if not is_folder(root / top):
                yield top, stamp(lstat_or_none(root / top))
            elif enter(top):
                below = walk(root / top, lambda folder, top=top: enter(f"{top}/{folder}"))  # type: ignore[misc]
                yield from ((f"{top}/{path}", stamp_of(entry)) for path, entry in below if not _is_git(path))


def redo_setup_changes(history: History, commit: str, *, after_rollback: bool = False) -> None:
    """Checking out `commit` has undone what set-up did to tracked files, so do that again."""
    root, store = Path(history.location.root), Path(history.location.store)
    if (left := LeftBySetup.load(store)) and left.first_contents:
        entries = Commits(history).entries(commit)
        if after_rollback:
            left.reclaim(entries)
            left.save(store)
        left.put_back(root, store, entries)


def _is_git(path: str) -> bool:
    return path.rpartition("/")[2] == ".git"


def _clones(root: Path, added: Iterable[str]) -> Iterator[str]:
    """Yield the folders in `added`, at any depth, that have a `.git`."""
    for top in (top for top in added if is_folder(root / top)):
        found: list[str] = []

        def enter(folder: str, found: list[str] = found) -> bool:
            if _is_git(folder):
                found.append(folder)
            return not _is_git(folder)

        pointers = [path for path, _ in walk(root / top, enter) if _is_git(path)]
        yield from (f"{top}/{path}".removesuffix("/.git") for path in found + pointers)


def _content(root: Path, path: str) -> str:
    """Return a file's executable bit and hash, or nothing if it is missing."""
    if blocking_parent(root, path) or not (info := lstat_or_none(root / path)):
        return ""
    if stat.S_ISREG(info.st_mode):
        ensure_access(root / path, os.R_OK)
    elif not stat.S_ISLNK(info.st_mode):
        return _NO_FILE
    return f"{info.st_mode & stat.S_IXUSR} {blob_name(root / path, like='0' * 40)}"
