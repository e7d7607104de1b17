"""Puts a commit's files into the workspace for a check, and afterwards undoes all that the check wrote.

The check runs in the workspace itself, because what segments installed there often works at no other path.
"""

import json
import os
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from executor.workspace.file_stamps import Stamps, holds_dependencies, stamp, stamp_of, work_files
from executor.workspace.git.command import Delta, deltas
from executor.workspace.git.history import History
from executor.workspace.git.staging import ROLLED_BACK, StagingArea
from executor.workspace.left_by_setup import redo_setup_changes
from executor.workspace.safe_files import (
    blocking_parent,
    is_folder,
    lstat_or_none,
    native_path,
    parents_of,
    remove_tree,
    walk,
    write_atomically,
)
from executor.workspace.unsealed import keep_copy

RECHECK_FOLDER = "recheck"
"""The store's folder with a list and a copy of the files that no seal holds, while a recheck lasts."""


@dataclass(frozen=True)
class _Before:
    """What was in the workspace besides the sealed files."""

    folders: list[str]
    unsealed: Stamps
    """Ignored files, `copy` files and submodules' files, outside dependency folders."""
    untracked: list[str]
    """Files that no rule ignores and yet no seal holds."""


@dataclass(frozen=True)
class Recheck:
    """The steps of a recheck. The caller holds the workspace's lock."""

    history: History
    staging: StagingArea

    @property
    def _folder(self) -> Path:
        return Path(self.history.location.store, RECHECK_FOLDER)

    @property
    def _root(self) -> Path:
        return self.staging.root

    def prepare(self) -> None:
        """Note and copy what is in the workspace besides the sealed files. This changes none of them."""
        remove_tree(self._folder)
        self._folder.mkdir()
        folders, unsealed = self._folders_after_clearing_bytecode(), self._unsealed()
        for path in unsealed:
            keep_copy(self._root / path, self._folder / "files" / path)
        self._note(_Before(folders, unsealed, self.staging.untracked()))

    def begin(self, commit: str, fill_submodules: Callable[[str, Sequence[Delta]], None]) -> None:
        """Take the files from the last seal to `commit`. `fill_submodules` gets it and what differs."""
        self._record(commit)
        if found := deltas(self.staging.git, "diff-tree", "-r", self.history.tip, commit):
            self.staging.write_files(commit, found)
            # The commit may ignore less than the seal does, and what shows now is not the check's.
            before = self._before()
            self._note(replace(before, untracked=sorted({*before.untracked, *self.staging.untracked()})))
        fill_submodules(commit, found)
        redo_setup_changes(self.history, commit)

    def reset(self, commit: str) -> None:
        """Return to `commit` after one check, so that the next does not see its edits."""
        self._check_out(commit, keep_edits=False)
        redo_setup_changes(self.history, commit)

    def undo(self, *, keep_edits: bool) -> None:
        """Put everything back as `prepare` found it, except inside dependency folders.

        With `keep_edits`, what differs is set aside for the user, and not deleted.
        """
        self._check_out(self.history.tip, keep_edits=keep_edits)
        self._restore_unsealed(keep_edits=keep_edits)
        redo_setup_changes(self.history, self.history.tip)
        self._record(None)

    def _record(self, commit: str | None) -> None:
        self.history.state.recheck_commit = commit
        self.history.save_state()

    def _check_out(self, commit: str, *, keep_edits: bool) -> None:
        """Make the files that a seal would hold those of `commit`. Ignored files stay as they are."""
        staging, known = self.staging, set(self._before().untracked)
        current = staging.git.line("write-tree")
        staging.remove_obstacles(current)
        edited = [delta.path for delta in deltas(staging.git, "diff-files")]
        if keep_edits:
            self._drop((path for path in edited if not is_folder(self._root / path)), keep_edits)
        staging.write_files(commit, deltas(staging.git, "diff-tree", "-r", current, commit), edited)
        # A new ignore file hides others, which show only once it is gone.
        while new := [path for path in staging.untracked() if path not in known]:
            self._drop(new, keep_edits)
            known.update(new)

    def _restore_unsealed(self, *, keep_edits: bool) -> None:
        before = self._before()
        was = before.unsealed
        self._drop((path for path, now in self._unsealed().items() if was.get(path) != now), keep_edits)
        for path, then in was.items():
            copy = self._folder / "files" / path
            if stamp(lstat_or_none(self._root / path)) != then and lstat_or_none(copy):
                remove_tree(self._root / (blocking_parent(self._root, path) or path))
                os.makedirs(native_path((self._root / path).parent), exist_ok=True)
                os.rename(native_path(copy), native_path(self._root / path))
        self._remove_empty(set(self._folders_after_clearing_bytecode()).difference(before.folders))

    def _note(self, before: _Before) -> None:
        write_atomically(self._folder / "before.json", json.dumps(asdict(before)))

    def _before(self) -> _Before:
        return _Before(**json.loads((self._folder / "before.json").read_bytes()))

    def _unsealed(self) -> Stamps:
        sealed = set(self.staging.git.fields("ls-files", "-z"))
        return {path: stamp_of(entry) for path, entry in work_files(self._root) if path not in sealed}

    def _folders_after_clearing_bytecode(self) -> list[str]:
        """List the project's own folders, and delete Python's caches among them.

        Python takes a cached module for current if its source has the same size and the same second.
        """
        found, sealed = [], self.staging.git.fields("ls-files", "-z", "--", ":(glob)**/__pycache__/**")
        tracked = {folder for path in sealed for folder in parents_of(path)}

        def enter(folder: str) -> bool:
            if folder.rpartition("/")[2] == "__pycache__" and folder not in tracked:
                remove_tree(self._root / folder)
            elif not holds_dependencies(self._root, folder):
                found.append(folder)
                return True
            return False

        for _ in walk(self._root, enter):
            pass
        return found

    def _drop(self, paths: Iterable[str], keep: bool) -> None:
        """Delete `paths`, or with `keep` set them aside. Folders that were made for them go too."""
        present = [
            path
            for path in paths
            if not blocking_parent(self._root, path) and lstat_or_none(self._root / path)
        ]
        if keep:
            self.staging.set_aside(present, ROLLED_BACK)
        else:
            for path in present:
                remove_tree(self._root / path)
        emptied = {folder for path in present for folder in parents_of(path)}
        self._remove_empty(emptied.difference(self._before().folders))

    def _remove_empty(self, folders: Collection[str]) -> None:
        for folder in sorted(folders, reverse=True):
            with suppress(OSError):
                os.rmdir(native_path(self._root / folder))
