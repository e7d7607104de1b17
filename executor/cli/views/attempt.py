"""What one attempt did, as shown at a pause and by `ccr runs show`."""

import sys
from collections.abc import Iterator

import click

from executor.agent.transcript import CommandOutputs
from executor.cli.views import wording
from executor.escaping import one_line, plain
from executor.run.checks.evidence import evidence_lines
from executor.run.record import events
from executor.run.record.state import Attempt, RunState
from executor.run.record.store import Record
from executor.wording import listed
from guard.tools import SHELL_TOOLS

MAX_LINES = 40


def heading(text: str) -> str:
    return click.style(text, bold=True)


def attempt_lines(record: Record, attempt: Attempt, most: int | None = MAX_LINES) -> Iterator[str]:
    """Each section has at most `most` lines. With None it is whole, and commands come with their output."""
    yield f"== {wording.attempt_line(attempt)}"
    if attempt.message:
        yield from (f"  {line}" for line in plain(attempt.message).splitlines())
    command = record.state.segment_of(attempt).command
    if answer := record.text(attempt, "answer").strip("\n"):
        yield heading("End of its output" if command else "Answer")
        yield from (
            wording.quoted("\n".join(answer.split("\n")[-MAX_LINES:]), most)
            if command
            else _prose(answer, most)
        )
    yield from ignored_lines(attempt)
    if attempt.changes:
        yield heading("Files changed")
        yield from wording.change_lines(attempt.changes, attempt.changed)
    commands = [command] if command and attempt.status != "skipped" and not attempt.cached else []
    blocked = []
    for event in record.events(attempt):
        if isinstance(event, events.ToolJudged) and not event.allowed:
            blocked.append(f"{event.tool} {event.subject}  ({event.gate} gate)")
        elif isinstance(event, events.ToolJudged) and event.tool in SHELL_TOOLS:
            commands.append(event.subject)
    if most or command:
        yield from _section("Commands run", commands, most)
    elif commands:
        yield heading("Commands run")
        outputs = CommandOutputs(record.transcript_of(attempt))
        for each in commands:
            yield f"  {one_line(each.strip())}"
            if printed := outputs.take(each).strip("\n"):
                yield from (f"  {line}" for line in wording.quoted(printed))
    yield from _section("Blocked by the guard", blocked, most)
    yield from _section("Hosts denied", denied_hosts(record, attempt), most)
    yield from findings_lines(record, attempt, most)


def _prose(text: str, most: int | None) -> Iterator[str]:
    """A model's Markdown. It is laid out only where all of it is shown, on a terminal."""
    if most or not sys.stdout.isatty():
        return wording.quoted(text, most)
    from executor.cli.terminal.markdown import laid_out

    return (f"  {click.style('|', dim=True)} {line}" for line in laid_out(text, margin=4))


def ignored_lines(attempt: Attempt) -> Iterator[str]:
    if attempt.ignored_files:
        yield one_line(
            f"  The clean checkout lacks these ignored files of the agent's: {listed(attempt.ignored_files)}"
        )


def evidence_section(state: RunState) -> Iterator[str]:
    if lines := evidence_lines(state):
        yield heading("Evidence")
        yield from (f"  {one_line(line)}" for line in lines)


def findings_lines(record: Record, attempt: Attempt, most: int | None = MAX_LINES) -> Iterator[str]:
    if findings := record.text(attempt, "findings").strip():
        yield heading(f"Findings of {wording.title(attempt)}")
        yield from _prose(findings, most)


def denied_hosts(record: Record, attempt: Attempt) -> list[str]:
    tried = (event for event in record.events(attempt) if isinstance(event, events.HostTried))
    granted = record.state.segment_of(attempt).allow_hosts if attempt.kind != "recheck" else ()
    denied = (event for event in tried if not event.allowed and event.rule not in granted)
    return list(dict.fromkeys(wording.denial(event, record.state) for event in denied))


def _section(name: str, entries: list[str], most: int | None) -> Iterator[str]:
    if entries:
        yield heading(name)
        yield from (
            f"  {wording.clipped(entry.strip(), 400 if most else len(entry))}" for entry in entries[:most]
        )
        if most and len(entries) > most:
            yield f"  … and {len(entries) - most:,} more, which `ccr runs show` lists"
