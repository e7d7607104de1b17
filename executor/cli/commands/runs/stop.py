"""`ccr runs stop`."""

from contextlib import suppress

import click

from executor.cli.commands.runs.arguments import id_argument, open_run


@click.command()
@id_argument
def stop(run: str) -> None:
    """Stop a run as Ctrl-C would. Its work is kept."""
    from executor.cli.following import while_live
    from executor.cli.views.summary import outcome_lines
    from executor.run.record.live_status import STOP_REQUEST

    for _ in while_live(record := open_run(run)):
        with suppress(OSError):  # The folder goes when the run ends.
            (record.temporary / STOP_REQUEST).touch()
    click.echo("\n".join(outcome_lines(record)))
