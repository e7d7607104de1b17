"""The list of runs, and one run in full."""

import os
from contextlib import suppress
from pathlib import Path

import click

from executor.cli.terminal.output import print_json, say, warning
from executor.cli.views import wording
from executor.cli.views.attempt import attempt_lines, evidence_section, heading
from executor.cli.views.summary import outcome_lines
from executor.errors import CcrError
from executor.escaping import one_line
from executor.run import recovery
from executor.run.record.lookup import all_runs, describe
from executor.run.record.state import now
from executor.run.record.store import Record
from executor.run.summary import summarize
from executor.wording import duration, size


def recover(record: Record) -> None:
    """Seal the run if it was killed. A failure is only a warning, so that the run can still be shown."""
    try:
        recovery.recover_if_dead(record)
    except (CcrError, OSError) as error:
        say(warning(f"Run {record.state.id} is not sealed yet, in {record.state.location.root}. {error}"))


def print_runs(home: Path, *, as_json: bool) -> None:
    records, problems = all_runs(home)
    for problem in problems:
        say(warning(problem))
    for record in records:
        recover(record)
    if as_json:
        print_json([_entry(record) for record in records])
    elif records:
        _print_table(records)
    else:
        say("No runs yet. Start one with `ccr run TASK`, or watch `ccr demo`.")


def print_run(record: Record, *, as_json: bool) -> None:
    if as_json:
        print_json(_entry(record))
        return
    state = record.state
    lines = [
        heading(one_line(f"Run {state.id} of {state.chain.name}: {describe(record)}")),
        f"Started {state.started.astimezone():%Y-%m-%d %H:%M}, on the {state.backend} backend",
        one_line(f"Source: {state.location.source}"),
        one_line(f"Record: {record.folder}"),
        *map(warning, state.warnings),
    ]
    say("\n".join(lines), err=False)
    for attempt in state.attempts:
        say("\n".join(["", *attempt_lines(record, attempt, most=None)]), err=False)
    say("\n".join(["", *evidence_section(state), *outcome_lines(record)]), err=False)


def _entry(record: Record) -> dict[str, object]:
    state = record.state
    return summarize(record) | {
        "name": state.chain.name,
        "task": _task(record),
        "profiles": _profiles(record),
        "source": state.location.source,
        "started": state.started.isoformat(),
        "state": describe(record),
        "bytes": _disk_use(record),
    }


def _task(record: Record) -> str | None:
    """The first line of the run's input."""
    return (record.input or "").strip().partition("\n")[0].strip()[:200] or None


def _profiles(record: Record) -> list[str]:
    return list(dict.fromkeys(record.state.profiles.values()))


def _print_table(records: list[Record]) -> None:
    rows = [("ID", "AGE", "SIZE", "STATE", "PROFILE", "TASK", "CHAIN")]
    for record in records:
        state = record.state
        age = duration((now() - state.started).total_seconds())
        profiles = wording.clipped(", ".join(name.removeprefix("custom:") for name in _profiles(record)), 30)
        what = (
            profiles or "-",
            wording.clipped(_task(record) or "-", 40),
            one_line(f"{state.chain.name}  {state.location.source}"),
        )
        rows.append((state.id, age, size(_disk_use(record)), describe(record), *what))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row, shown in zip(rows, (None, *records), strict=True):
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())
        if shown and not shown.state.outcome and (waiting := wording.waiting_in(summarize(shown))):
            click.echo(f"  {waiting}")


def _disk_use(record: Record) -> int:
    location, total = record.state.location, 0
    for top in (record.folder, *([Path(location.root)] if location.traits.isolated else [])):
        for folder, _, names in os.walk(top):
            for name in names:
                with suppress(OSError):
                    total += os.lstat(os.path.join(folder, name)).st_size
    return total
