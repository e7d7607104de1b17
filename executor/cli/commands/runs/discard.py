"""`ccr runs discard`."""

import click

from executor.cli.commands.runs.arguments import id_argument, open_run, yes_option
from profiles.locations import ccr_home


@click.command()
@id_argument
@click.option("--all", "everything", is_flag=True, help="Drop its saved files too, and a batch's patches.")
@yes_option
def discard(run: str, everything: bool, yes: bool) -> None:
    """Drop a run's workspace and branch. Its record stays.

    With a batch's whole id, this drops those of all its runs.
    """
    from executor.batch.record import find_batch, folder_of
    from executor.cli.discarding import discard_batch, discard_one

    if run.isalnum() and (folder_of(ccr_home(), run) / "batch.json").exists():
        discard_batch(find_batch(ccr_home(), run), everything=everything, yes=yes)
    else:
        discard_one(open_run(run), everything=everything, yes=yes)
