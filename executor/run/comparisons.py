"""Runs the clean checks on trees that show whether the work passes only because it changed its tests."""

import hashlib
import json
from dataclasses import dataclass
from typing import cast

from executor.run.attempt import run_check_on
from executor.run.checks.evidence import check_evidence, deleted_files, reasons_to_hold
from executor.run.checks.protection import assess
from executor.run.context import RunContext
from executor.run.merge_rules import rechecked_reviews
from executor.run.record.state import AttemptKind, RunState
from executor.run.stop import Halt
from executor.workspace.isolated_protocol import IsolatedWorkspace
from executor.workspace.protocol import Workspace


def compared_checks(state: RunState) -> list[int]:
    """Return the clean checks that must pass on the work."""
    return [index for index in rechecked_reviews(state) if state.chain.is_clean(state.chain.segments[index])]


def compare(context: RunContext, index: int) -> None:
    """Run the comparisons that the check at `index` still lacks for the last seal."""
    state, workspace = context.state, context.isolated_workspace
    protection, work, commits = assess(state, workspace), str(workspace.head()), workspace.commits
    changed = [change.path for change in protection.changes]
    done = {
        each.kind
        for each in state.attempts
        if (each.index, each.about) == (index, protection.tree) and each.verdict
    }
    wanted: dict[AttemptKind, tuple[str, str, set[str]]] = {}
    if put_back := set(changed).difference(protection.dependencies):
        wanted["original-tests"] = (work, commits.base, put_back)
    if protection.adds_tests:
        wanted["without-change"] = (commits.base, work, set(changed))
    for kind, mix in wanted.items():
        if kind not in done:
            context.stop.check()
            context.prepare_backend()
            run_check_on(context, index, kind, commits.mixed(*mix), about=protection.tree)
    if _needs_baseline(state, index):
        context.stop.check()
        context.prepare_backend()
        run_check_on(context, index, "baseline", commits.base)


def _needs_baseline(state: RunState, index: int) -> bool:
    """Tests can vanish with a deleted file, or be skipped for want of a dependency. Only a count shows it."""
    check = next((each for each in check_evidence(state) if each.latest.index == index), None)
    if not (check and check.on_work and state.protection) or check.baseline or state.chain.protect == ():
        return False
    may_skip = check.on_work.tests_skipped and state.protection.dependencies
    return bool(check.on_work.tests_ran and (may_skip or deleted_files(state)))


@dataclass(frozen=True)
class Hold:
    """Why a person must decide on one tree of the work."""

    tree: str
    reasons: list[str]

    @property
    def id(self) -> str:
        return hashlib.sha256(json.dumps([self.tree, self.reasons]).encode()).hexdigest()

    def as_halt(self) -> Halt:
        lead = "The work may pass only because it changed its own checks, so a person decides."
        return Halt("protected", "\n".join([lead, *self.reasons]))


def known_hold(state: RunState, workspace: Workspace) -> Hold | None:
    """Return the hold on the last seal, as far as the checks so far show one, unless it was accepted."""
    if not compared_checks(state):
        return None
    hold = Hold(assess(state, cast(IsolatedWorkspace, workspace)).tree, reasons_to_hold(state))
    return hold if hold.reasons and hold.id != state.accepted else None
