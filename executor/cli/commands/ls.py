"""`ccr ls`."""

import click

from executor.cli.terminal.profile_picker import show_warnings
from executor.cli.terminal.profile_table import table
from profiles.catalog import NO_PROFILES, load_catalog


@click.command()
def ls() -> None:
    """List the profiles: name, source, model and URL. A star marks the one that cc-switch has active."""
    catalog = load_catalog()
    show_warnings(catalog)
    for row in table(catalog.profiles):
        click.echo(row)
    if not catalog.profiles:
        click.echo(NO_PROFILES, err=True)
