"""`ccr runs pr`, which pushes work whether or not it passed, and says which."""

from typing import cast

from executor.cli.terminal.output import say, warning
from executor.cli.terminal.questions import confirm_after
from executor.cli.terminal.signals import on_signals
from executor.cli.views.event_lines import LineView
from executor.errors import REFUSALS
from executor.escaping import plain
from executor.run import recovery, segment_order
from executor.run.context import open_run_context
from executor.run.handover.destination import remote_for
from executor.run.handover.publishing import publish
from executor.run.kept_work import require_work
from executor.run.merge_queue import find_hold, recheck
from executor.run.merge_rules import review_objection
from executor.run.plan import plan_merge
from executor.run.record.state import EXIT_CODES
from executor.run.record.store import Record
from executor.run.stop import Halt, Stop
from executor.workspace.isolated_protocol import IsolatedWorkspace
from executor.workspace.kinds.table import workspace_at


def push_run(record: Record, *, remote_name: str | None, message: str | None, ready: bool, yes: bool) -> int:
    with recovery.hold_stopped_run(record) as workspace:
        remote, outcome = remote_for(record.state, remote_name, attended=True), record.state.outcome
        if outcome and outcome.status == "merged":
            objection = outcome.message if outcome.reason == "overridden" else None
        else:
            require_work(record, workspace)
            objection = _objection(record)
        if objection:
            say(warning(f"The work did not pass, and the pull request will say so. {objection}"))
        record.state.commit_message = message or record.state.commit_message
        checked = cast(IsolatedWorkspace, workspace_at(record.state.location))
        try:
            done = publish(
                record,
                checked,
                remote,
                lambda lines, question: yes or confirm_after(lines, question),
                objection=objection,
                ready=ready,
            )
        except Halt as halt:
            say(plain(str(halt)).partition("\n")[0])
            return EXIT_CODES[halt.reason]
    say(plain(done), err=False)
    return 0


def _objection(record: Record) -> str | None:
    """Return why the work does not pass, or None. It first runs any check that has not seen this tree."""
    state = record.state
    if (left := segment_order.next_index(state)) is not None:
        return f"The segment {state.chain.segments[left].name!r} has not finished."
    if objection := review_objection(state, workspace_at(state.location).tree()):
        return objection
    stop = Stop()
    try:
        plan = plan_merge(record)
        with (
            on_signals(stop.request),
            open_run_context(plan, LineView(plan.state, "normal").show, stop) as context,
        ):
            recheck(context)
            hold = find_hold(context)
    except REFUSALS as error:
        return f"Its checks could not be run. {error}"
    except Halt as halt:
        stop.check()
        return str(halt)
    return str(hold.as_halt()) if hold else None
