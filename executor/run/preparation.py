"""What comes before the first segment: set-up, and the clean checks on the starting commit."""

from executor.run import segment_order
from executor.run.attempt import run_check_on
from executor.run.context import RunContext
from executor.run.record.state import RunState
from executor.run.segment.output import Tail
from executor.run.stop import Halt

_CANNOT_START = (126, 127)


def baselines_due(state: RunState) -> list[int]:
    chain = state.chain
    if not chain.baseline or segment_order.finished(state):
        return []
    done = {each.index for each in state.attempts if each.kind == "baseline" and each.status == "done"}
    checks = (index for index, each in enumerate(chain.segments) if chain.is_clean(each) and each.recheck)
    return [index for index in checks if index not in done]


def run_baseline(context: RunContext, index: int) -> None:
    """Raises Halt if the check cannot start or finds no test. Any other failure may be the task itself."""
    attempt = run_check_on(context, index, "baseline", context.isolated_workspace.commits.base)
    if attempt.exit_code in _CANNOT_START:
        fault = f"cannot start ({attempt.message})"
    elif attempt.tests_ran == 0:
        fault = "finds no test"
    else:
        return
    attempt.status, attempt.verdict = "failed", None
    where = (
        "its `run`, `setup` or the image"
        if context.state.chain_file
        else "it with --test, --setup or --image"
    )
    output = Tail()
    output.add(context.record.text(attempt, "answer"))
    raise Halt(
        "error",
        f"The review {attempt.name!r} {fault} on the starting commit, so no model was called. "
        f"Correct {where}, and start a new run.\n{output.last_lines()}",
    )
