"""How a run ended: for a person, with the next command to type, and as the `--json` object."""

import shlex
from collections.abc import Iterator
from decimal import Decimal

import click

from executor.cli.terminal.output import print_json, say
from executor.cli.views import wording
from executor.cli.views.attempt import denied_hosts, evidence_section, findings_lines, heading
from executor.escaping import one_line, plain
from executor.run import segment_order
from executor.run.cost import cap_reached
from executor.run.follow_up import denials, working_segment
from executor.run.record.store import Record
from executor.run.summary import last_answer, refusal, summarize
from executor.wording import COST_LABELS, duration, listed


def print_refusal(command: str, message: str, exit_code: int) -> None:
    """Print the JSON object of a command that could not begin."""
    if command == "batch":
        from executor.batch import summary

        print_json(summary.refusal(message, exit_code))
    else:
        print_json(refusal(message, exit_code))


def print_summary(record: Record, *, as_json: bool, answer: bool = False, hints: bool = True) -> None:
    if as_json:
        print_json(summarize(record))
    outcome = record.state.outcome
    for line in result_lines(record, answer):
        say(line, err=as_json)
    for line in outcome_lines(record, hints=hints):
        say(line, err=as_json or bool(outcome and outcome.exit_code))


def result_lines(record: Record, answer: bool) -> Iterator[str]:
    """Yield the findings, denials and evidence. With `answer`, the last segment's answer comes first."""
    state = record.state
    done = [attempt for attempt in state.attempts if attempt.status == "done"]
    speakers = [attempt for attempt in segment_order.finished(state)[-1:] if answer and attempt.used_model]
    if _changed_nothing(record) and (worker := last_answer(record)) and worker not in speakers:
        speakers.insert(0, worker)  # Its answer is all that came of the run, and may be a question.
    for attempt in speakers:
        if text := record.text(attempt, "answer").strip():
            yield heading(f"Answer of {wording.title(attempt)}")
            yield from wording.quoted(text)
    for attempt in {attempt.index: attempt for attempt in done}.values():
        yield from findings_lines(record, attempt)
    for attempt in state.attempts:
        if state.segment_of(attempt).review and attempt.changes and attempt.status != "rolled-back":
            names = listed(change.path for change in attempt.changes)
            yield one_line(f"The review {wording.title(attempt)!r} itself changed: {names}")
        for denial in denied_hosts(record, attempt)[:10]:
            yield f"{wording.title(attempt)} was denied {denial}"
    yield from evidence_section(state)


def _changed_nothing(record: Record) -> bool:
    state = record.state
    if state.outcome and state.outcome.reason == "no-changes":
        return True
    ended = state.outcome is not None and state.outcome.reason in ("passed", "review")
    return ended and not any(attempt.changed_files for attempt in state.attempts)


def outcome_lines(record: Record, *, hints: bool = True) -> Iterator[str]:
    state, outcome = record.state, record.state.outcome
    if outcome:
        is_good = outcome.exit_code == 0 and outcome.reason != "overridden"
        colour = "green" if is_good else "red" if outcome.status == "failed" else "yellow"
        first, *rest = plain(outcome.message).split("\n")
        word = "Discarded" if state.discarded else outcome.status.capitalize()
        yield f"{click.style(f'{word}.', fg=colour, bold=True)} {first}"
        yield from (f"  | {line}" for line in rest)
    totals = [duration(sum(attempt.seconds for attempt in state.attempts))]
    totals += wording.spending(state.tokens, state.cost_usd)
    blocked = sum(attempt.blocked for attempt in state.attempts)
    line = f"Run {state.id}: {', '.join(totals)}"
    if state.cost_source:
        line += f" ({COST_LABELS[state.cost_source]})"
    yield f"{line}, {blocked} blocked" if blocked else line
    if state.opened:
        branch = f", on the branch {state.location.branch}" if state.location.branch else ""
        yield one_line(f"The work is in {state.location.root}{branch}.")
    if state.follows:
        yield f"It continues run {state.follows}."
    for each in state.amendments:
        given = each.model_dump(
            include={"profile", "max_cost_usd", "allow_hosts", "network"}, exclude_defaults=True
        )
        changes = (
            f"{key} {', '.join(value) if isinstance(value, list) else value}" for key, value in given.items()
        )
        yield one_line(f"You amended it: {'; '.join(changes)}.")
    if state.saved:
        in_place = not state.isolated
        what = "The run deleted or overwrote these, now" if in_place else "Not committed, but"
        yield one_line(f"{what} saved in {record.saved}: {listed(state.saved, 30)}")
    if state.leftovers:
        yield leftovers_line(state.leftovers)
    if hints:
        for words, why in _next_commands(record):
            verb, _, options = words.partition(" ")
            yield one_line(f"  {f'ccr runs {verb} {state.id} {options}'.strip():<26} {why}")


def leftovers_line(paths: list[str]) -> str:
    return one_line(f"Not deleted yet, which `ccr runs clean` will finish: {listed(paths)}")


def higher_cap(spent_usd: float) -> str:
    """The cap to suggest: twice what was spent, to two significant digits and with no exponent."""
    return f"{Decimal(f'{spent_usd * 2:.2g}'):f}"


def _next_commands(record: Record) -> Iterator[tuple[str, str]]:
    state, outcome = record.state, record.state.outcome
    if outcome is None or state.discarded:
        return
    hosts = " ".join(shlex.quote(f"--allow-host={host}") for _, host in denials(record))
    if hosts and outcome.exit_code:
        yield f"resume {hosts}", "grant what was denied"
    elif hosts and outcome.reason == "no-changes" and working_segment(state) is not None:
        yield f"continue {hosts}", "grant what was denied"
    if outcome.reason in ("review", "question", "protected") and working_segment(state) is not None:
        yield "continue -i TEXT", "answer it" if outcome.reason == "question" else "say what to change"
    if (left := segment_order.next_index(state)) is None:
        if outcome.reason in ("error", "stopped", "signal"):
            yield "resume", "finish the run"
    elif outcome.status != "merged" and state.chain.segments[left].uses_model and cap_reached(state):
        yield f"resume --max-cost-usd {higher_cap(state.cost_usd or 0)}", "go on under a higher cap"
    elif outcome.status != "merged":
        yield "resume", f"go on from {one_line(state.chain.segments[left].name)}"
    if state.opened and state.isolated:
        yield "diff", "read the work"
        yield "shell", "look inside"
        if not state.untrusted:
            yield "merge", "take it"
        yield "discard", "drop it"
    else:
        yield "report", "see all that happened"
