"""Reads the files of any commit, and mixes two commits into a third. No working file is touched."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

from executor.workspace.git.command import Git, deltas, nul_separated
from executor.workspace.git.history import History
from executor.workspace.git.private_dir import read_committed


def tree_entries(git: Git, commit: str) -> dict[str, str]:
    """Return each path of `commit` with its mode, type and object id, as one text."""
    listing = (entry.partition("\t") for entry in git.fields("ls-tree", "-r", "-z", "--full-tree", commit))
    return {path: head for head, _, path in listing}


@dataclass(frozen=True)
class Commits:
    history: History

    @property
    def base(self) -> str:
        return self.history.base

    def tree_of(self, commit: str) -> str:
        return self.history.tree_of(commit)

    def entries(self, commit: str) -> dict[str, str]:
        return tree_entries(self.history.private_dir.git, commit)

    def reader(self, commit: str) -> Callable[[str, int], str | None]:
        """Return a function that takes a path and a limit in bytes."""
        return partial(read_committed, self.history.private_dir.git, commit)

    def mixed(self, commit: str, other: str, paths: Collection[str]) -> str:
        """Return a commit on top of `commit` that has `paths` as `other` has them, or lacks them."""
        private_dir, wanted = self.history.private_dir, set(paths)
        git = private_dir.git.using(GIT_INDEX_FILE=private_dir.path / "mix-index")
        taken = [delta for delta in deltas(git, "diff-tree", "-r", commit, other) if delta.path in wanted]
        git.run("read-tree", commit)
        entries = nul_separated(f"{delta.new_mode} {delta.new}\t{delta.path}" for delta in taken)
        git.run("update-index", "--add", "--replace", "-z", "--index-info", feed=entries)
        return self.history.commit(git.line("write-tree"), [commit], "[ccr chain] for comparison\n")
