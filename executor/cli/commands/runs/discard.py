"""`ccr runs discard`."""

import sys
from contextlib import suppress

import click

from executor.cli.commands.runs.arguments import id_argument, open_run, yes_option
from executor.errors import CcrError
from executor.escaping import one_line


@click.command()
@id_argument
@yes_option
def discard(run: str, yes: bool) -> None:
    """Drop a run's workspace and branch. Its record and saved files stay."""
    from executor.cli.terminal.output import say
    from executor.cli.terminal.questions import confirm
    from executor.cli.views.summary import leftovers_line
    from executor.run import recovery
    from executor.run.clean import discard_run, has_unmerged_work
    from executor.wording import listed

    record = open_run(run)
    with recovery.hold_stopped_run(record, to_discard=True) as workspace:
        state = record.state
        if has_unmerged_work(record, workspace) and not yes:
            say(one_line(f"Run {state.id} has unmerged work in {state.location.root}"))
            with suppress(CcrError):
                say(f"  {listed(change.path for change in workspace.changes())}")
            if not confirm("Drop it for good?"):
                say("Nothing was dropped. --yes skips the question.")
                sys.exit(5)
        discard_run(record, workspace)
    click.echo(f"Run {state.id} is discarded.")
    if state.saved:
        click.echo(one_line(f"Its saved files are still in {record.saved}."))
    if state.leftovers:
        click.echo(leftovers_line(state.leftovers))
