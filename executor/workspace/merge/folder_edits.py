"""Finds what the user has changed in their own folder since a snapshot was taken of it."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from executor.workspace.file_stamps import DEPENDENCY_FOLDERS, holds_dependencies
from executor.workspace.git.command import ABSENT, Delta, deltas, nul_separated
from executor.workspace.git.history import History
from executor.workspace.protocol import NOTES
from executor.workspace.safe_files import is_huge_sparse_file, lstat_or_none, parents_of, walk

_LOGS = (".log", ".out")


def users_edits(history: History, folder: Path) -> list[Delta]:
    """How `folder` differs from the starting commit, whose repository gets the new files' contents.

    Logs do not count. The run's own output may be among them, and would never stop changing.
    """
    git = history.private_dir.over(folder).using(GIT_INDEX_FILE=history.private_dir.path / "folder-index")
    at_start = set(git.fields("ls-tree", "-r", "-z", "--name-only", history.base))
    present = _files(folder, at_start, frozenset(history.state.copies))
    gone = set(git.fields("ls-files", "-z")).difference(present)
    git.run("update-index", "--force-remove", "-z", "--stdin", feed=nul_separated(gone))
    git.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", feed=nul_separated(present))
    found = deltas(git, "diff-index", "--cached", history.base)
    return [delta for delta in found if delta.new_mode == ABSENT or not _is_log(folder / delta.path)]


def _files(folder: Path, at_start: set[str], copies: frozenset[str]) -> list[str]:
    """The files and links that a snapshot would hold, found without changing anything in the folder."""
    known_folders = {parent for path in at_start for parent in parents_of(path)}

    def is_left_out(path: str) -> bool:
        return path in copies or path.rpartition("/")[2].lower() in (".git", NOTES)

    def enter(path: str) -> bool:
        if is_left_out(path) or path.rpartition("/")[2] in DEPENDENCY_FOLDERS:
            return False
        return path in known_folders or not holds_dependencies(folder, path)

    def can_be_stored(path: Path) -> bool:
        if not (info := lstat_or_none(path)):
            return False
        is_file = (
            stat.S_ISREG(info.st_mode) and os.access(path, os.R_OK) and not is_huge_sparse_file(path, info)
        )
        return is_file or stat.S_ISLNK(info.st_mode)

    return [path for path, _ in walk(folder, enter) if not is_left_out(path) and can_be_stored(folder / path)]


def _is_log(path: Path) -> bool:
    with suppress(OSError):
        if any(os.path.samestat(os.lstat(path), os.fstat(stream)) for stream in (1, 2)):
            return True
    return path.name.endswith(_LOGS)
