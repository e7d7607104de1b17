"""Picks the class for each kind of workspace."""

from collections.abc import Callable

from executor.workspace.kinds.clone import Clone
from executor.workspace.kinds.in_place import InPlace
from executor.workspace.kinds.snapshot import Snapshot
from executor.workspace.kinds.worktree import Worktree
from executor.workspace.protocol import Workspace, WorkspaceLocation
from executor.workspace.traits import WorkspaceKind

_CLASSES: dict[WorkspaceKind, Callable[[WorkspaceLocation], Workspace]] = {
    "worktree": Worktree,
    "snapshot": Snapshot,
    "clone": Clone,
    "in-place": InPlace,
}


def workspace_at(location: WorkspaceLocation) -> Workspace:
    return _CLASSES[location.kind](location)
