"""Records how a run ended, and removes its workspace only if nothing in it is still needed."""

from contextlib import suppress
from pathlib import Path

from executor.errors import CcrError
from executor.run import segment_order
from executor.run.record.state import Outcome, Reason, Status
from executor.run.record.store import Record
from executor.run.segment import notes
from executor.run.stop import Halt
from executor.workspace.protocol import UnsafeMerge, Workspace
from executor.workspace.safe_files import remove_tree
from executor.workspace.trash import throw_away


def merged(record: Record, workspace: Workspace, commit: str | None) -> Outcome:
    """End a run whose work was merged as `commit`."""
    state = record.state
    state.merging = False
    message = f"The work is merged into {state.location.start_branch or state.location.source}"
    message += f", on your word and without a pass. {state.override}" if state.override else "."
    reason: Reason = "overridden" if state.override else "passed"
    return _close(record, workspace, Outcome(status="merged", reason=reason, message=message, commit=commit))


def not_merged(record: Record, workspace: Workspace, error: UnsafeMerge) -> Outcome:
    """End a run that passed but could not be merged safely. Its work is kept."""
    record.state.withdraw_approval()
    outcome = Outcome(status="kept", reason=error.reason, message=str(error), commit=workspace.head())
    return _record(record, outcome)


def unchanged(record: Record, workspace: Workspace) -> Outcome:
    """End a run that passed and changed no file."""
    save_unsealed(record, workspace)
    outcome = Outcome(status="done", reason="no-changes", message="The run passed, and changed no file.")
    return _close(record, workspace, outcome)


def done_in_place(record: Record, workspace: Workspace) -> Outcome:
    save_unsealed(record, workspace)
    message = f"The run passed. Its changes are in {workspace.location.root}, uncommitted."
    outcome = Outcome(status="done", reason="passed", message=message)
    return _close(record, workspace, outcome)


def halted(record: Record, workspace: Workspace, halt: Halt) -> Outcome:
    """End a run that failed or was stopped. It returns even on a full disk, to tell where the work is."""
    state = record.state
    in_place = not state.isolated
    status: Status = "failed" if halt.reason in ("error", "limit") else "kept"
    outcome = Outcome(status=status, reason=halt.reason, message=str(halt))
    with suppress(CcrError, OSError):
        outcome.commit = workspace.head()
        if halt.reason != "signal" or in_place:
            save_unsealed(record, workspace)
        if halt.reason == "review" and (in_place or not workspace.changes()):
            return _close(record, workspace, Outcome(status="failed", reason="review", message=str(halt)))
        if status == "failed" and not in_place and _nothing_happened(record, workspace):
            return _close(record, workspace, Outcome(status=status, reason=halt.reason, message=str(halt)))
    return _record(record, outcome)


def _nothing_happened(record: Record, workspace: Workspace) -> bool:
    """Whether no segment did anything, as after a wrong key. `resume` can then make a new workspace."""
    state = record.state
    attempts = (each for each in state.attempts if each.kind not in ("setup", "baseline"))
    idle = all(each.sealed and each.used_model and not each.calls for each in attempts)
    return idle and not segment_order.finished(state) and not workspace.changes() and not state.saved


def save_unsealed(record: Record, workspace: Workspace) -> None:
    record.state.saved = workspace.save_unsealed(record.saved)
    record.keep_notes(notes.texts(workspace.location))


def _record(record: Record, outcome: Outcome) -> Outcome:
    record.state.outcome = outcome
    with suppress(OSError):  # the next `ccr runs` then treats the run as killed, which loses nothing
        record.save()
    return outcome


def _close(record: Record, workspace: Workspace, outcome: Outcome) -> Outcome:
    record.state.outcome = outcome
    remove_workspace(record, workspace)
    return outcome


def remove_workspace(record: Record, workspace: Workspace) -> None:
    """Delete the workspace. The record says so first, so that a half-deleted tree is never taken for work."""
    state = record.state
    is_large = state.isolated and state.setup_entry
    state.opened, state.leftovers, state.setup_entry = False, [state.location.root], None
    record.save()
    if is_large:
        for folder in (Path(state.location.root), record.cache):
            throw_away(folder, record.home)
    with suppress(CcrError):
        if not state.isolated:
            notes.remove(state.location)
        state.leftovers = [str(path) for path in (*workspace.remove(), *remove_tree(record.cache))]
        record.save()
