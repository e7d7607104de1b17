"""Recovers a run whose ccr was killed: ends its processes, seals its work and records an outcome."""

from collections.abc import Iterator
from contextlib import contextmanager

from executor.backends.table import sweep
from executor.errors import CcrError, UsageError
from executor.run import ending
from executor.run.attempt import seal
from executor.run.checks.outside_deletions import was_emptied
from executor.run.record.state import Outcome
from executor.run.record.store import Record, RunIsLive
from executor.run.segment.conversations import keep_conversation
from executor.run.user_edits import finish_rolling_back
from executor.workspace.kinds.table import workspace_at
from executor.workspace.protocol import Workspace
from executor.workspace.safe_files import remove_tree

LOCK_WAIT = 3
"""How many seconds to wait for a record, since another `ccr runs` may hold it for a moment."""


def _needs_no_recovery(record: Record) -> bool:
    state = record.state
    half_done = state.opened and (state.undoing or not all(each.sealed for each in state.attempts))
    return state.outcome is not None and not half_done and not record.temporary.exists()


def _end_processes(record: Record) -> bool:
    """End any process that is left of a held run. Returns whether they are now known to be gone."""
    return _needs_no_recovery(record) or sweep(record.state.backend, record.state.id, record.home)


def recover_if_dead(record: Record) -> bool:
    """Seal what a killed run left. Returns False if the run is live, or its processes may be."""
    if _needs_no_recovery(record):
        return True
    try:
        with record.held():
            if not _end_processes(record):
                return False
            require_whole_record(record)
            _seal_killed_run(record)
            return True
    except RunIsLive:
        return False


@contextmanager
def hold_stopped_run(record: Record, *, to_discard: bool = False) -> Iterator[Workspace]:
    """Lock a run that is over, seal all its work, and yield its workspace.

    Raises UsageError if a process of the run may be left. With `to_discard`, work that cannot be sealed, as
    on a full disk, is no error.
    """
    with record.held(LOCK_WAIT):
        require_whole_record(record)
        if not _end_processes(record):
            raise UsageError(
                f"Run {record.state.id} may still have a process at work. "
                "If it ran in a container, start the Docker engine; then try again."
            )
        try:
            _seal_killed_run(record)
        except (CcrError, OSError):
            if not to_discard or not record.state.isolated:  # There, the files are the user's.
                raise
        if record.state.leftovers:
            ending.remove_workspace(record, workspace_at(record.state.location))
        yield workspace_at(record.state.location)


def require_whole_record(record: Record) -> None:
    """Raise UsageError if part of what ccr stored about the workspace is lost.

    Such a workspace would look empty, and be made anew or deleted.
    """
    location = record.state.location
    try:
        if record.state.opened:
            workspace_at(location).require_stored_files()
    except CcrError as error:
        branch = (
            f", and its seals on the branch {location.branch}" if location.traits.branch_in_source else ""
        )
        raise UsageError(
            f"The record of run {record.state.id} is not whole, so ccr leaves its work alone. {error} "
            f"The files are in {location.root}{branch}. Put back what is missing, or take what you need and "
            f"then delete {record.folder} yourself."
        ) from None


def _seal_killed_run(record: Record) -> None:
    """Finish the seal, rollback or recheck that a killed run left half done, and record its outcome."""
    state = record.state
    if _needs_no_recovery(record):
        return
    workspace = workspace_at(state.location)
    if state.opened:
        workspace.undo_recheck()
    for attempt in state.attempts:
        if attempt.status == "running":
            attempt.status, attempt.message = "interrupted", "ccr ended before the segment did."
            keep_conversation(record, attempt)
        if attempt.kind == "recheck" and attempt.commit:  # What it wrote has just been undone.
            attempt.sealed = True
        if state.opened and not attempt.sealed:
            attempt.sealed_late = True
            for warning in seal(record, workspace, attempt):
                record.add(warning)
            attempt.emptied = was_emptied(attempt, workspace)
    finish_rolling_back(record, workspace)
    if state.outcome is None:
        when = "while it merged the work" if state.merging else "before the run did"
        commit = workspace.head() if state.opened else None
        state.outcome = Outcome(status="kept", reason="signal", message=f"ccr ended {when}.", commit=commit)
    if state.opened and not state.isolated:
        state.saved = workspace.save_unsealed(record.saved)
    record.save()
    remove_tree(record.temporary)
