"""`ccr version`."""

import click

from executor import __version__


@click.command()
def version() -> None:
    """Show ccr's version."""
    click.echo(f"ccr {__version__}")
