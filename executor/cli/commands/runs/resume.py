"""`ccr runs resume`."""

import sys

import click

from executor.cli import options
from executor.cli.commands.runs.arguments import id_argument
from profiles.locations import ccr_home


@click.command()
@id_argument
@options.auto_option
@options.keep_option
@click.option("-i", "--input", "text", metavar="TEXT", help="The same input again, if ccr asks for it.")
@options.input_file_option
@options.json_option
@options.quiet_option
@options.verbose_option
def resume(
    run: str,
    auto: bool,
    keep: bool,
    text: str | None,
    input_file: str | None,
    as_json: bool,
    quiet: bool,
    verbose: bool,
) -> None:
    """Go on from a run's first unfinished segment."""
    from executor.cli.foreground import run_in_foreground
    from executor.cli.views.summary import print_summary
    from executor.run import recovery
    from executor.run.kept_work import final_outcome
    from executor.run.loop import continue_run
    from executor.run.plan import plan_resume
    from executor.run.record.lookup import find_run

    verbosity, record = options.verbosity(quiet, verbose), find_run(ccr_home(), run)
    with recovery.hold_stopped_run(record):
        if outcome := final_outcome(record):
            print_summary(record, as_json=as_json)
            sys.exit(outcome.exit_code)
        plan = plan_resume(record, auto=auto, keep=keep, input=options.chosen_input(text, input_file))
        sys.exit(run_in_foreground(continue_run, plan, verbosity, as_json=as_json))
