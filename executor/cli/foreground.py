"""Takes a plan through the loop with a person watching: the plan, the view, the pauses and the summary."""

from collections.abc import Callable

from executor.cli.terminal.output import Verbosity, can_redraw, say, warning
from executor.cli.terminal.signals import on_signals
from executor.cli.views.event_lines import LineView
from executor.cli.views.pause import TerminalApprover
from executor.cli.views.plan import grant_lines, plan_lines
from executor.cli.views.summary import print_summary
from executor.run.pause import Approver
from executor.run.plan import Plan
from executor.run.record.events import Emit
from executor.run.record.state import Outcome, RunState
from executor.run.stop import Stop

Loop = Callable[[Plan, Emit, Approver | None, Stop], Outcome]


def run_in_foreground(
    loop: Loop, plan: Plan, verbosity: Verbosity, *, as_json: bool = False, hints: bool = True
) -> int:
    for line in grant_lines(plan) if verbosity == "quiet" else plan_lines(plan):
        say(line)
    for text in plan.warnings:
        say(warning(text))
    stop = Stop()
    with on_signals(stop.request):
        with make_view(plan.state, verbosity) as view:
            outcome = loop(plan, view.show, None if plan.auto else TerminalApprover(view), stop)
        print_summary(plan.record, as_json=as_json, answer=plan.auto, hints=hints)
    return outcome.exit_code


def make_view(state: RunState, verbosity: Verbosity) -> "LineView":
    if verbosity != "quiet" and can_redraw():
        from executor.cli.views.live_table import LiveView  # rich is slow to import

        return LiveView(state, verbosity)
    return LineView(state, verbosity)
