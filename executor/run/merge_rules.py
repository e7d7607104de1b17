"""The rules that decide whether finished work may be merged.

A verdict counts only for the tree of files that the review saw. A check (a `run:` review) runs again on any
other tree, which `merge_queue` does.
"""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from executor.chain.patterns import matcher
from executor.run.record.state import Attempt, RunState
from executor.run.segment_order import finished, last_finished, rounds_used_up
from executor.workspace.protocol import Change, Workspace
from executor.workspace.sensitive import is_allowed


def review_objection(state: RunState, tree: str) -> str | None:
    """Why the reviews refuse the finished work, whose files are `tree`, or None if none does.

    A `run:` review that has not seen `tree` is no objection. It is one of `rechecks_due`.
    """
    segments, done = state.chain.segments, finished(state)
    if rounds_used_up(state) and not (
        done[-1].index == len(segments) - 1 and _gets_a_recheck(state, done[-1])
    ):
        return f"The review {done[-1].name!r} still says needs-work, and its retries are used up."
    latest = {index: attempt for index, attempt in last_finished(state).items() if segments[index].review}
    last_by_model = max((index for index in latest if segments[index].uses_model), default=None)
    for index, review in latest.items():
        decides = index == last_by_model or (segments[index].is_check and not _gets_a_recheck(state, review))
        if decides and review.verdict != "pass":
            return f"{_refusal(review)}."
    for review in done:
        if (
            review.index in latest
            and segments[review.index].uses_model
            and _refusal_still_applies(state, review, tree)
        ):
            return f"{_refusal(review)}, and the work has not changed since."
    if last_by_model is not None and (late := _work_after(state, review := latest[last_by_model])):
        return f"The segment {late.name!r} changed files after the last review, {review.name!r}."
    return None


def _refusal(review: Attempt) -> str:
    if review.status == "skipped":
        return f"The review {review.name!r} was skipped"
    said = "says needs-work" if review.verdict else "gave no verdict"
    return f"The review {review.name!r} {said}" + (f": {review.message}" if review.message else "")


def _refusal_still_applies(state: RunState, review: Attempt, tree: str) -> bool:
    """Whether a model's review did not pass, and no person or segment has changed the work since."""
    if review.status == "skipped" or review.verdict == "pass":
        return False
    return review.tree == tree or not (_edited_after(state, review) or _work_after(state, review))


def _gets_a_recheck(state: RunState, review: Attempt) -> bool:
    """Whether a `run:` review that failed may try again, because a person has edited the work since."""
    return (
        review.status == "done" and review.index in rechecked_reviews(state) and _edited_after(state, review)
    )


def _edited_after(state: RunState, review: Attempt) -> bool:
    return any(attempt.edited_after for attempt in state.attempts[review.number - 1 :])


def _work_after(state: RunState, review: Attempt) -> Attempt | None:
    """Return the first attempt after `review` that changed files and is not itself a review."""
    later = (attempt for attempt in state.attempts[review.number :] if attempt.status != "rolled-back")
    working = (attempt for attempt in later if not state.segment_of(attempt).review)
    return next((attempt for attempt in working if attempt.changed_files), None)


def rechecked_reviews(state: RunState) -> list[int]:
    """The indexes of the `run:` reviews that must pass on the very tree that is merged."""
    segments = state.chain.segments
    return [
        index
        for index, review in last_finished(state).items()
        if segments[index].is_check and segments[index].recheck
        if not _is_precondition(state, review)
    ]


def rechecks_due(state: RunState, tree: str) -> list[int]:
    """Return those of `rechecked_reviews` whose latest verdict on `tree` is not a pass."""
    said = {
        each.index: each.verdict for each in state.attempts if each.status == "done" and each.tree == tree
    }
    return [index for index in rechecked_reviews(state) if said.get(index) != "pass"]


def pending_rechecks(state: RunState, workspace: Workspace) -> list[int]:
    """Return the checks that will run again on the finished work, even if the user's branch has not moved."""
    tree = workspace.tree()
    return [] if review_objection(state, tree) else rechecks_due(state, tree)


def ran_before_any_model(state: RunState, index: int) -> bool:
    """Whether the check at `index` ran before any model did.

    If so, its hosts and paths were granted to the user's own code, and a recheck must not give them to a
    model's.
    """
    review = last_finished(state)[index]
    return not any(attempt.used_model for attempt in state.attempts[: review.number])


def _is_precondition(state: RunState, review: Attempt) -> bool:
    """Whether the check ran on the untouched starting files, and so says nothing about the work."""
    earlier = state.attempts[: review.number - 1]
    changed = any(
        (each.changed_files and each.status != "rolled-back") or each.edited_after for each in earlier
    )
    at_start = review.before in (None, state.location.base)
    return at_start and not changed and ran_before_any_model(state, review.index)


def would_merge(state: RunState, workspace: Workspace) -> bool:
    """Whether only the user's approval, and any rechecks, stand between a finished chain and its merge."""
    stays = not state.isolated or state.keep or review_objection(state, workspace.tree())
    return not stays and bool(workspace.changes())


def mark_sensitive(state: RunState, changes: Iterable[Change]) -> list[Change]:
    """Return `changes` with the sensitive ones first.

    So are the chain file, what its `claude` names, and all that the next run's set-up would give secrets to.
    """
    chain_file, source = Path(state.chain_file), Path(state.location.source)
    spellings = (
        (chain_file.resolve(), chain_file.parent.resolve() / chain_file.name) if state.chain_file else ()
    )
    names = {
        path.relative_to(source).as_posix().casefold() for path in spellings if path.is_relative_to(source)
    }
    names.update(map(str.casefold, state.setup_scripts))
    named = (Path(state.started_in, os.path.expanduser(name)).resolve() for name in state.chain.claude.paths)
    folders = tuple(
        f"{path.relative_to(source).as_posix().casefold()}/" for path in named if source in path.parents
    )
    setup, is_input = state.chain.setup, None
    if setup and setup.secrets:
        is_input = matcher(["*"] if setup.inputs is None else setup.inputs, state.location.subdir)
    changes = (
        replace(change, sensitive=True)
        if change.path.casefold() in names
        or f"{change.path.casefold()}/".startswith(folders)
        or (is_input and is_input(change.path))
        else change
        for change in changes
    )
    return sorted(changes, key=lambda change: not change.sensitive)


def sensitive_files(state: RunState, changes: Iterable[Change]) -> list[str]:
    """The changed files that a person has to see before they are merged."""
    sensitive = (change.path for change in mark_sensitive(state, changes) if change.sensitive)
    return [path for path in sensitive if not is_allowed(path, state.chain.allow_sensitive)]
