"""The work of a run that has ended: its patch, and whether it can be resumed or merged."""

from collections.abc import Iterator
from contextlib import suppress

from executor.errors import UsageError
from executor.run import segment_order
from executor.run.follow_up import denials
from executor.run.record.lookup import describe
from executor.run.record.state import Amendment, Outcome, RunState
from executor.run.record.store import Record, RunIsLive
from executor.run.recovery import require_whole_record
from executor.run.user_edits import seal_edits
from executor.workspace.kinds.table import workspace_at
from executor.workspace.protocol import Workspace


def final_outcome(record: Record, amendment: Amendment | None = None) -> Outcome | None:
    """Return the run's outcome if `resume` has nothing left to do, or else None."""
    state = record.state
    require_not_discarded(state)
    nothing_left = not state.opened and segment_order.next_index(state) is None
    if amendment and amendment.opens_network and denials(record):
        nothing_left = False
    return state.outcome if nothing_left or is_merged(state) else None


def require_not_discarded(state: RunState) -> None:
    if state.discarded:
        raise UsageError(f"Run {state.id} was discarded. Start a new one with `ccr run` or `ccr chain`.")


def is_merged(state: RunState) -> bool:
    """Whether the user has all its work: it was merged, worked in place, or changed nothing."""
    return state.outcome is not None and state.outcome.status in ("merged", "done")


def patch_of(record: Record) -> Iterator[bytes]:
    state = record.state
    if not state.isolated:
        raise UsageError(
            f"Run {state.id} worked in place, so ccr has no patch. Look in {state.location.root}."
        )
    require_whole_record(record)
    if state.opened and state.outcome:
        with suppress(RunIsLive), record.held():
            seal_edits(record, workspace_at(state.location))  # so that it shows what `merge` would take
    return workspace_at(state.location).diff() if state.attempts else iter(())


def require_work(record: Record, workspace: Workspace) -> None:
    """Seal the user's edits in the workspace. Raises UsageError if the run has nothing that can be merged."""
    state = record.state
    if not state.isolated:
        raise UsageError(
            f"Run {state.id} worked in place, so its changes are already in {state.location.root}."
        )
    if not state.opened:
        raise UsageError(f"Run {state.id} is {describe(record)}, and has no work left to merge.")
    workspace.require_mergeable()
    if state.untrusted:
        raise UsageError(
            f"ccr never merges the work of an untrusted run. Read `ccr runs diff {state.id}`, "
            f"and give it to `git apply` in {state.location.source}."
        )
    seal_edits(record, workspace)
    if not workspace.changes():
        raise UsageError(
            f"Run {state.id} has changed no file, so there is nothing to merge. Resume or discard it."
        )
