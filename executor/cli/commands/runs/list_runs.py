"""`ccr runs list`."""

import click

from executor.cli import options
from profiles.locations import ccr_home


@click.command("list")
@options.json_option
def list_runs(as_json: bool) -> None:
    """List the runs, newest first."""
    from executor.cli.views.runs import print_runs

    print_runs(ccr_home(), as_json=as_json)
