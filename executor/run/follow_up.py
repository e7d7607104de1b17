"""Sends a chain back to the segment that does the work, with what the user says or grants."""

from collections.abc import Iterable

from executor.errors import UsageError
from executor.run import segment_order
from executor.run.record import events
from executor.run.record.state import Attempt, FollowUp, RunState
from executor.run.record.store import Record

_MOST_HOSTS = 5


def working_segment(state: RunState) -> int | None:
    """Return the index of the segment that does the work, or None if only commands and reviews exist."""
    segments, latest = state.chain.segments, segment_order.last_finished(state)
    workers = [at for at, each in enumerate(segments) if each.uses_model and not each.review]
    retries = (segments[at].retry for at, review in latest.items() if review.verdict == "needs-work")
    sent_back = {retry.start for retry in retries if retry}
    changed = {each.index for each in state.attempts if each.changed_files and each.status != "rolled-back"}
    likely = [at for at in workers if segments[at].name in sent_back] or [
        at for at in workers if at in changed
    ]
    return next(iter(likely or workers[-1:]), None)


def denials(record: Record) -> list[tuple[Attempt, str]]:
    """Return the entries of `allow_hosts` that the segments' latest attempts lacked, and still do."""
    state, found = record.state, dict[str, Attempt]()
    latest = {each.index: each for each in state.attempts if each.kind in ("segment", "setup")}
    for index, attempt in sorted(latest.items()):
        if attempt.kind == "setup" and attempt.status == "done":
            continue
        for event in record.events(attempt):
            rule = event.rule if isinstance(event, events.HostTried) else None
            if rule and rule not in state.chain.segment_at(index).allow_hosts and len(found) < _MOST_HOSTS:
                found.setdefault(rule, attempt)
    return [(attempt, host) for host, attempt in found.items()]


def go_back(state: RunState, index: int | None, note: str) -> None:
    """Have the chain go on from `index`, or from an earlier segment that has not finished."""
    if index is None:
        raise UsageError(
            f"The chain of run {state.id} has no agent that does the work. Change the files in "
            f"`ccr runs shell {state.id}`, and then use `ccr runs resume {state.id}`."
        )
    if (upcoming := segment_order.next_index(state)) is not None:
        index = min(index, upcoming)
    has_asked = state.outcome is not None and state.outcome.reason == "question"
    question = state.attempts[-1].message.partition("\n")[2] if has_asked else ""
    follow_up = FollowUp(after=len(state.attempts), index=index, note=note.strip(), question=question)
    state.follow_ups = [*state.follow_ups, follow_up]
    state.withdraw_approval()


def granted_note(hosts: Iterable[str]) -> str:
    return f"The network has been opened further, since these were denied: {', '.join(hosts)}. Try again."
