"""What set-up and the clean room need of a workspace, beyond what the run loop does."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from executor.workspace.git.commits import Commits
from executor.workspace.protocol import WorkFolder, Workspace
from executor.workspace.setup_files import SetupFiles


class CleanCheckout(WorkFolder, Protocol):
    """One commit's files in a new folder, which no agent has had."""

    def put_back_tracked_files(self) -> None:
        """Undo every change to the commit's own files. New files stay."""


class IsolatedWorkspace(Workspace, Protocol):
    """A workspace whose work is a series of commits. Set-up and the clean room need one."""

    @property
    def commits(self) -> Commits: ...

    @property
    def copied_paths(self) -> Sequence[str]:
        """The chain's `copy` files that are in the workspace, as paths from its root."""

    @property
    def setup_files(self) -> SetupFiles | None:
        """What set-up has left here. None until it has finished."""

    def begin_setup(self) -> None:
        """Until `finish_setup`, the files are no work. A seal, or the next `open`, throws them away."""

    def finish_setup(self, files: SetupFiles) -> None:
        """Keep `files` out of the work from now on."""

    def check_out(
        self, commit: str, folder: Path, *, contained: bool, with_copies: bool = True
    ) -> CleanCheckout:
        """Write `commit` and the `copy` files into a new folder in `folder`, which the caller removes."""

    def unsealed_files(self) -> list[str]:
        """List the files that no seal holds, those in dependency folders too."""
