"""Picks the class for each kind of workspace."""

from executor.workspace.kinds import clone
from executor.workspace.kinds.in_place import InPlace
from executor.workspace.kinds.snapshot import Snapshot
from executor.workspace.kinds.worktree import Worktree
from executor.workspace.protocol import Place, Workspace


def workspace_at(place: Place) -> Workspace:
    if place.kind == "in-place":
        return InPlace(place)
    if place.kind == "worktree":
        return Worktree(place)
    return Snapshot(place) if place.kind == "snapshot" else clone.Clone(place)
