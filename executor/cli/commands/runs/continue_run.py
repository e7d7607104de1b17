"""`ccr runs continue`."""

import sys
from typing import Any

import click

from executor.cli import options
from executor.cli.commands.runs.arguments import amendment_from, amendment_options, id_argument, open_run
from executor.errors import UsageError


@click.command("continue")
@id_argument
@click.option("-i", "--input", "text", metavar="TEXT", help="What to change, or the answer to its question.")
@options.input_file_option
@options.auto_option
@options.keep_option
@amendment_options
@options.max_wait_option
@options.audience_options
def continue_run(
    audience: options.Audience, run: str, text: str | None, input_file: str | None, **flags: Any
) -> None:
    """Send a run back to the agent that does the work, with a note and any open findings.

    Every later segment then runs again. On a merged run, this starts a new one from your HEAD.
    """
    from dataclasses import replace

    from executor.cli.foreground import go_on_with, plan_and_run
    from executor.run.kept_work import require_not_discarded
    from executor.run.plan import Plan, plan_resume
    from executor.run.request import request_after_merge

    record, amendment = open_run(run), amendment_from(flags)
    note = options.chosen_input(text, input_file) or ""
    if record.state.outcome and record.state.outcome.status == "merged":
        request = replace(request_after_merge(record, note, amendment), **flags)
        sys.exit(plan_and_run(request, audience, dry_run=False))

    def plan() -> Plan:
        require_not_discarded(state := record.state)
        if state.outcome and state.outcome.status == "merged":
            raise UsageError(f"Run {state.id} has just been merged. Try again to start a new run.")
        if not (note.strip() or amendment or (state.outcome and state.outcome.exit_code)):
            raise UsageError(f"Run {state.id} has nothing open. Say with -i what should change.")
        return plan_resume(record, amendment=amendment, note=note, **flags)

    sys.exit(go_on_with(record, plan, audience))
