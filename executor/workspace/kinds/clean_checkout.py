"""A commit's files in a new folder, with an index and a scratch git directory of their own."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from containers.mounts import Share
from executor.workspace.file_stamps import holds_dependencies
from executor.workspace.git import scratch_dir, segment_access
from executor.workspace.git.command import Git, deltas
from executor.workspace.git.filters import Filters
from executor.workspace.git.private_dir import PrivateGitDir
from executor.workspace.protocol import WorkspaceLocation
from executor.workspace.safe_files import make_folder, walk


@dataclass(frozen=True)
class NewCheckout:
    location: WorkspaceLocation
    commit: str
    private_dir: PrivateGitDir
    filters: Filters | None
    hidden: Sequence[str]
    """What its git is told to overlook."""

    @property
    def root(self) -> Path:
        return Path(self.location.root)

    @property
    def index(self) -> Path:
        return self.root.parent / "index"

    @property
    def _git(self) -> Git:
        return self.private_dir.over(self.root).using({"checkout.workers": "0"}, GIT_INDEX_FILE=self.index)

    def write_files(self) -> None:
        self.root.mkdir(parents=True)
        self._git.run("read-tree", "--reset", "-u", self.commit)
        self._smudge(self._git.fields("ls-files", "-z"))

    def put_back_tracked_files(self) -> None:
        _remove_pipes(self.root)
        edited = [delta.path for delta in deltas(self._git, "diff-files")]
        self._git.run("read-tree", "--reset", "-u", self.commit)
        self._smudge(edited)

    @contextmanager
    def open_for_segment(self, folder: Path, *, contained: bool) -> Iterator[Sequence[Share]]:
        make_folder(self.root, self.location.subdir)
        git_dir = folder / "git"
        scratch_dir.make_scratch(
            git_dir, self.private_dir, self.location, self.commit, self.index, self.hidden
        )
        yield segment_access.share_with_git(
            self.location, git_dir, self.private_dir.objects, contained=contained
        )

    def _smudge(self, written: Sequence[str]) -> None:
        if self.filters and self.filters.names:
            self.filters.smudge_all(self.root, self.commit, set(written))


def _remove_pipes(root: Path) -> None:
    """git would wait for ever to open a pipe that is named like one of its own files."""
    for _, entry in walk(root, lambda folder: not holds_dependencies(root, folder)):
        if not (entry.is_symlink() or entry.is_file() or entry.is_dir()):
            os.unlink(entry.path)
