"""Takes a plan through the loop with a person watching: the plan, the view, the pauses and the summary."""

from collections.abc import Callable

from executor.cli.detached import detach
from executor.cli.notify import notify_meanwhile, notifying
from executor.cli.options import Audience
from executor.cli.terminal.output import Verbosity, can_redraw, print_json, say, warning
from executor.cli.terminal.profile_picker import choose_profile
from executor.cli.terminal.signals import on_signals
from executor.cli.views.event_lines import LineView
from executor.cli.views.log_file import LogView
from executor.cli.views.pause import TerminalApprover
from executor.cli.views.plan import grant_lines, plan_lines
from executor.cli.views.summary import print_summary
from executor.run import recovery, summary
from executor.run.handover.destination import remote_for
from executor.run.loop import continue_run, start_run
from executor.run.pause import Approver
from executor.run.plan import Plan, plan_run
from executor.run.record import events
from executor.run.record.events import Emit
from executor.run.record.state import Outcome, RunState
from executor.run.record.store import Record
from executor.run.request import RunRequest
from executor.run.stop import Stop

_Loop = Callable[[Plan, Emit, Approver | None, Stop], Outcome]


def plan_and_run(request: RunRequest, audience: Audience, *, dry_run: bool) -> int:
    plan = plan_run(request, choose_profile)
    if plan.state.publishes:
        remote_for(plan.state)  # A run that cannot be pushed is refused before any model is paid.
    if dry_run:
        for line in plan_lines(plan, dry_run=True):
            say(line, err=audience.as_json)
        for text in plan.warnings:
            say(warning(text))
        if audience.as_json:
            print_json(summary.dry_run(plan.state))
        return 0
    if audience.detach:
        _show_plan(plan, audience)
        return detach(plan, audience)
    with notifying(plan.record, audience.notify):
        return run_in_foreground(start_run, plan, audience)


def go_on_with(record: Record, make_plan: Callable[[], Plan], audience: Audience) -> int:
    """Go on with a stopped run. `make_plan` is called while the run is held."""
    with notifying(record, None if audience.detach else audience.notify), recovery.hold_stopped_run(record):
        plan = make_plan()
        if not audience.detach:
            return run_in_foreground(continue_run, plan, audience)
        resumed_state = record.state.model_dump()
    _show_plan(plan, audience)
    return detach(plan, audience, resumed_state)


def _show_plan(plan: Plan, audience: Audience) -> None:
    for line in grant_lines(plan) if audience.verbosity == "quiet" else plan_lines(plan):
        say(line)
    for text in plan.warnings:
        say(warning(text))


def run_in_foreground(loop: _Loop, plan: Plan, audience: Audience) -> int:
    _show_plan(plan, audience)
    stop, log = Stop(), LogView(plan)
    with on_signals(stop.request):
        with _make_view(plan.state, audience.verbosity) as view:

            def show(event: events.Event) -> None:
                view.show(event)
                log.show(event)
                if audience.notify and isinstance(event, events.Waiting) and event.reason and not event.until:
                    notify_meanwhile(plan.record, audience.notify)

            outcome = loop(plan, show, None if plan.auto else TerminalApprover(view), stop)
        try:
            print_summary(plan.record, as_json=audience.as_json, answer=plan.auto, hints=audience.hints)
        finally:
            log.end()
    return outcome.exit_code


def _make_view(state: RunState, verbosity: Verbosity) -> LineView:
    if verbosity != "quiet" and can_redraw():
        from executor.cli.views.live_table import LiveView  # rich is slow to import

        return LiveView(state, verbosity)
    return LineView(state, verbosity)
