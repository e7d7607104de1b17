"""How figures, attempts and blocks of text read in every view."""

from collections.abc import Iterable, Iterator

import click

from executor.cli.text import one_line, plain
from executor.run.events import HostTried
from executor.run.state import Attempt, Tokens
from executor.workspace.base import Change

COST_LABEL = "Claude Code's estimate of its own calls"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f}s" if seconds < 10 else f"{seconds:.0f}s"
    minutes = int(seconds // 60)
    if minutes < 60:
        return f"{minutes}m {int(seconds % 60):02}s"
    return f"{minutes // 60}h {minutes % 60:02}m" if minutes < 48 * 60 else f"{minutes // 1440}d"


def size(count: float) -> str:
    for unit in ("B", "kB", "MB"):
        if count < 1000:
            return f"{count:.0f} {unit}"
        count /= 1000
    return f"{count:.1f} GB"


def money(usd: float) -> str:
    return f"${usd:.2f}" if usd >= 0.1 else f"${usd:.4f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def spending(tokens: Tokens, cost_usd: float | None) -> list[str]:
    return [counted(tokens.total, "token")] * bool(tokens.total) + (
        [] if cost_usd is None else [money(cost_usd)]
    )


def title(attempt: Attempt) -> str:
    if attempt.kind == "recheck":
        return f"{one_line(attempt.name)} (recheck)"
    return one_line(attempt.name) + (f" (attempt {attempt.attempt})" if attempt.attempt > 1 else "")


def standing(attempt: Attempt) -> str:
    """An attempt's verdict or status, in its colour."""
    word = (attempt.status == "done" and attempt.verdict) or attempt.status
    colours = {"done": "green", "pass": "green", "failed": "red", "running": "cyan"}
    return click.style(word, fg=colours.get(word, "yellow"), bold=True)


def attempt_line(attempt: Attempt) -> str:
    facts = [duration(attempt.seconds)] * (attempt.status not in ("skipped", "running"))
    facts += spending(attempt.tokens, attempt.cost_usd)
    facts += [f"{counted(attempt.changed, 'file')} changed"] * bool(attempt.changed)
    facts += [f"{attempt.blocked} blocked"] * bool(attempt.blocked)
    return ", ".join([f"{click.style(title(attempt), bold=True)}: {standing(attempt)}", *facts])


def clipped(text: str, width: int = 200) -> str:
    return one_line(text[:width]) + ("…" if len(text) > width else "")


def quoted(text: str, most: int | None = None) -> Iterator[str]:
    """Another's text behind a margin, so that it cannot pass for ccr's own."""
    lines = plain(text).strip("\n").split("\n")
    for line in lines[:most]:
        yield f"  {click.style('|', dim=True)} {line if most is None else clipped(line.expandtabs(4), 2000)}"
    if most is not None and len(lines) > most:
        yield f"  … and {counted(len(lines) - most, 'more line')}"


def change_lines(changes: Iterable[Change], total: int, most: int = 30) -> Iterator[str]:
    """`changes` comes with the sensitive ones first, and none of those is left out."""
    shown = 0
    for change in changes:
        if shown >= most and not change.sensitive:
            break
        mark = "  " + click.style("SENSITIVE", fg="red", bold=True) if change.sensitive else ""
        yield f"  {change.kind:<8} {one_line(change.path)}{mark}"
        shown += 1
    if total > shown:
        yield f"  … and {total - shown:,} more"


def denial(tried: HostTried) -> str:
    host = f"{clipped(tried.host)}:{tried.port}"
    if tried.rule:
        return f'{host}. To allow it, add to the segment: allow_hosts: ["{one_line(tried.rule)}"]'
    return f"{host}. {one_line(tried.reason)}"
