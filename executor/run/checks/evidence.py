"""What the record shows about each check, and why a person must see the work before it is merged.

It reads the record alone, so it holds after the workspace is gone.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from executor.run.record.state import Attempt, Protection, RunState
from executor.wording import counted, listed


@dataclass(frozen=True)
class CheckEvidence:
    """The attempts that show how one check did."""

    latest: Attempt
    on_work: Attempt | None = None
    """The latest on the work's own tree, without any new commits of the user's."""
    baseline: Attempt | None = None
    original_tests: Attempt | None = None
    without_change: Attempt | None = None


def check_evidence(state: RunState) -> list[CheckEvidence]:
    """Return one for each `run:` review that has a verdict on the work, in the chain's order."""
    tree = state.protection.tree if state.protection else None
    found: dict[int, dict[str, Attempt]] = defaultdict(dict)
    for each in state.attempts:
        if each.status != "done" or not state.segment_of(each).is_check:
            continue
        if each.kind in ("segment", "recheck"):
            found[each.index] |= {"latest": each} | ({"on_work": each} if each.tree == tree else {})
        elif each.kind == "baseline" or each.about == tree:
            found[each.index][each.kind.replace("-", "_")] = each
    return [CheckEvidence(**attempts) for _, attempts in sorted(found.items()) if "latest" in attempts]


def reasons_to_hold(state: RunState) -> list[str]:
    """Return why a person must decide on the work: it may pass only because it changed its checks."""
    if not (protection := state.protection) or state.chain.protect == ():
        return []
    reasons = [reason for check in check_evidence(state) for reason in _doubts(state, check, protection)]
    if protection.mixed and not reasons:
        reasons.append(
            f"Tests inside source files changed, so the work cannot be checked with the tests as they were: "
            f"{listed(protection.mixed)}."
        )
    code = list(protection.install_code.items())
    reasons += (f"{listed([path])} changes what set-up runs. {why}" for path, why in code[:5])
    if code[5:]:
        reasons.append(f"So do {listed(path for path, _ in code[5:])}.")
    return reasons


def _doubts(state: RunState, check: CheckEvidence, protection: Protection) -> Iterator[str]:
    passed, before = check.on_work, check.baseline
    if not (passed and passed.clean and passed.verdict == "pass" and state.segment_of(passed).recheck):
        return
    name, after = passed.name, check.original_tests or passed
    if after.verdict != "pass":
        paths = listed(
            change.path for change in protection.changes if change.path not in protection.dependencies
        )
        yield f"{name!r} passes, but fails with these files as they were at the start: {paths}."
    elif not (before and before.tests_ran):
        return
    elif after.tests_ran is None:
        yield f"{name!r} reported {counted(before.tests_ran, 'test')} at the start, and now reports none."
    elif after.tests_ran < before.tests_ran and (more := after.tests_skipped - before.tests_skipped) > 0:
        # A test that failed may have done so before it could reach its own skip.
        if before.verdict == "pass" or protection.dependencies or deleted_files(state):
            yield f"{name!r} now skips {counted(more, 'test')} that ran at the start."
    elif after.tests_ran < before.tests_ran and before.verdict != "pass" and (gone := deleted_files(state)):
        yield (
            f"{name!r} failed with {counted(before.tests_ran, 'test')} at the start, and passes with "
            f"{after.tests_ran} now that these files are deleted: {listed(gone)}."
        )


def deleted_files(state: RunState) -> list[str]:
    """Return the start's unprotected files that segments deleted. Tests may be generated from them."""
    first: dict[str, str] = {}
    last: dict[str, str] = {}
    for change in (c for each in state.attempts if each.status != "rolled-back" for c in each.changes):
        first.setdefault(change.path, change.kind)
        last[change.path] = change.kind
    protected = {change.path for change in state.protection.changes} if state.protection else set()
    return [p for p, kind in last.items() if kind == "deleted" and first[p] != "added" and p not in protected]


def evidence_lines(state: RunState) -> list[str]:
    """Return the evidence in sentences, for a person and for a model that reviews."""
    lines = [line for check in check_evidence(state) for line in _check_lines(check)]
    if lines and state.protection and state.protection.changes:
        changes = (f"{change.path} ({change.kind})" for change in state.protection.changes)
        lines.append(f"Protected files that changed: {listed(changes)}.")
    elif any(check.latest.clean for check in check_evidence(state)) and state.protection:
        lines.append("No file is protected." if state.chain.protect == () else "No protected file changed.")
    return lines


def _check_lines(check: CheckEvidence) -> Iterator[str]:
    latest = check.latest
    where = "in a clean checkout" if latest.clean else "in the agent's workspace"
    skipped = f", {latest.tests_skipped:,} skipped" if latest.tests_skipped else ""
    count = f" ({counted(latest.tests_ran, 'test')}{skipped})" if latest.tests_ran else ""
    commit = f" on {latest.ran_on[:10]}" if latest.ran_on else ""
    line = f"{latest.name!r} {'passed' if latest.verdict == 'pass' else 'failed'}{commit}, {where}{count}."
    yield f"{line} It was {check.baseline.result} at the start." if check.baseline else line
    if check.original_tests:
        yield f"With the protected files as they were at the start, it is {check.original_tests.result}."
    if check.without_change and check.without_change.verdict == "pass":
        yield "Without the rest of the change, the new tests pass all the same."
    elif check.without_change and check.baseline and check.baseline.verdict != "pass":
        yield "Without the rest of the change it is red, as at the start, so the new tests may not be why."
    elif check.without_change:
        yield "Without the rest of the change, the new tests fail."


def evidence_object(state: RunState) -> dict[str, Any]:
    """Return the evidence as `--json` prints it."""
    protection = state.protection or Protection(tree="")
    return {
        "checks": [
            {
                "name": check.latest.name,
                "commit": check.latest.ran_on,
                "clean": check.latest.clean,
                "verdict": check.latest.verdict,
                "tests": check.latest.tests_ran,
                "baseline": check.baseline and check.baseline.verdict,
                "with_original_tests": check.original_tests and check.original_tests.verdict,
                "without_the_change": check.without_change and check.without_change.verdict,
            }
            for check in check_evidence(state)
        ],
        "protected": [{"path": change.path, "kind": change.kind} for change in protection.changes],
        "held": reasons_to_hold(state),
    }
