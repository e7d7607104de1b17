"""Which segment runs next. It is worked out from the attempts alone, so a resumed run needs no cursor."""

from itertools import takewhile

from executor.run.record.state import Attempt, AttemptKind, FollowUp, RunState


def finished(state: RunState) -> list[Attempt]:
    """Return the attempts that moved the chain on: those of segments that were done or skipped."""
    return [each for each in state.attempts if each.kind == "segment" and each.status in ("done", "skipped")]


def last_finished(state: RunState) -> dict[int, Attempt]:
    """Each segment's latest finished attempt, by the segment's index and in the chain's order."""
    return dict(sorted({attempt.index: attempt for attempt in finished(state)}.items()))


def unfinished(state: RunState, before: Attempt | None = None) -> list[Attempt]:
    """Return the failed or interrupted attempts just before `before`, or before the next attempt.

    Their partial work is still in the files.
    """
    broken: list[Attempt] = []
    for attempt in reversed(state.attempts[: before.number - 1 if before else None]):
        if attempt.kind == "setup":
            continue
        if attempt.kind != "segment" or attempt.status not in ("running", "failed", "interrupted"):
            break
        broken.insert(0, attempt)
    return broken


def gave_way_to(state: RunState, attempt: Attempt) -> list[Attempt]:
    """Return the attempts just before `attempt` that were ended for a wait. They share its limits."""
    return list(
        takewhile(
            lambda each: each.gave_way and each.index == attempt.index, reversed(unfinished(state, attempt))
        )
    )


def _since_follow_up(state: RunState) -> list[Attempt]:
    after = state.follow_ups[-1].after if state.follow_ups else 0
    return [attempt for attempt in finished(state) if attempt.number > after]


def pending_follow_up(state: RunState) -> FollowUp | None:
    """Return the last follow-up, if its segment has not finished since."""
    return state.follow_ups[-1] if state.follow_ups and not _since_follow_up(state) else None


def rounds_used_up(state: RunState) -> bool:
    """Whether the latest review asks for one more round than its `retry` allows."""
    done = _since_follow_up(state)
    if not done or done[-1].verdict != "needs-work":
        return False
    retry = state.chain.segments[done[-1].index].retry
    asked = sum(attempt.index == done[-1].index and attempt.verdict == "needs-work" for attempt in done)
    return retry is not None and asked > retry.max


def next_index(state: RunState) -> int | None:
    """Return the index of the segment that runs next, or None if the chain is over."""
    segments, done = state.chain.segments, finished(state)
    if follow_up := pending_follow_up(state):
        return follow_up.index
    if not done:
        return 0
    if rounds_used_up(state):
        return None
    last = done[-1]
    if (retry := segments[last.index].retry) and last.verdict == "needs-work":
        return [segment.name for segment in segments].index(retry.start)
    return last.index + 1 if last.index + 1 < len(segments) else None


def sent_back_by(state: RunState, index: int) -> list[Attempt]:
    """The reviews for which the segment at `index` runs again, by their `retry` or on the user's word."""
    segments = state.chain.segments
    names = [segment.name for segment in segments]
    followed_up = state.follow_ups[-1].after if state.follow_ups else 0
    return [
        review
        for at, review in last_finished(state).items()
        if review.verdict == "needs-work" and index <= at
        if review.number <= followed_up
        or ((retry := segments[at].retry) and names.index(retry.start) <= index)
    ]


def new_attempt(state: RunState, index: int, kind: AttemptKind = "segment") -> Attempt:
    alike = ("segment", "recheck") if kind in ("segment", "recheck") else (kind,)
    return Attempt(
        number=len(state.attempts) + 1,
        index=index,
        name=state.chain.segment_at(index).name,
        attempt=1 + sum(attempt.index == index and attempt.kind in alike for attempt in state.attempts),
        kind=kind,
    )
