"""Reads the files of any commit, and mixes two commits into a third. No working file is touched."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

from executor.workspace.git.command import Git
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
        wanted = set(paths)
        taken = [delta for delta in self.history.deltas_between(commit, other) if delta.path in wanted]
        tree = self.history.private_dir.tree_with(commit, taken, index="mix-index")
        return self.history.commit(tree, [commit], "[ccr chain] for comparison\n")
