"""The title and the body of a pull request. All that ccr did not write itself stands in a code block."""

import re
import textwrap

from executor.escaping import one_line, plain
from executor.run.checks.evidence import evidence_lines, reasons_to_hold
from executor.run.record.store import Record
from executor.run.summary import last_answer

_LONGEST_PART = 12_000


def title_of(commit_message: str) -> str:
    return _without_mentions(one_line(commit_message.partition("\n")[0][:200]))


def body_of(record: Record, objection: str | None) -> str:
    """Return the body in Markdown. `objection` says why the work did not pass, if it did not."""
    state, answered = record.state, last_answer(record)
    if objection:
        parts = ["**This work did not pass ccr's merge rules.**", _block(record, objection)]
    elif any(segment.review for segment in state.chain.segments):
        parts = ["This work passed ccr's merge rules."]
    else:
        parts = ["**Nothing checked this work:** its chain has no review."]
    sections = {
        "Task": "\n\n".join([record.input or "", *(each.note for each in state.follow_ups)]),
        "Summary, in the agent's words": record.text(answered, "answer") if answered else "",
        "Evidence": "\n".join([*evidence_lines(state), *reasons_to_hold(state)]),
    }
    parts += (f"## {name}\n\n{_block(record, text)}" for name, text in sections.items() if text.strip())
    return "\n\n".join([*parts, f"Made by ccr, in run `{state.id}`.\n"])


def _block(record: Record, text: str) -> str:
    text = _without_mentions(plain(record.scrub(text)).strip()[:_LONGEST_PART])
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    lines = (
        textwrap.fill(line, 100, break_on_hyphens=False, break_long_words=False) for line in text.split("\n")
    )
    return "\n".join([f"{fence}text", *lines, fence])


def _without_mentions(text: str) -> str:
    """A bot that is summoned by a mention reads code blocks too."""
    return re.sub(r"(?<!\w)@(?=\w)", "@\N{WORD JOINER}", text)
