"""`ccr runs resume`."""

import sys
from typing import Any

import click

from executor.cli import options
from executor.cli.commands.runs.arguments import amendment_from, amendment_options, id_argument
from profiles.locations import ccr_home


@click.command()
@id_argument
@options.auto_option
@options.keep_option
@click.option("-i", "--input", "text", metavar="TEXT", help="The same input again, if ccr asks for it.")
@options.input_file_option
@amendment_options
@options.max_wait_option
@options.audience_options
def resume(
    audience: options.Audience, run: str, text: str | None, input_file: str | None, **flags: Any
) -> None:
    """Go on from a run's first unfinished segment."""
    from executor.cli.foreground import go_on_with
    from executor.cli.views.summary import print_summary
    from executor.run.kept_work import final_outcome
    from executor.run.plan import Plan, plan_resume
    from executor.run.record.lookup import find_run

    record, amendment = find_run(ccr_home(), run), amendment_from(flags)

    def plan() -> Plan:
        if outcome := final_outcome(record, amendment):
            print_summary(record, as_json=audience.as_json)
            sys.exit(outcome.exit_code)
        return plan_resume(record, input=options.chosen_input(text, input_file), amendment=amendment, **flags)

    sys.exit(go_on_with(record, plan, audience))
