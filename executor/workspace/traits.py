"""What each kind of workspace can do. Code outside this package asks these, and never compares a kind."""

from dataclasses import dataclass
from typing import Literal

WorkspaceKind = Literal["worktree", "snapshot", "clone", "in-place"]


@dataclass(frozen=True)
class WorkspaceTraits:
    description: str
    """How the plan names it. `{}` stands for the source."""
    isolated: bool = True
    """Whether segments work on a copy, whose seals can be shown, kept, rolled back and discarded."""
    can_merge: bool = True
    """Whether it is a copy of the user's own files, into which ccr may merge the work."""
    branch_in_source: bool = False
    """Whether its seals are on a branch of the user's repository."""


TRAITS: dict[WorkspaceKind, WorkspaceTraits] = {
    "worktree": WorkspaceTraits("a git worktree of {}", branch_in_source=True),
    "snapshot": WorkspaceTraits("a snapshot of {}"),
    "clone": WorkspaceTraits("a clean clone of {}", can_merge=False),
    "in-place": WorkspaceTraits(
        "in place, in {}: ccr commits nothing, and has nothing to keep or roll back",
        isolated=False,
        can_merge=False,
    ),
}
