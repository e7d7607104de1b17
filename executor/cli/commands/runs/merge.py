"""`ccr runs merge`."""

import sys

import click

from executor.cli.commands.runs.arguments import id_argument, message_option, open_run, yes_option


@click.command()
@id_argument
@click.option("--squash", is_flag=True, help="Merge it as one commit.")
@message_option
@yes_option
def merge(run: str, squash: bool, message: str | None, yes: bool) -> None:
    """Merge a run's work, even if its reviews refused it."""
    from executor.cli.manual_merge import merge_run

    sys.exit(merge_run(open_run(run), yes=yes, squash=squash, message=message))
