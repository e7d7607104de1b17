"""What the user does to a workspace between attempts: edits it, or rolls an attempt back."""

from executor.run import segment_order
from executor.run.record.events import Warned
from executor.run.record.state import Attempt
from executor.run.record.store import Record
from executor.workspace.protocol import Workspace


def seal_edits(record: Record, workspace: Workspace) -> None:
    """Seal what the user has changed in the workspace since the last attempt."""
    state, sealed = record.state, workspace.seal("edits at the pause", by_user=True)
    for text in sealed.warnings:
        record.add(Warned(text))
    if sealed.changes and state.attempts:
        state.attempts[-1].edited_after += [change.path for change in sealed.changes]
        state.withdraw_approval()
        record.save()


def roll_back(record: Record, workspace: Workspace, attempt: Attempt, note: str) -> None:
    """Undo `attempt`, with the broken attempts that it finished. They stay in the record."""
    state = record.state
    undone = [*segment_order.unfinished(state, before=attempt), *state.attempts[attempt.number - 1 :]]
    for each in undone:
        each.status = "rolled-back"
    state.note, state.undoing = note or None, [each.number for each in undone]
    record.save()  # first, so that no kill leaves the attempt counted and its files gone
    finish_rolling_back(record, workspace)


def finish_rolling_back(record: Record, workspace: Workspace) -> None:
    state = record.state
    undone = [state.attempts[number - 1] for number in state.undoing]
    if undone and undone[0].before:
        workspace.roll_back(undone[0].before, keep=[path for each in undone for path in each.edited_after])
        seal_edits(record, workspace)
    state.undoing = []
