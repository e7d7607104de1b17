"""`ccr runs pr`."""

import sys

import click

from executor.cli.commands.runs.arguments import id_argument, message_option, open_run, yes_option


@click.command()
@id_argument
@click.option("--ready", is_flag=True, help="Mark it ready for review. Otherwise it is a draft.")
@click.option("--remote", metavar="NAME", help="Default: the one that git would push to.")
@message_option
@yes_option
def pr(run: str, ready: bool, remote: str | None, message: str | None, yes: bool) -> None:
    """Push a run's work as one commit, and open or update its pull request."""
    from executor.cli.manual_push import push_run

    sys.exit(push_run(open_run(run), remote_name=remote, message=message, ready=ready, yes=yes))
