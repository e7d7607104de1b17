"""The pause: shows what is being approved, and asks."""

import subprocess
import sys
from collections.abc import Iterator, Sequence

import click

from executor.chain.load import read_input
from executor.chain.schema import Segment
from executor.cli.terminal import questions
from executor.cli.terminal.output import say
from executor.cli.terminal.pager import page_diff
from executor.cli.terminal.programs import editor
from executor.cli.terminal.signals import ctrl_c_left_to_tool
from executor.cli.views import wording
from executor.cli.views.attempt import attempt_lines, evidence_section, heading
from executor.cli.views.event_lines import LineView
from executor.errors import UsageError
from executor.escaping import one_line
from executor.run import segment_order
from executor.run.checks.outside_deletions import deleted_outside
from executor.run.merge_rules import mark_sensitive, pending_rechecks, review_objection, would_merge
from executor.run.pause import Choice, Pause
from executor.run.record.state import Attempt, RunState
from executor.wording import counted
from executor.workspace.protocol import Change

_SPELLED_OUT = {"": "y", "yes": "y", "n": "q", "no": "q", "quit": "q", "skip": "s", "edit": "e", "diff": "d"}


class TerminalApprover:
    def __init__(self, view: LineView) -> None:
        self._view = view

    def ask(self, pause: Pause) -> Choice:
        with self._view.suspended():
            say("\n".join(["", *_situation(pause)]))
            questions.forget_typing()
            keys = _keys(pause)
            question = "  ".join(f"{click.style(f'[{key}]', bold=True)} {what}" for key, what in keys.items())
            while True:
                say(question)
                if (answer := questions.ask("> ")) is None:
                    return Choice("stop")
                key = _SPELLED_OUT.get(answer.lower(), answer.lower())
                if key not in keys:
                    say(f"{wording.clipped(answer, 40)!r} is not one of the choices.")
                    continue
                try:
                    if choice := _choose(key, pause):
                        return choice
                except (UsageError, OSError) as error:  # such as an editor that is missing or cannot start
                    say(one_line(str(error)))

    def confirm(self, lines: Sequence[str], question: str) -> bool:
        with self._view.suspended():
            return questions.confirm_after(lines, question)


def _attempts(pause: Pause) -> list[Attempt]:
    """The attempts to show: earlier ones that changed files but never finished, then the one to approve."""
    if pause.after is None:
        return []
    broken = segment_order.unfinished(pause.record.state, before=pause.after)
    return [*(each for each in broken if each.changed_files), pause.after]


def _situation(pause: Pause) -> Iterator[str]:
    state, upcoming = pause.record.state, pause.upcoming
    isolated = state.isolated
    for attempt in _attempts(pause):
        yield from attempt_lines(pause.record, attempt)
    if (
        isolated
        and segment_order.finished(state) + segment_order.unfinished(state)
        and not (upcoming and pause.after)
    ):
        changes = mark_sensitive(state, pause.workspace.changes())
        yield heading(f"The whole run changed {counted(len(changes), 'file')}")
        yield from wording.change_lines(changes, len(changes))
    if not upcoming:
        yield from evidence_section(state)
    if upcoming:
        hint = " (optional: you may skip it)" if upcoming.optional and pause.may_skip else ""
        yield f"{heading('Next:')} {one_line(upcoming.name)}{hint}"
        if not upcoming.uses_model:
            yield f"It runs this command{_where_it_runs(state)}:"
            yield from wording.quoted(upcoming.command)
            yield from _setup_lines(state, upcoming)
    elif objection := review_objection(state, pause.workspace.tree()):
        if isolated:
            yield f"{one_line(objection)} Nothing will be merged."
    else:
        yield from hold_lines(pause.held)
        yield from _recheck_lines(pause)
        yield from deletion_lines(deleted_outside(state, pause.workspace))
    if isolated:
        yield f"Edits that you make now are kept: {one_line(str(state.location.cwd))}"


def _where_it_runs(state: RunState) -> str:
    return "" if state.contained else " on your machine, with no container"


def _recheck_lines(pause: Pause) -> Iterator[str]:
    state = pause.record.state
    where = _where_it_runs(state)
    for index in pending_rechecks(state, pause.workspace):
        review = state.chain.segments[index]
        yield f"The work has changed since {one_line(review.name)} saw it, so this runs again first{where}:"
        yield from wording.quoted(review.command)
        yield from _setup_lines(state, review)


def _setup_lines(state: RunState, check: Segment) -> Iterator[str]:
    """On the host, a clean check runs set-up too, and what is approved must be shown."""
    setup = state.chain.setup
    if setup and setup.command and state.chain.is_clean(check) and not state.contained:
        yield "It does so in a new checkout, after running set-up there:"
        yield from wording.quoted(setup.command)


def hold_lines(reasons: Sequence[str]) -> Iterator[str]:
    if reasons:
        mark = click.style("PROTECTED", fg="red", bold=True)
        yield f"{mark} The work may pass only because it changed its own checks. Read those changes first."
        yield from (f"  {one_line(reason)}" for reason in reasons)


def deletion_lines(paths: Sequence[str]) -> Iterator[str]:
    if paths:
        files = counted(len(paths), "file")
        yield heading(f"Merging deletes {files} of yours that went from the workspace outside any segment")
        yield from wording.change_lines((Change(path, "deleted") for path in paths), len(paths))


def _keys(pause: Pause) -> dict[str, str]:
    state, upcoming = pause.record.state, pause.upcoming
    isolated = state.isolated
    keys = {"y": "go on" if upcoming else "merge" if would_merge(state, pause.workspace) else "finish"}
    if isolated:
        keys["d"] = "diff"
    if upcoming and pause.may_skip:
        keys["s"] = "skip next"
    if upcoming and upcoming.uses_model:
        keys["e"] = "edit next"
    if isolated and pause.after:
        keys["r"] = "redo this"
    if pause.may_continue:
        keys["c"] = "continue with a note"
    if pause.denied:
        keys["a"] = one_line(f"allow {', '.join(pause.denied)} and try again")
    if state.publishes and not upcoming and not review_objection(state, pause.workspace.tree()):
        keys["y"] = "push"
    return keys | {"q": "stop"}


def _choose(key: str, pause: Pause) -> Choice | None:
    """Act on a key that the user typed. Returns None if the question should be asked again."""
    if key == "d":
        # Before a merge it is the whole run that is approved.
        since = _attempts(pause)[0].before if pause.after and pause.upcoming else None
        page_diff(pause.workspace.diff(since))
        return None
    if key == "e":
        prompt = _new_prompt(pause)
        return Choice("edit", prompt) if prompt else None
    if key == "r":
        note = questions.ask("A note for the new attempt: ")
        return Choice("stop") if note is None else Choice("redo", note)
    if key == "c":
        note = questions.ask("What should change? ")
        return Choice("stop") if note is None else Choice("continue", note)
    if key == "a":
        return Choice("allow")
    return Choice("go" if key == "y" else "skip" if key == "s" else "stop")


def _new_prompt(pause: Pause) -> str | None:
    state = pause.record.state
    if pause.upcoming and questions.is_interactive():
        index = state.chain.segments.index(pause.upcoming)
        prompt = _edited(state.prompts.get(index, pause.upcoming.prompt or ""), pause)
    else:
        prompt = questions.ask("The new prompt, on one line: ")
    if not prompt:
        say("The prompt is unchanged.")
    return prompt


def _edited(prompt: str, pause: Pause) -> str | None:
    path = pause.record.temporary / "prompt.md"
    path.write_text(prompt, encoding="utf-8")
    with ctrl_c_left_to_tool():
        if subprocess.call([*editor(), str(path)], stdout=sys.stderr):
            return None
    edited = read_input(str(path))
    return edited if edited.strip() and edited.strip() != prompt.strip() else None
