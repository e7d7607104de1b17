"""`ccr runs diff`."""

import sys

import click

from executor.cli.commands.runs.arguments import id_argument, open_run


@click.command()
@id_argument
def diff(run: str) -> None:
    """Print a run's work as a patch that `git apply` takes."""
    from executor.cli.terminal.pager import page_diff
    from executor.run.kept_work import patch_of

    patch = patch_of(open_run(run))
    if sys.stdout.isatty():
        page_diff(patch, err=False)
    else:
        sys.stdout.buffer.writelines(patch)
