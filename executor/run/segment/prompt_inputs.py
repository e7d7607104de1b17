"""Gathers from the run what a model segment is told: its prompt, and the project's instructions."""

from typing import cast

from executor.agent.prompts import Baseline, Prompt, clean_room_failure, compose_prompt
from executor.chain.schema import Segment
from executor.run import segment_order
from executor.run.checks.evidence import evidence_lines, reasons_to_hold
from executor.run.checks.protection import assess
from executor.run.record.state import Attempt, RunState
from executor.run.record.store import Record
from executor.run.segment.review_diff import diff_for_review
from executor.workspace.isolated_protocol import IsolatedWorkspace
from executor.workspace.protocol import Workspace


def prompt_for(record: Record, workspace: Workspace, index: int, task: str | None) -> Prompt:
    state, segment = record.state, as_edited(record.state, index)
    latest = {attempt.index: attempt for attempt in segment_order.finished(state) if attempt.status == "done"}
    previous = max((earlier for earlier in latest if earlier < index), default=None)
    named = [attempt for attempt in latest.values() if attempt.name in (segment.prompt or "")]
    changed = [change.path for change in workspace.changes()] if state.attempts else []
    return compose_prompt(
        segment,
        input=task,
        previous="" if previous is None else record.text(latest[previous], "answer"),
        outputs={attempt.name: record.text(attempt, "answer") for attempt in named},
        changed=changed,
        diff=diff_for_review(record, workspace) if segment.review and changed else None,
        baselines=[] if segment.review else _baselines(record),
        evidence=_evidence(state, workspace) if segment.review else (),
        feedback=[_feedback(record, review) for review in segment_order.sent_back_by(state, index)],
        follow_ups=[
            (each.question, each.note)
            for each in state.follow_ups
            if each.index <= index and (each.note or each.question)
        ],
        note=state.note,
        resumed=any(each.index == index for each in segment_order.unfinished(state)),
    )


def _baselines(record: Record) -> list[Baseline]:
    return [
        Baseline(record.state.segment_of(each).command, each.message or None, record.text(each, "answer"))
        for each in record.state.attempts
        if each.kind == "baseline" and each.status == "done"
    ]


def _evidence(state: RunState, workspace: Workspace) -> list[str]:
    if not any(attempt.clean and attempt.kind == "segment" for attempt in state.attempts):
        return []
    assess(state, cast(IsolatedWorkspace, workspace))
    return [*evidence_lines(state), *reasons_to_hold(state)]


def _feedback(record: Record, review: Attempt) -> str:
    text = record.text(review, "findings") or record.text(review, "answer")
    return (
        f"{text.rstrip()}\n\n{clean_room_failure(review.message, review.ignored_files)}"
        if review.clean
        else text
    )


def as_edited(state: RunState, index: int) -> Segment:
    segment = state.chain.segments[index]
    return segment.model_copy(update={"prompt": state.prompts.get(index, segment.prompt)})
