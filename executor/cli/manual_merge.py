"""`ccr runs merge`, which merges a kept run and can override the merge rules once the user confirms."""

from executor.cli.terminal.output import say
from executor.cli.terminal.questions import confirm
from executor.cli.terminal.signals import on_signals
from executor.cli.views.event_lines import LineView
from executor.cli.views.pause import deletion_lines, hold_lines
from executor.cli.views.summary import outcome_lines
from executor.errors import REFUSALS
from executor.escaping import one_line, plain
from executor.run import ending, recovery, segment_order
from executor.run.checks.outside_deletions import deleted_outside
from executor.run.comparisons import known_hold
from executor.run.context import open_run_context
from executor.run.kept_work import require_work
from executor.run.merge_queue import merge_when_checked
from executor.run.merge_rules import review_objection, sensitive_files
from executor.run.plan import plan_merge
from executor.run.record.state import Outcome
from executor.run.record.store import Record
from executor.run.stop import Halt, Stop
from executor.workspace.kinds.table import workspace_at
from executor.workspace.protocol import Workspace


def merge_run(record: Record, *, yes: bool, squash: bool, message: str | None) -> int:
    """Merge a kept run, asking first where a person must confirm. Returns the exit status."""
    with recovery.hold_stopped_run(record) as workspace:
        if not _confirm_changes(record, workspace, yes):
            say(f"Nothing was merged. Read `ccr runs diff {record.state.id}`; --yes skips this.")
            return 4
        if squash or message:
            record.state.squash, record.state.commit_message = True, message or record.state.commit_message
        outcome = _merge_or_override(record, workspace, yes)
    say("\n".join(outcome_lines(record)), err=bool(outcome.exit_code))
    return outcome.exit_code


def _confirm_changes(record: Record, workspace: Workspace, yes: bool) -> bool:
    """Have the user confirm sensitive and protected files, and deletions. Returns False if they decline.

    It asks again if more turn up, since the user may edit the workspace while a question waits.
    """
    state, seen = record.state, set[str]()
    while True:
        require_work(record, workspace)
        sensitive = [] if yes else sensitive_files(state, workspace.changes())
        deleted = deleted_outside(state, workspace, if_in_doubt=True)
        hold = known_hold(state, workspace)
        asked = {*(f"sensitive {path}" for path in sensitive), *deleted}
        if not hold and seen.issuperset(asked):
            return True
        seen |= asked
        if sensitive:
            say("The work changes sensitive files, which your machine or CI would run unasked:")
            say("\n".join(f"  {one_line(name)}" for name in sensitive))
        for line in (*hold_lines(hold.reasons if hold else ()), *deletion_lines(deleted)):
            say(line)
        if not (yes or confirm("Merge, and delete them?" if deleted else "Merge them?")):
            return False
        if hold:
            state.accepted = hold.id


def _merge_or_override(record: Record, workspace: Workspace, yes: bool) -> Outcome:
    """Merge, overriding an objection that the user already knows of. A new failure is put to them first."""
    state = record.state
    was_refused = state.outcome is not None and state.outcome.reason == "review"
    if (left := segment_order.next_index(state)) is None:
        state.override = review_objection(state, workspace.tree())
    else:
        state.override = f"The segment {state.chain.segments[left].name!r} had not finished."
    try:
        return _merge(record)
    except KeyboardInterrupt:
        halt = Halt("signal", "The merge was interrupted.")
    except REFUSALS as error:
        halt = Halt("review", f"The reviews cannot be run on the merge. {error}")
    except Halt as error:
        halt = error
    if halt.reason == "protected":  # The checks that just ran found this, so the user has not seen it.
        record.state.withdraw_approval()
        if _confirm_changes(record, workspace_at(record.state.location), yes):
            return _merge_or_override(record, workspace, yes)
    elif halt.reason != "signal":
        say(plain(str(halt)))
        if yes or was_refused or confirm("Merge it all the same?"):
            record.state.override = str(halt)
            return _merge(record)
    record.state.withdraw_approval()
    return ending.halted(record, workspace, halt)


def _merge(record: Record) -> Outcome:
    plan, stop = plan_merge(record), Stop()
    view = LineView(plan.state, "normal")
    with on_signals(stop.request), open_run_context(plan, view.show, stop) as context:
        return merge_when_checked(context)
