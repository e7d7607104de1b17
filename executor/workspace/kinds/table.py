"""Picks the class for each kind of workspace."""

from executor.workspace.kinds import clone
from executor.workspace.kinds.in_place import InPlace
from executor.workspace.kinds.snapshot import Snapshot
from executor.workspace.kinds.worktree import Worktree
from executor.workspace.protocol import Workspace, WorkspaceLocation


def workspace_at(location: WorkspaceLocation) -> Workspace:
    if location.kind == "in-place":
        return InPlace(location)
    if location.kind == "worktree":
        return Worktree(location)
    return Snapshot(location) if location.kind == "snapshot" else clone.Clone(location)
