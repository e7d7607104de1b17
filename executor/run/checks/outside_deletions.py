"""Finds the user's files that were deleted from a workspace when no segment was at work in it.

Someone who empties a kept workspace means to tidy up, and would lose those files in their own checkout.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from executor.errors import CcrError
from executor.run.record.state import Attempt, RunState
from executor.workspace.file_stamps import work_files
from executor.workspace.protocol import Workspace


def deleted_outside(state: RunState, workspace: Workspace, *, if_in_doubt: bool = False) -> list[str]:
    """The files that a merge would delete though no segment deleted them.

    A killed run is sealed only later, so its last deletions may be anyone's. They count if they emptied the
    workspace, and with `if_in_doubt` they always do.
    """
    deleted = [change.path for change in workspace.changes() if change.kind == "deleted"]
    if not (deleted and state.location.base):
        return []
    with suppress(CcrError):  # If git has lost a seal, nobody knows who deleted what.
        spans = _spans_outside_segments(
            state, state.location.base, workspace.head() or state.location.base, if_in_doubt
        )
        changes = (change for old, new in spans for change in workspace.changes_between(old, new))
        outside = {change.path for change in changes if change.kind == "deleted"}
        return [path for path in deleted if path in outside]
    return deleted


def _spans_outside_segments(
    state: RunState, base: str, tip: str, if_in_doubt: bool
) -> Iterator[tuple[str, str]]:
    """Yield the first and last seal of each stretch of the history in which no segment was at work."""
    for attempt in state.attempts:
        is_doubtful = attempt.emptied or (attempt.sealed_late and if_in_doubt)
        counts = attempt.kind == "segment" and attempt.status != "rolled-back" and not is_doubtful
        if counts and attempt.before and attempt.commit:
            yield base, attempt.before
            base = attempt.commit
    yield base, tip


def was_emptied(attempt: Attempt, workspace: Workspace) -> bool:
    """Whether the attempt's seal, which must be the newest, deleted more files than it left."""
    if not (attempt.before and attempt.commit and attempt.changed):
        return False
    gone = sum(
        change.kind == "deleted" for change in workspace.changes_between(attempt.before, attempt.commit)
    )
    visible = (path for path, _ in work_files(Path(workspace.location.root)) if not path.startswith("."))
    return len(list(islice(visible, gone))) < gone
