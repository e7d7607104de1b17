"""Finds recorded runs by their id, and names their status."""

import os
from contextlib import suppress
from pathlib import Path

from executor.errors import UsageError
from executor.run.record.store import Record, RunIsLive, run_ids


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
    """Load the run that `name` means: an id, a unique prefix, or `last`."""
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
            record
            for record in records
            if repository.is_relative_to(Path(record.state.location.root).resolve())
        ]
        records = own or records
    elif repository:
        records = [
            record
            for record in records
            if repository
            in (_repository_of(Path(record.state.started_in)), Path(record.state.location.source))
        ]
    if not records:
        where = " in this repository" if repository else ""
        raise UsageError(f"No run was started{where}. List all runs with `ccr runs`.")
    return records[0]


def _repository_of(folder: Path) -> Path | None:
    folder = Path(os.path.realpath(folder))
    return next((each for each in (folder, *folder.parents) if os.path.lexists(each / ".git")), None)


def describe(record: Record) -> str:
    """Return a run's status in a word or two, such as `running` or `kept (review)`."""
    outcome = record.state.outcome
    if record.state.discarded:
        return "discarded"
    if outcome is None:
        return "running" if is_live(record) else "killed"
    return outcome.status if outcome.reason == "passed" else f"{outcome.status} ({outcome.reason})"


def is_live(record: Record) -> bool:
    """Whether another ccr holds the run. If none does, this reloads its state."""
    with suppress(RunIsLive), record.held():
        return False
    return True
