"""What can be done with a recorded run: find it, recover it after a kill, merge, discard or clean it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from executor.backends.select import sweep
from executor.errors import CcrError, UsageError
from executor.run import course, ending
from executor.run.attempt import seal
from executor.run.deletions import was_emptied
from executor.run.edits import finish_rolling_back, seal_edits
from executor.run.record import Record, RunIsLive, run_ids
from executor.run.state import Outcome, RunState
from executor.workspace.base import Workspace
from executor.workspace.files import remove_tree
from executor.workspace.select import workspace_at

LOCK_WAIT = 3
"""Seconds. Another `ccr runs` holds a record for a moment, which does not make the run live."""


def all_runs(home: Path) -> tuple[list[Record], list[str]]:
    """The records, newest first, and a message for each that cannot be read."""
    records, problems = [], []
    for run_id in run_ids(home):
        try:
            records.append(Record.load(home, run_id))
        except UsageError as error:
            problems.append(str(error))
    return sorted(records, key=lambda record: record.state.started, reverse=True), problems


def find_run(home: Path, name: str) -> Record:
    """`name` is an id, a unique prefix, or `last`."""
    if name == "last":
        return _last_run(home)
    matches = sorted(run_id for run_id in run_ids(home) if name and run_id.startswith(name.lower()))
    if not matches:
        raise UsageError(f"No run has the id {name!r}. List the runs with `ccr runs`.")
    if len(matches) > 1:
        raise UsageError(f"{name!r} could mean {', '.join(matches[:10])}. Type more of the id.")
    return Record.load(home, matches[0])


def _last_run(home: Path) -> Record:
    records, _ = all_runs(home)
    repository = _repository_of(Path.cwd())
    if repository and repository.is_relative_to(home.resolve()):
        # In a run's own workspace, the newest of all could be another project's.
        own = [
            record for record in records if repository.is_relative_to(Path(record.state.place.root).resolve())
        ]
        records = own or records
    elif repository:
        records = [
            record
            for record in records
            if repository in (_repository_of(Path(record.state.started_in)), Path(record.state.place.source))
        ]
    if not records:
        where = " in this repository" if repository else ""
        raise UsageError(f"No run was started{where}. List all runs with `ccr runs`.")
    return records[0]


def _repository_of(folder: Path) -> Path | None:
    folder = Path(os.path.realpath(folder))
    return next((each for each in (folder, *folder.parents) if os.path.lexists(each / ".git")), None)


def _is_settled(record: Record) -> bool:
    state = record.state
    half_done = state.opened and (state.undoing or not all(each.sealed for each in state.attempts))
    return state.outcome is not None and not half_done and not record.temporary.exists()


def _end_processes(record: Record) -> bool:
    """End whatever is left of a run that is held. True if its processes are now known to be gone."""
    return _is_settled(record) or sweep(record.state.backend, record.state.id, record.home)


def recover_if_dead(record: Record) -> bool:
    """Seal what a killed run left. False if the run is live, or its processes may be."""
    if _is_settled(record):
        return True
    try:
        with record.held():
            if not _end_processes(record):
                return False
            _require_whole(record)
            _seal_what_is_left(record)
            return True
    except RunIsLive:
        return False


@contextmanager
def taken(record: Record, *, to_discard: bool = False) -> Iterator[Workspace]:
    """Hold a run that is over, with all its work sealed and none of its processes left.

    Work that cannot be sealed, as on a full disk, does not stop a caller who is `to_discard` it.
    """
    with record.held(LOCK_WAIT):
        _require_whole(record)
        if not _end_processes(record):
            raise UsageError(
                f"Run {record.state.id} may still have a process at work. "
                "If it ran in a container, start the Docker engine; then try again."
            )
        try:
            _seal_what_is_left(record)
        except (CcrError, OSError):
            if not to_discard or record.state.place.kind == "in-place":  # There, the files are the user's.
                raise
        if record.state.leftovers:
            ending.remove_workspace(record, workspace_at(record.state.place))
        yield workspace_at(record.state.place)


def _require_whole(record: Record) -> None:
    """Without what ccr stored of it, a workspace would look empty, and be made anew or deleted."""
    place = record.state.place
    try:
        if record.state.opened:
            workspace_at(place).check_whole()
    except CcrError as error:
        branch = f", and its seals on the branch {place.branch}" if place.kind == "worktree" else ""
        raise UsageError(
            f"The record of run {record.state.id} is not whole, so ccr leaves its work alone. {error} "
            f"The files are in {place.root}{branch}. Put back what is missing, or take what you need and "
            f"then delete {record.folder} yourself."
        ) from None


def _seal_what_is_left(record: Record) -> None:
    """Finish what a run that is dead, with all its processes, left half done."""
    state = record.state
    if _is_settled(record):
        return
    workspace = workspace_at(state.place)
    if state.opened:
        workspace.end_trial()
    for attempt in state.attempts:
        if attempt.status == "running":
            attempt.status, attempt.message = "interrupted", "ccr ended before the segment did."
        if attempt.kind == "recheck" and attempt.commit:  # What it wrote has just been undone.
            attempt.sealed = True
        if state.opened and not attempt.sealed:
            attempt.sealed_late = True
            state.warnings += seal(record, workspace, attempt)
            attempt.emptied = was_emptied(attempt, workspace)
    finish_rolling_back(record, workspace)
    if state.outcome is None:
        when = "while it merged the work" if state.merging else "before the run did"
        commit = workspace.head() if state.opened else None
        state.outcome = Outcome(status="kept", reason="signal", message=f"ccr ended {when}.", commit=commit)
    if state.opened and state.place.kind == "in-place":
        state.saved = workspace.save_unsealed(record.saved)
    record.save()
    remove_tree(record.temporary)


def final_outcome(record: Record) -> Outcome | None:
    """The outcome that no `resume` can change, if the run has one."""
    state = record.state
    if state.discarded:
        raise UsageError(f"Run {state.id} was discarded. Start a new one with `ccr chain`.")
    nothing_left = not state.opened and course.next_index(state) is None
    return state.outcome if nothing_left or _is_merged(state) else None


def _is_merged(state: RunState) -> bool:
    return state.outcome is not None and state.outcome.status in ("merged", "done")


def patch_of(record: Record) -> Iterator[bytes]:
    state = record.state
    if state.place.kind == "in-place":
        raise UsageError(f"Run {state.id} worked in place, so ccr has no patch. Look in {state.place.root}.")
    _require_whole(record)
    if state.opened and state.outcome:
        with suppress(RunIsLive), record.held():
            seal_edits(record, workspace_at(state.place))  # so that it shows what `merge` would take
    return workspace_at(state.place).diff() if state.attempts else iter(())


def require_work(record: Record, workspace: Workspace) -> None:
    """Refuse a run with nothing to merge, and take in what the user has edited in its workspace."""
    state = record.state
    if state.place.kind == "in-place":
        raise UsageError(f"Run {state.id} worked in place, so its changes are already in {state.place.root}.")
    if not state.opened:
        raise UsageError(f"Run {state.id} is {describe(record)}, and has no work left to merge.")
    if state.place.kind == "clone":
        workspace.hand_back()  # refuses, and says how to fetch the work
    if state.untrusted:
        raise UsageError(
            f"ccr never merges the work of an untrusted run. Read `ccr runs diff {state.id}`, "
            f"and give it to `git apply` in {state.place.source}."
        )
    seal_edits(record, workspace)
    if not workspace.changes():
        raise UsageError(
            f"Run {state.id} has changed no file, so there is nothing to merge. Resume or discard it."
        )


def has_unmerged_work(record: Record, workspace: Workspace) -> bool:
    state = record.state
    if not state.opened:
        return False
    if state.place.kind == "in-place":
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


def discard(record: Record, workspace: Workspace) -> None:
    """Drop the workspace and its branch. The record and the saved files stay."""
    state = record.state
    if not _is_merged(state):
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


def clean(record: Record, *, dry_run: bool) -> str | None:
    """Delete a run that holds nothing of value. Otherwise returns why it stays."""
    try:
        with taken(record) as workspace:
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
    """Whether a model's answer, such as a plan, still waits for the segments that use it."""
    answered = any(attempt.profile for attempt in course.finished(state))
    return state.opened and answered and course.next_index(state) is not None


def describe(record: Record) -> str:
    """A run's state in a word or two."""
    outcome = record.state.outcome
    if record.state.discarded:
        return "discarded"
    if outcome is None:
        with suppress(RunIsLive), record.held():
            return "killed"
        return "running"
    return outcome.status if outcome.reason == "passed" else f"{outcome.status} ({outcome.reason})"
