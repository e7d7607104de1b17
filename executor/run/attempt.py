"""One attempt from its prompt to its seal, recorded so that ccr may be killed between any two steps."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from containers.errors import SandboxError
from executor.chain.schema import Segment
from executor.chain.verdict import read_verdict
from executor.errors import CcrError
from executor.run import segment_order
from executor.run.context import RunContext
from executor.run.cost import binding_cap, cap_reached
from executor.run.merge_rules import mark_sensitive, ran_before_any_model
from executor.run.plan import Step
from executor.run.record import events
from executor.run.record.state import Attempt
from executor.run.record.store import Record
from executor.run.segment import notes
from executor.run.segment.prompt_inputs import prompt_for
from executor.run.segment.sandbox import SegmentRun
from executor.run.stop import Halt
from executor.wording import listed
from executor.workspace.checkout_watch import changed_since, fingerprint
from executor.workspace.protocol import Workspace
from executor.workspace.safe_files import remove_tree

MAX_RECORDED_CHANGES = 200


def run_attempt(context: RunContext, index: int) -> Attempt:
    """Run the segment at `index`. However it ends, its work is sealed. Raises Halt unless it ended well."""
    state, step = context.plan.record.state, context.plan.steps[index]
    if step.connection and cap_reached(state):
        raise Halt(
            "limit", f"The run reached {binding_cap(state, step.segment)} before {step.segment.name!r}."
        )
    return _attempt(context, step, segment_order.new_attempt(state, index))


def run_recheck(context: RunContext, index: int) -> Attempt:
    """Run the `run:` review at `index` again, in a workspace that is on trial."""
    state, step = context.plan.record.state, context.plan.steps[index]
    if ran_before_any_model(state, index):
        step = Step(step.segment.model_copy(update={"allow_hosts": (), "allow_paths": ()}), None, ())
    attempt = segment_order.new_attempt(state, index)
    attempt.kind = "recheck"
    return _attempt(context, step, attempt)


def _attempt(context: RunContext, step: Step, attempt: Attempt) -> Attempt:
    record, workspace = context.plan.record, context.workspace
    state, segment = record.state, step.segment
    if segment.review:
        notes.ready_for_review(workspace.location)
        attempt.tree = workspace.tree()
    prompt = segment.run or prompt_for(record, workspace, attempt.index, context.plan.input)
    attempt.before = attempt.commit = workspace.head()
    if step.connection:
        attempt.profile, attempt.model = state.profiles[attempt.index], step.connection.model
    state.attempts.append(attempt)
    record.keep_text(attempt, "prompt", prompt)
    record.save()
    context.emit(events.Started(attempt))
    try:
        with _checkout_watched(context):
            halt = _run(context, step, attempt, prompt)
            record.save()  # at once, so that a kill from here on does not have it paid for twice
    finally:
        if attempt.status == "running":  # ccr itself failed, as on a full disk
            attempt.status = "failed"
        warnings = seal(record, workspace, attempt)
        context.emit(events.Ended(attempt))
        for text in warnings:
            context.emit(events.Warned(text))
    if halt:
        raise halt
    return attempt


def seal(record: Record, workspace: Workspace, attempt: Attempt) -> Sequence[str]:
    """Commit the attempt's files and note them in the record. Returns warnings."""
    sealed = workspace.seal(attempt.name)
    attempt.commit, attempt.changed, attempt.sealed = sealed.commit, len(sealed.changes), True
    attempt.changes = mark_sensitive(record.state, sealed.changes)[:MAX_RECORDED_CHANGES]
    record.save()
    return sealed.warnings


def _run(context: RunContext, step: Step, attempt: Attempt, prompt: str) -> Halt | None:
    record = context.plan.record
    folder, began, halt = record.temporary / str(attempt.number), time.monotonic(), None
    with record.attempt_log(attempt) as attempt_log:
        running = SegmentRun(context, step, attempt, attempt_log, folder)
        try:
            running.run(prompt)
        except Halt as error:
            halt = error
        except (CcrError, SandboxError, OSError) as error:
            halt = Halt("error", str(error))
    remove_tree(folder)
    attempt.seconds = round(time.monotonic() - began, 3)
    record.keep_text(attempt, "answer", running.answer)
    if step.segment.review:
        _read_review(record, context.workspace, step.segment, attempt, ended_well=halt is None)
    if halt is None:
        attempt.status, record.state.note = "done", None
        return None
    attempt.status = "interrupted" if halt.reason == "signal" else "failed"
    attempt.message = str(halt).strip()
    return Halt(halt.reason, f"The segment {attempt.name!r} did not finish. {attempt.message}")


def _read_review(
    record: Record, workspace: Workspace, segment: Segment, attempt: Attempt, *, ended_well: bool
) -> None:
    notes.remove(workspace.location, notes.DIFF)
    if findings := notes.read(workspace.location, "findings.md"):
        record.keep_text(attempt, "findings", findings)
    if not ended_well:
        attempt.verdict = None
    elif segment.run is None:
        text = notes.read(workspace.location, "verdict")
        attempt.verdict = read_verdict(text)
        if text is None:
            attempt.message = "it did not write .ccr-chain/verdict as a plain file"
        elif attempt.verdict is None:
            attempt.message = f"it wrote {record.scrub(text).strip()[:200]!r}, and only `pass` passes"


@contextmanager
def _checkout_watched(context: RunContext) -> Iterator[None]:
    """With no container, code that the agent runs can reach the user's own files."""
    location = context.workspace.location
    if context.backend.name == "container" or location.kind == "in-place":
        yield
        return
    before = fingerprint(location)
    yield
    if changed := changed_since(location, before):
        text = (
            f"Your own checkout changed while the segment ran: {listed(changed)}. If that was not you, look."
        )
        context.emit(events.Warned(text))
