"""Runs the `run:` reviews again on the tree that the user will get, and only then moves their branch."""

from contextlib import nullcontext
from itertools import groupby

from executor.run import ending
from executor.run.attempt import run_check_on
from executor.run.comparisons import Hold, compare, compared_checks, known_hold
from executor.run.context import RunContext
from executor.run.handover.commit_message import commit_message
from executor.run.merge_rules import rechecked_reviews, rechecks_due
from executor.run.record import events
from executor.run.record.state import Attempt, Outcome
from executor.run.segment import notes
from executor.run.stop import Halt
from executor.workspace.protocol import MergeCandidate, MovedAgain, Squash, UnsafeMerge

MAX_MOVES = 3


def merge_when_checked(context: RunContext) -> Outcome:
    """Merge approved work. Raises Halt, with the user's files untouched, if a check does not pass."""
    record, workspace, state = context.record, context.workspace, context.state
    ending.save_unsealed(record, workspace)
    state.merging = True
    record.save()
    try:
        with workspace.merge_lock(context.waiting_for("Waiting for another run to finish its merge")):
            commit = workspace.merge(None, _squash(context)) if state.override else _check_and_merge(context)
    except UnsafeMerge as error:
        return ending.not_merged(record, workspace, error)
    except (Halt, KeyboardInterrupt):
        state.withdraw_approval()
        raise
    return ending.merged(record, workspace, commit)


def _squash(context: RunContext) -> Squash | None:
    if context.state.squash or context.state.chain.commit == "squash":
        return Squash(commit_message(context.record), may_sign=not context.plan.auto)
    return None


def _check_and_merge(context: RunContext) -> str | None:
    workspace = context.workspace
    if not rechecked_reviews(context.state):
        context.release_backend_meanwhile()
        return workspace.merge(None, _squash(context))
    if hold := find_hold(context):
        raise hold.as_halt()
    for _ in range(MAX_MOVES):
        try:
            candidate = workspace.merge_candidate()
        except UnsafeMerge:
            recheck(context)  # A refusal to merge tells the user that the work passed, so it must have.
            raise
        if candidate:
            recheck(context, candidate)
            context.stop.check()
        try:
            # With no candidate the user has the work already. If that has changed, nothing matches "".
            return workspace.merge(candidate or MergeCandidate("", ""), _squash(context))
        except MovedAgain:
            context.emit(events.Progress("Your files changed meanwhile, so the merge is built again"))
    raise UnsafeMerge(
        "branch-moved",
        f"{workspace.location.start_branch or 'Your folder'} changed {MAX_MOVES} times while the merge was "
        "being checked. Merge the run once it is quiet.",
    )


def recheck(context: RunContext, candidate: MergeCandidate | None = None) -> None:
    """Run the checks that have not passed on `candidate`, or on the last seal. Raises Halt if one fails."""
    record, workspace = context.record, context.workspace
    if not rechecked_reviews(record.state):
        return
    own_tree = workspace.tree()
    if not (due := rechecks_due(record.state, candidate.tree if candidate else own_tree)):
        return
    context.prepare_backend()
    record.keep_notes(notes.texts(workspace.location))  # Each review starts by clearing the last one's.
    chain, commit = record.state.chain, candidate.commit if candidate else None
    for is_clean, indexes in groupby(due, lambda index: chain.is_clean(chain.segments[index])):
        with nullcontext() if is_clean else workspace.prepared_for_recheck(commit):
            for index in indexes:
                context.stop.check()
                if (attempt := run_check_on(context, index, "recheck", commit)).verdict != "pass":
                    raise Halt(
                        "review", _failure(attempt, is_merge=attempt.tree != own_tree and bool(candidate))
                    )


def find_hold(context: RunContext) -> Hold | None:
    """Return why a person must decide on the last seal, after running whatever it takes to tell."""
    if compared := compared_checks(context.state):
        recheck(context)
    for index in compared:
        compare(context, index)
    return known_hold(context.state, context.workspace)


def _failure(attempt: Attempt, *, is_merge: bool) -> str:
    tree = "the work merged with your own changes" if is_merge else "the work as it is now"
    return (
        f"The review {attempt.name!r} fails on {tree}: {attempt.message}. "
        "If it is meant to check only its own stage of the chain, give it `recheck: false`."
    )
