"""A run as one HTML page. It has no script and loads nothing, and the template escapes every text in it."""

from pathlib import Path

import jinja2
from markupsafe import Markup

from executor import __version__
from executor.errors import CcrError
from executor.escaping import one_line, plain
from executor.report.highlight import Highlighter
from executor.report.patch import read_patch
from executor.report.timeline import Timeline, TimelineAttempt
from executor.run.checks.evidence import evidence_lines, reasons_to_hold
from executor.run.kept_work import patch_of
from executor.run.merge_rules import mark_sensitive
from executor.run.record.state import Attempt, RunState
from executor.run.record.store import Record
from executor.safe_markdown import PARSER
from executor.wording import COST_LABELS, counted, duration, money
from executor.workspace.kinds.table import workspace_at
from executor.workspace.safe_files import open_private

MAX_SENSITIVE = 200

_HEADLINES = {"merged": "Merged", "done": "Done", "kept": "Kept, not merged", "failed": "Failed"}
_TONES = {"pass": "good", "failed": "bad", "needs-work": "warn", "interrupted": "warn"}


def write_report(record: Record, path: Path) -> None:
    page = _environment().get_template("page.html").render(_content(record))
    # As private as the record that it quotes.
    with open(path, "wb", opener=open_private) as file:
        file.write(page.encode())


def _content(record: Record) -> dict[str, object]:
    state, timeline = record.state, Timeline(record)
    reached = {attempt.index for attempt in state.attempts if attempt.kind != "baseline"}
    return {
        "run": state,
        "headline": _headline(state),
        "tone": _outcome_tone(state),
        "seconds": sum(attempt.seconds for attempt in state.attempts),
        "evidence": evidence_lines(state),
        "held": reasons_to_hold(state),
        "timeline": timeline,
        "reviews": _reviews(timeline),
        "not_run": [segment for index, segment in enumerate(state.chain.segments) if index not in reached],
        **_changes(record),
        "pieces": Highlighter().pieces,
        "saved_in": str(record.saved),
        "record_in": str(record.folder),
        "version": __version__,
    }


def _changes(record: Record) -> dict[str, object]:
    """The diff and its sensitive files, or why there is none."""
    state = record.state
    try:
        patch = read_patch(patch_of(record))
        changes = mark_sensitive(state, workspace_at(state.location).changes()) if patch.count else []
    except (CcrError, OSError) as error:
        return {"patch": None, "no_patch": str(error), "sensitive": []}
    paths = [each.path for each in changes if each.sensitive]
    return {"patch": patch, "sensitive": paths[:MAX_SENSITIVE], "more_sensitive": len(paths[MAX_SENSITIVE:])}


def _headline(state: RunState) -> str:
    if state.discarded:
        return "Discarded"
    return _HEADLINES[state.outcome.status] if state.outcome else "Not finished"


def _outcome_tone(state: RunState) -> str:
    if state.discarded or state.outcome is None:
        return ""
    if state.outcome.reason == "overridden":
        return "warn"
    return "good" if state.outcome.exit_code == 0 else _TONES.get(state.outcome.status, "warn")


def _reviews(timeline: Timeline) -> list[tuple[TimelineAttempt, bool]]:
    """Return the reviews, newest first, each with whether it is its segment's latest."""
    ended = [
        each
        for each in timeline.attempts
        if each.segment.review and (each.attempt.verdict or each.findings)
        if each.attempt.kind in ("segment", "recheck")
    ]
    latest = {each.attempt.index: each for each in ended if each.attempt.status != "rolled-back"}
    return [(each, latest.get(each.attempt.index) is each) for each in reversed(ended)]


def _attempt_tone(attempt: Attempt) -> str:
    return _TONES.get(attempt.result, "")


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # A browser obeys direction overrides too. A macro's result is a subclass of str, and already safe.
        finalize=lambda value: plain(value) if type(value) is str else value,
    )
    environment.globals["cost_labels"] = COST_LABELS
    environment.filters |= {
        "clock": lambda seconds: f"{int(seconds) // 60}:{int(seconds) % 60:02}",
        "counted": counted,
        "duration": duration,
        "markdown": lambda text: Markup(PARSER.render(plain(text))),
        "money": lambda usd: "–" if usd is None else money(usd),
        "number": "{:,}".format,
        "one_line": one_line,
        "tone": _attempt_tone,
    }
    return environment
