"""`ccr default`."""

import click

from executor.cli.tab_completion import complete_profile
from executor.cli.terminal.profile_picker import full_profile_name
from executor.escaping import one_line
from profiles.catalog import load_catalog
from profiles.locations import ccr_home
from profiles.overlay import changing_overlay, read_overlay


@click.command()
@click.argument("name", required=False, shell_complete=complete_profile)
def default(name: str | None) -> None:
    """Show the default profile, or set it. `ccr .` uses it, as does a segment that names none."""
    if name is None:
        if current := read_overlay(ccr_home()).default:
            click.echo(one_line(current))
        else:
            click.echo("No default profile is set. Set one with `ccr default NAME`.", err=True)
        return
    target = full_profile_name(load_catalog(), name)
    with changing_overlay(ccr_home()) as overlay:
        overlay.default = target
    click.echo(one_line(f"The default profile is {target}."))
