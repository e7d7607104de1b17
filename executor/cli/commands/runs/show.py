"""`ccr runs show`."""

import click

from executor.cli import options
from executor.cli.commands.runs.arguments import id_argument, open_run


@click.command()
@id_argument
@options.json_option
def show(run: str, as_json: bool) -> None:
    """Show what each segment of a run did."""
    from executor.cli.views.runs import print_run

    print_run(open_run(run), as_json=as_json)
