"""Takes a plan through the loop with a person watching: the plan, the view, the pauses and the summary."""

from collections.abc import Callable

from executor.cli.terminal.output import Verbosity, can_redraw, print_json, say, warning
from executor.cli.terminal.profile_picker import choose_profile
from executor.cli.terminal.signals import on_signals
from executor.cli.views.event_lines import LineView
from executor.cli.views.pause import TerminalApprover
from executor.cli.views.plan import grant_lines, plan_lines
from executor.cli.views.summary import print_summary
from executor.run import summary
from executor.run.loop import start_run
from executor.run.pause import Approver
from executor.run.plan import Plan, plan_run
from executor.run.record.events import Emit
from executor.run.record.state import Outcome, RunState
from executor.run.request import RunRequest
from executor.run.stop import Stop

Loop = Callable[[Plan, Emit, Approver | None, Stop], Outcome]


def plan_and_run(request: RunRequest, verbosity: Verbosity, *, dry_run: bool, as_json: bool) -> int:
    plan = plan_run(request, choose_profile)
    if not dry_run:
        return run_in_foreground(start_run, plan, verbosity, as_json=as_json)
    for line in plan_lines(plan, dry_run=True):
        say(line, err=as_json)
    for text in plan.warnings:
        say(warning(text))
    if as_json:
        print_json(summary.dry_run(plan.state))
    return 0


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
