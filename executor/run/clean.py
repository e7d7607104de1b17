"""What `ccr runs clean` and `ccr runs discard` delete, and what they never do."""

from executor.errors import CcrError
from executor.run import ending, segment_order
from executor.run.kept_work import is_merged
from executor.run.record.state import RunState
from executor.run.record.store import Record, RunIsLive
from executor.run.recovery import hold_stopped_run
from executor.run.user_edits import seal_edits
from executor.workspace.protocol import Workspace
from executor.workspace.safe_files import remove_tree


def has_unmerged_work(record: Record, workspace: Workspace) -> bool:
    """Whether removing the workspace would lose work. This first seals edits and saves unsealed files."""
    state = record.state
    if not state.opened:
        return False
    if not state.isolated:
        # Removing the run deletes the copies behind these.
        state.saved = workspace.save_unsealed(record.saved)
        return False
    try:
        seal_edits(record, workspace)
        ending.save_unsealed(record, workspace)
        record.save()
        return bool(workspace.changes())
    except (CcrError, OSError):  # as after its repository was moved: the files may be the only copy
        return True


def discard_run(record: Record, workspace: Workspace) -> None:
    """Drop the workspace and its branch. The record and the saved files stay."""
    state = record.state
    if not is_merged(state):
        state.discarded = True
        state.withdraw_approval()
    try:
        record.save()
    except OSError:  # The disk is full, and only what is about to go can make room for the record.
        for folder in (record.temporary, record.cache):
            remove_tree(folder)
        workspace.remove()
    remove_tree(record.temporary)
    ending.remove_workspace(record, workspace)


def clean_run(record: Record, *, dry_run: bool) -> str | None:
    """Delete a run that holds nothing of value, and return None. Otherwise return why it is kept."""
    try:
        with hold_stopped_run(record) as workspace:
            if has_unmerged_work(record, workspace):
                return "it has unmerged work"
            if _is_half_way(record.state):
                return "it is not finished, and can be resumed"
            if record.saved.is_dir() and any(record.saved.iterdir()):
                return f"{record.saved} may hold the only copy of some files"
            if dry_run:
                return None
            ending.remove_workspace(record, workspace)
            if record.state.leftovers:
                return f"{record.state.leftovers[0]} cannot be deleted yet"
            (record.folder / "run.json").unlink()
    except RunIsLive:
        return "it is still going"
    except CcrError as error:
        return str(error)
    remove_tree(record.folder)
    return None


def _is_half_way(state: RunState) -> bool:
    """Whether a model has answered, as with a plan, and the segments that use the answer have yet to run."""
    answered = any(attempt.used_model for attempt in segment_order.finished(state))
    return state.opened and answered and segment_order.next_index(state) is not None
