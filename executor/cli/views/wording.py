"""How figures, attempts and blocks of text read in every view."""

import shlex
import time
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

import click

from executor.escaping import one_line, plain
from executor.run.record.events import HostTried
from executor.run.record.state import Attempt, RunState, Tokens
from executor.wording import clock_time, counted, duration, money
from executor.workspace.protocol import Change


def spending(tokens: Tokens, cost_usd: float | None) -> list[str]:
    facts = [counted(tokens.total, "token")] if tokens.total else []
    return facts if cost_usd is None else [*facts, money(cost_usd)]


def title(attempt: Attempt) -> str:
    if purpose := attempt.purpose:
        return f"{one_line(attempt.name)} ({purpose})"
    return one_line(attempt.name) + (f" (attempt {attempt.attempt})" if attempt.attempt > 1 else "")


def coloured_status(attempt: Attempt) -> str:
    """An attempt's verdict or status, in its colour."""
    word = attempt.result
    colours = {"done": "green", "pass": "green", "green": "green", "failed": "red", "running": "cyan"}
    return click.style(word, fg=colours.get(word, "yellow"), bold=True)


def attempt_line(attempt: Attempt) -> str:
    facts = [] if attempt.status in ("skipped", "running") else [duration(attempt.seconds)]
    facts += spending(attempt.tokens, attempt.cost_usd)
    if attempt.cached:
        facts.append("from the store" if attempt.kind == "setup" else "as before on these files")
    if attempt.changed:
        facts.append(f"{counted(attempt.changed, 'file')} changed")
    if attempt.blocked:
        facts.append(f"{attempt.blocked} blocked")
    return ", ".join([f"{click.style(title(attempt), bold=True)}: {coloured_status(attempt)}", *facts])


def clipped(text: str, width: int = 200) -> str:
    return one_line(text[:width]) + ("…" if len(text) > width else "")


def quoted(text: str, most: int | None = None) -> Iterator[str]:
    """Yield a model's or a command's text behind a margin, so that it cannot pass for ccr's own."""
    lines = plain(text).strip("\n").split("\n")
    for line in lines[:most]:
        yield f"  {click.style('|', dim=True)} {line if most is None else clipped(line.expandtabs(4), 2000)}"
    if most is not None and len(lines) > most:
        yield f"  … and {counted(len(lines) - most, 'more line')}"


def change_lines(changes: Iterable[Change], total: int, most: int = 30) -> Iterator[str]:
    """Yield a line for each of up to `most` changes.

    Sensitive ones must come first, and are never left out.
    """
    shown = 0
    for change in changes:
        if shown >= most and not change.sensitive:
            break
        mark = "  " + click.style("SENSITIVE", fg="red", bold=True) if change.sensitive else ""
        yield f"  {change.kind:<8} {one_line(change.path)}{mark}"
        shown += 1
    if total > shown:
        yield f"  … and {total - shown:,} more"


def denial(tried: HostTried, state: RunState) -> str:
    """A denied host, with how to allow it or why it cannot be allowed."""
    host = f"{clipped(tried.host)}:{tried.port}"
    if not tried.rule:
        return f"{host}. {one_line(tried.reason)}"
    rule = one_line(tried.rule)
    if state.chain_file:
        return f'{host}. To allow it, add to the segment: allow_hosts: ["{rule}"]'
    return f"{host}. To allow it, resume or continue the run with {shlex.quote(f'--allow-host={rule}')}"


def waiting(reason: str, until: float) -> str:
    return f"until {clock_time(until)} ({duration(max(until - time.time(), 0))}): {one_line(reason)}"


def waiting_in(summary: Mapping[str, Any]) -> str:
    """What a run waits for, from its JSON summary."""
    if not (found := summary.get("waiting")):
        return ""
    if not found["until"]:
        return f"waiting for {one_line(found['reason'])}"
    return f"waiting {waiting(found['reason'], datetime.fromisoformat(found['until']).timestamp())}"
