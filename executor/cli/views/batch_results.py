"""A batch as the user reads it: the plan before, and the table of outcomes after."""

from collections.abc import Iterator
from typing import Any

import click

from executor.batch.job import plan_for_any_repo
from executor.batch.record import Batch
from executor.batch.state import JobStatus
from executor.batch.summary import summarize_batch
from executor.cli.terminal.output import print_json, say, warning
from executor.cli.views import wording
from executor.cli.views.plan import plan_lines
from executor.escaping import one_line
from executor.run.record.state import Tokens
from executor.run.request import RunRequest
from executor.run.stop import Halt
from executor.wording import COST_LABELS, duration, money, size

_COLOURS = {"passed": "green", "failed": "red", "error": "red", "lost": "red"}
_HEAD = ("#", "OUTCOME", "RUN", "TIME", "TOKENS", "COST", "PATCH", "REPOSITORY")
_JUSTIFY = (str.rjust, str.ljust, str.ljust, str.rjust, str.rjust, str.rjust, str.rjust)


def describe_plan(request: RunRequest) -> str:
    """Return the plan as text. This runs on each worker, and a plan's keys must not leave it."""
    plan = plan_for_any_repo(request)
    return "\n".join([*plan_lines(plan, dry_run=True), *map(warning, plan.warnings)])


def opening_lines(batch: Batch, due: int, slots: int) -> Iterator[str]:
    state = batch.state
    total = len(state.repos)
    count = f"{total:,} {'repository' if total == 1 else 'repositories'}"
    if due < total:
        count = f"{due:,} of {count}"
    where = f"on {state.scheduler}" if state.scheduler else "on this machine"
    yield one_line(f"Batch {state.id}: {count}, {slots} at once, {where}")
    if state.max_cost_usd is not None:
        yield f"Cap on the whole batch: ${state.max_cost_usd:g}"


def coloured(outcome: JobStatus, text: str) -> str:
    return click.style(text, fg=_COLOURS.get(outcome, "yellow"), bold=True)


def print_results(batch: Batch, halt: Halt | None, *, as_json: bool) -> int:
    """Print each job's outcome and the totals. Returns the exit status."""
    summary = summarize_batch(batch, halt)
    if as_json:
        print_json(summary)
    lines = ["", *_table(batch), *_problems(batch), "", *_totals(batch, summary), *_next_commands(batch)]
    say("\n".join(lines), err=as_json)
    return int(summary["exit_code"])


def _table(batch: Batch) -> Iterator[str]:
    rows = [_HEAD, *(_row(batch, number) for number in batch.results)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row, result in zip(rows, (None, *batch.results.values()), strict=True):
        cells = [justify(cell, width) for justify, cell, width in zip(_JUSTIFY, row, widths, strict=False)]
        if result:
            cells[1] = coloured(result.outcome, cells[1])
        yield "  ".join([*cells, row[-1]])


def _row(batch: Batch, number: int) -> tuple[str, ...]:
    result, patch = batch.results[number], batch.patch(number)
    return (
        str(number),
        result.outcome,
        result.run or "-",
        duration(result.seconds) if result.seconds else "-",
        f"{result.tokens.total:,}" if result.tokens.total else "-",
        money(result.cost_usd) if result.cost_usd else "-",
        size(patch.stat().st_size) if patch else "-",
        one_line(batch.repo(number)),
    )


def _problems(batch: Batch) -> Iterator[str]:
    for number, result in batch.results.items():
        if result.outcome in ("failed", "error", "lost"):
            where = f", on {result.worker}" if result.worker else ""
            yield "\n" + one_line(f"{number}. {batch.repo(number)}{where}")
            yield from wording.quoted(result.message, 6)


def _totals(batch: Batch, summary: dict[str, Any]) -> Iterator[str]:
    outcome: JobStatus = "failed" if summary["exit_code"] else "passed"
    yield f"{coloured(outcome, f'Batch {batch.state.id}:')} {one_line(summary['message'])}"
    if spent := wording.spending(Tokens(**summary["tokens"]), summary["cost_usd"] or None):
        yield ", ".join(spent) + _cost_label(summary)
    if any(run["patch"] for run in summary["runs"]):
        yield one_line(f"Patches, by number: {batch.patches}")


def _next_commands(batch: Batch) -> Iterator[str]:
    outcomes = {result.outcome for result in batch.results.values()}
    resume = f"ccr batch --resume {batch.state.id}"
    hints = {}
    if batch.due(retry_failed=False):
        hints[resume] = "run what has not finished"
        if batch.state.max_cost_usd is not None:
            hints[f"{resume} --max-cost-usd USD"] = "the same, with a new cap"
    if "failed" in outcomes:
        hints[f"{resume} --retry-failed"] = "go on with failed runs too"
    if any(result.run for result in batch.results.values()):
        hints["ccr runs show RUN"] = "see one run, on its worker" if batch.state.scheduler else "see one run"
    width = max(map(len, hints), default=0)
    yield from (f"  {command:<{width}}  {why}" for command, why in hints.items())


def _cost_label(summary: dict[str, Any]) -> str:
    used = {run.get("cost_source") for run in summary["runs"]}
    return "".join(f" ({label})" for source, label in COST_LABELS.items() if source in used)
