"""`ccr runs wait`."""

import sys

import click

from executor.cli import options
from executor.cli.commands.runs.arguments import id_argument, open_run


@click.command()
@id_argument
@options.json_option
def wait(run: str, as_json: bool) -> None:
    """Wait until a run ends, and exit with its status."""
    from executor.cli.following import while_live
    from executor.cli.views.summary import print_summary

    for _ in while_live(record := open_run(run)):
        pass
    print_summary(record, as_json=as_json, answer=True)
    sys.exit(record.state.outcome.exit_code if record.state.outcome else 130)
