"""`ccr unalias`."""

import click

from executor.cli.tab_completion import complete_alias
from executor.errors import UsageError
from executor.escaping import one_line
from profiles.locations import ccr_home
from profiles.overlay import changing_overlay


@click.command()
@click.argument("name", metavar="ALIAS", shell_complete=complete_alias)
def unalias(name: str) -> None:
    """Remove an alias."""
    with changing_overlay(ccr_home()) as overlay:
        if overlay.aliases.pop(name, None) is None:
            raise UsageError(f"There is no alias {name!r}. List them with `ccr alias`.")
    click.echo(one_line(f"Removed the alias {name}."))
