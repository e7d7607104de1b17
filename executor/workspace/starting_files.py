"""Reads the files that a run will start from, before its workspace exists."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from executor.workspace.file_stamps import work_files
from executor.workspace.git.command import Git
from executor.workspace.git.commits import tree_entries
from executor.workspace.git.private_dir import read_committed
from executor.workspace.protocol import WorkspaceLocation
from executor.workspace.safe_files import read_inside


def starting_files(location: WorkspaceLocation) -> tuple[list[str], Callable[[str, int], str | None]] | None:
    """Return their paths and a way to read one, or None if they must be cloned first."""
    source = Path(location.source)
    if location.kind == "clone":
        return None
    if location.kind == "worktree":
        git, base = Git(source), location.base
        return list(tree_entries(git, base)) if base else [], partial(read_committed, git, str(base))
    return [path for path, _ in work_files(source)], partial(read_inside, source)
