"""`ccr show`."""

import shlex

import click

from executor.cli.tab_completion import complete_profile
from executor.cli.terminal.profile_picker import choose_profile, show_warnings
from executor.escaping import one_line
from profiles.catalog import load_catalog
from profiles.masking import masked


@click.command()
@click.argument("name", shell_complete=complete_profile)
@click.option("--reveal", is_flag=True, help="Show the keys too.")
def show(name: str, reveal: bool) -> None:
    """Show a profile as it is written, with its keys masked."""
    catalog = load_catalog()
    profile = choose_profile(catalog, name)
    show_warnings(catalog)
    if not reveal:
        profile = masked(profile)
    lines = [
        f"name:   {profile.name}",
        f"source: {profile.source}",
        f"model:  {profile.model}",
        f"args:   {shlex.join(profile.args)}",
        "env:",
        *(f"  {variable}={value}" for variable, value in sorted(profile.env.items())),
    ]
    for line in lines:
        click.echo(one_line(line.rstrip()))
