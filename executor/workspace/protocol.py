"""What the run loop needs of a workspace: open it, give it to a segment, seal it, and merge it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from containers.mounts import Share
from executor.errors import CcrError
from executor.workspace.traits import TRAITS, WorkspaceKind, WorkspaceTraits

NOTES = ".ccr-chain"
"""The folder, in the segment's starting folder, where a review leaves `verdict` and `findings.md`."""


@dataclass(frozen=True)
class WorkspaceLocation:
    """All that is needed to find a workspace again. Part of the run record's format."""

    kind: WorkspaceKind
    source: str
    """The root of the user's checkout or folder, or a URL without its credentials."""
    root: str
    """The folder that segments work in."""
    subdir: str = ""
    """Where below `root` a segment starts."""
    store: str = ""
    """A folder of the run's own, which no segment sees, for whatever the workspace must remember."""
    branch: str | None = None
    start_branch: str | None = None
    base: str | None = None
    """The commit that the work starts from, once that is known."""
    mount: str | None = None
    """The path at which a container shows `root`, if that is not its own."""

    @property
    def traits(self) -> WorkspaceTraits:
        return TRAITS[self.kind]

    @property
    def cwd(self) -> Path:
        return Path(self.root, self.subdir)

    @property
    def seen_root(self) -> Path:
        """`root`, as a segment's processes spell it."""
        return Path(self.mount or self.root)

    @property
    def seen_cwd(self) -> Path:
        return self.seen_root / self.subdir


@dataclass(frozen=True)
class Change:
    path: str
    kind: Literal["added", "modified", "deleted"]
    sensitive: bool = False


@dataclass(frozen=True)
class Seal:
    commit: str | None
    """The newest seal, which is the earlier one if nothing changed. None in place."""
    changes: tuple[Change, ...]
    warnings: tuple[str, ...] = ()
    """What the user should know of this seal, such as what it left out."""
    messages: tuple[str, ...] = ()
    """The messages of the commits that the agent made."""


@dataclass(frozen=True)
class Squash:
    """How the work becomes one commit of the user's."""

    message: str
    may_sign: bool
    """Whether a person is there, since signing may ask for a passphrase."""


@dataclass(frozen=True)
class MergeCandidate:
    """What the user's files would be after the merge: the last seal, or that with their own changes."""

    commit: str
    tree: str


class UnsafeMerge(CcrError):
    """The work was not merged, and the user's files are as they were."""

    exit_code = 4

    def __init__(self, reason: Literal["conflict", "dirty", "branch-moved"], message: str) -> None:
        super().__init__(message)
        self.reason = reason


class MovedAgain(UnsafeMerge):
    """The user's files changed after the merge was checked, so it would now give another tree."""

    def __init__(self) -> None:
        super().__init__("branch-moved", "Your files changed while the merge was being checked.")


class Workspace(Protocol):
    """Every method may be called again after ccr was killed in the middle of it, and then finishes."""

    @property
    def location(self) -> WorkspaceLocation: ...

    def exclusive_use(self, waiting: Callable[[], None]) -> AbstractContextManager[None]:
        """Keep other runs out of the workspace. `waiting` is called for as long as another is in it."""

    def require_stored_files(self) -> None:
        """Raise if part of what ccr stored about the open workspace is lost. This changes nothing."""

    def open(self, copy: Sequence[str], progress: Callable[[str], None]) -> list[str]:
        """Make the workspace, or take up the one that is there. Returns warnings."""

    def open_for_segment(self, folder: Path, *, contained: bool) -> AbstractContextManager[Sequence[Share]]:
        """Give one segment a scratch git directory in `folder`. Yields what a container must mount."""

    def read(self, path: str, limit: int) -> str | None:
        """The start of a regular file below `root`, reached through no link that leaves it."""

    def read_committed(self, path: str, limit: int) -> str | None:
        """The start of a file as the starting commit has it, if there is such a commit."""

    def keep_start(self) -> None:
        """Keep what `diff` needs of the files as they are before the first segment."""

    def seal(self, segment: str, *, by_user: bool = False) -> Seal:
        """Commit whatever changed since the last seal. With `by_user`, no segment has run since then."""

    def head(self) -> str | None:
        """Return the commit of the last seal, or None in place."""

    def tree(self) -> str:
        """Return an id for the files as they were last sealed. Equal files have an equal id."""

    def roll_back(self, commit: str, *, keep: Collection[str] = ()) -> None:
        """Return the files to an earlier seal. The seals after it stay reachable until `remove`.

        The paths in `keep` stay as they are now, deleted ones included, in a new seal on top of `commit`.
        """

    def changes(self) -> list[Change]:
        """Return what the sealed work changes since the start."""

    def changes_between(self, old: str, new: str) -> list[Change]:
        """How two seals differ."""

    def diff(self, since: str | None = None, *, binary: bool = True) -> Iterator[bytes]:
        """The sealed work as a patch that `git apply` takes. Without `binary`, it only names such files."""

    def save_unsealed(self, into: Path) -> list[str]:
        """Copy out what no seal can hold, such as ignored output and edits in a submodule, and name it."""

    def prepared_for_recheck(self, commit: str | None) -> AbstractContextManager[None]:
        """Put the files of `commit`, or of the last seal, into the workspace. On leaving, all is as before.

        Meanwhile `seal` commits nothing, and throws away what a check changed. In place nothing is undone.
        """

    def undo_recheck(self) -> None:
        """Put the files back if a ccr was killed during a recheck."""

    def require_mergeable(self) -> None:
        """Raise UsageError, naming another way to take the work, if this kind is never merged."""

    def merge_lock(self, waiting: Callable[[], None]) -> AbstractContextManager[None]:
        """Keep other runs from merging into the same files. `waiting` is called while another does."""

    def merge_candidate(self) -> MergeCandidate | None:
        """Build the merge without touching the user's files, or raise UnsafeMerge.

        Returns None if the user has all the work already.
        """

    def merge(self, checked: MergeCandidate | None = None, squash: Squash | None = None) -> str | None:
        """Merge the sealed work into the user's files, or raise UnsafeMerge. Returns their new commit.

        If the result would not be the tree of `checked`, that error is MovedAgain. `squash` counts only
        where there is a branch to merge into.
        """

    def remove(self) -> list[Path]:
        """Delete the workspace and its branch. Returns what could not be deleted yet."""


class WorkFolder(Protocol):
    """A folder that a segment can work in: a workspace, or a clean checkout."""

    @property
    def location(self) -> WorkspaceLocation: ...

    def open_for_segment(
        self, folder: Path, *, contained: bool
    ) -> AbstractContextManager[Sequence[Share]]: ...
