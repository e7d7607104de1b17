"""The message of the one commit that stands for a run."""

import textwrap

from executor.escaping import plain
from executor.run.record.store import Record
from executor.run.summary import last_answer

_LONGEST_SUBJECT, _LONGEST_ANSWER = 72, 4000


def commit_message(record: Record) -> str:
    state = record.state
    work = (
        each for each in state.attempts if each.status != "rolled-back" and not state.segment_of(each).review
    )
    agents_own = "\n\n".join(dict.fromkeys(message for each in work for message in each.commit_messages))
    text = state.commit_message or agents_own.strip() or _from_task(record)
    return f"{plain(record.scrub(text)).strip()}\n\nCcr-Run: {state.id}\n"


def _from_task(record: Record) -> str:
    task, answered = (record.input or "").strip(), last_answer(record)
    first = task.partition("\n")[0].strip().lstrip("# ") or f"Run the chain {record.state.chain.name}"
    subject = first if len(first) <= _LONGEST_SUBJECT else f"{textwrap.wrap(first, _LONGEST_SUBJECT - 1)[0]}…"
    notes = (each.note for each in record.state.follow_ups)
    answer = record.text(answered, "answer") if answered else ""
    parts = (subject, "" if task == subject else task, *notes, answer)
    return "\n\n".join(part.strip()[:_LONGEST_ANSWER] for part in parts if part.strip())
