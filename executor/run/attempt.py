"""One attempt from its prompt to its seal, recorded so that ccr may be killed between any two steps."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from executor.chain.schema import SETUP_INDEX
from executor.errors import EXPECTED_ERRORS
from executor.run import segment_order
from executor.run.context import RunContext
from executor.run.cost import binding_cap, cap_reached
from executor.run.merge_rules import mark_sensitive, ran_before_any_model
from executor.run.provider.outages import await_provider
from executor.run.record import events
from executor.run.record.state import Attempt, AttemptKind
from executor.run.record.store import Record
from executor.run.segment import notes
from executor.run.segment.runners import Runner, runner_for
from executor.run.steps import AgentStep, CommandStep, Step
from executor.run.stop import Halt, ProviderOut
from executor.wording import listed
from executor.workspace.checkout_watch import changed_since, fingerprint
from executor.workspace.protocol import Workspace
from executor.workspace.safe_files import remove_tree

MAX_RECORDED_CHANGES = 200
MAX_RECORDED_MESSAGES = 20


def run_attempt(context: RunContext, index: int) -> Attempt:
    """Run the segment at `index`. However it ends, its work is sealed. Raises Halt unless it ended well."""
    state = context.state
    while True:
        if isinstance(step := context.plan.steps[index], AgentStep):
            if cap_reached(state):
                cap = binding_cap(state, step.segment)
                raise Halt("limit", f"The run reached {cap} before {step.segment.name!r}.")
            step = await_provider(context, step)
        attempt = _run_and_seal(context, step, segment_order.new_attempt(state, index))
        if not attempt.gave_way:
            return attempt
        if segment_order.gave_way_to(state, attempt) and not (attempt.tokens.total or attempt.changed_files):
            state.attempts.pop()  # Or a night's wait would fill the record with tries that came to nothing.
            context.record.save()
            remove_tree(context.record.folder_of(attempt))
        context.stop.check()


def run_setup(context: RunContext) -> Attempt:
    step = CommandStep(context.state.chain.segment_at(SETUP_INDEX), ())
    return _run_and_seal(context, step, segment_order.new_attempt(context.state, SETUP_INDEX, "setup"))


def run_check_on(
    context: RunContext, index: int, kind: AttemptKind, commit: str | None, *, about: str | None = None
) -> Attempt:
    """Run the check at `index` outside the chain's order, on `commit` or else on the last seal.

    Unless it is a clean one, the workspace must be prepared for a recheck of that commit.
    """
    state, step = context.state, context.plan.steps[index]
    assert isinstance(step, CommandStep)
    a_model_ran = any(each.used_model for each in state.attempts)
    if kind != "baseline" and a_model_ran and ran_before_any_model(state, index):
        step = step.without_grants()
    attempt = segment_order.new_attempt(state, index, kind)
    attempt.ran_on, attempt.about = commit, about
    return _run_and_seal(context, step, attempt)


def seal(record: Record, workspace: Workspace, attempt: Attempt) -> list[events.Warned]:
    """Commit the attempt's files and note them in the record. Returns warnings for the caller to report."""
    sealed = workspace.seal(attempt.name)
    attempt.commit, attempt.changed, attempt.sealed = sealed.commit, len(sealed.changes), True
    attempt.changes = mark_sensitive(record.state, sealed.changes)[:MAX_RECORDED_CHANGES]
    if attempt.used_model and sealed.messages:
        attempt.commit_messages = list(sealed.messages[:MAX_RECORDED_MESSAGES])
    record.save()
    return [events.Warned(text, attempt=attempt) for text in sealed.warnings]


def _run_and_seal(context: RunContext, step: Step, attempt: Attempt) -> Attempt:
    record, workspace = context.record, context.workspace
    if step.segment.is_check:
        attempt.clean, attempt.ran_on = (
            record.state.chain.is_clean(step.segment),
            attempt.ran_on or workspace.head(),
        )
    reviews_workspace = step.segment.review and not attempt.clean
    if reviews_workspace:
        notes.ready_for_review(workspace.location)
        attempt.tree = workspace.tree()
    elif attempt.clean:
        attempt.tree = context.isolated_workspace.commits.tree_of(str(attempt.ran_on))
    runner = runner_for(context, step, attempt)
    prompt = runner.prepare()
    attempt.before = attempt.commit = workspace.head()
    record.state.attempts.append(attempt)
    record.keep_text(attempt, "prompt", prompt)
    record.save()
    context.emit(events.Started(attempt=attempt))
    try:
        with _checkout_watched(context, attempt):
            halt = _run(context, runner, attempt, has_notes=reviews_workspace)
            record.save()  # This comes at once, so that after a kill the attempt is not paid for again.
    finally:
        if attempt.status == "running":  # ccr itself failed, as on a full disk.
            attempt.status = "failed"
        warnings = seal(record, workspace, attempt)
        for event in (events.Ended(attempt=attempt), *warnings):
            context.emit(event)
    if halt:
        raise halt
    return attempt


def _run(context: RunContext, runner: Runner, attempt: Attempt, *, has_notes: bool) -> Halt | None:
    """Run the attempt and record how it ended. Returns what must end the run, if anything must."""
    record, began, halt = context.record, time.monotonic(), None
    with record.logging(attempt):
        try:
            runner.run()
        except Halt as error:
            halt = error
        except KeyboardInterrupt:  # It was waiting for a service, or for another run.
            halt = Halt("signal", "It was interrupted.")
        except EXPECTED_ERRORS as error:
            halt = Halt("error", str(error))
    attempt.gave_way = isinstance(halt, ProviderOut)
    attempt.seconds = round(time.monotonic() - began, 3)
    record.keep_text(attempt, "answer", runner.answer)
    if has_notes:
        notes.remove(context.workspace.location, notes.DIFF)
        if findings := notes.read(context.workspace.location, "findings.md"):
            record.keep_text(attempt, "findings", findings)
        if halt and (verdict := notes.read(context.workspace.location, "verdict")):
            record.keep_text(attempt, "verdict", verdict)  # It counts only if its conversation ends well.
    if halt is None:
        attempt.status, record.state.note = "done", None
        return None
    attempt.status = "interrupted" if halt.reason in ("signal", "question") or attempt.gave_way else "failed"
    attempt.verdict, attempt.message = None, str(halt).strip()
    if attempt.gave_way:
        return None
    what = "Set-up" if attempt.kind == "setup" else f"The segment {attempt.name!r}"
    return Halt(halt.reason, f"{what} did not finish. {attempt.message}")


@contextmanager
def _checkout_watched(context: RunContext, attempt: Attempt) -> Iterator[None]:
    """Warn if the user's own files change meanwhile, which code that is not contained can do."""
    if context.state.contained or not context.state.isolated:
        yield
        return
    location = context.workspace.location
    before = fingerprint(location)
    yield
    if changed := changed_since(location, before):
        text = (
            f"Your own checkout changed while the segment ran: {listed(changed)}. If that was not you, look."
        )
        context.emit(events.Warned(text, attempt=attempt))
