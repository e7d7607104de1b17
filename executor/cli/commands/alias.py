"""`ccr alias`."""

import click

from executor.cli.command_names import is_command
from executor.cli.tab_completion import complete_profile
from executor.cli.terminal.profile_picker import full_profile_name, warn
from executor.errors import UsageError
from executor.escaping import one_line
from profiles.catalog import load_catalog
from profiles.locations import ccr_home
from profiles.overlay import changing_overlay, read_overlay


@click.command()
@click.argument("name", metavar="[ALIAS", required=False)
@click.argument("target", metavar="PROFILE]", required=False, shell_complete=complete_profile)
def alias(name: str | None, target: str | None) -> None:
    """List the aliases, or make ALIAS another name for PROFILE."""
    if name is None:
        for known, pointed_at in sorted(read_overlay(ccr_home()).aliases.items()):
            click.echo(one_line(f"{known} -> {pointed_at}"))
        return
    if target is None:
        raise UsageError("An alias needs a profile: `ccr alias ALIAS PROFILE`.")
    if name in ("", ".") or name.startswith("-") or not name.isprintable() or is_command(name):
        raise UsageError(
            f"{name!r} cannot be an alias, since `ccr {name}` would not reach it. Choose another."
        )
    catalog = load_catalog()
    target = full_profile_name(catalog, target)
    with changing_overlay(ccr_home()) as overlay:
        overlay.aliases[name] = target
    click.echo(one_line(f"{name} -> {target}"))
    if catalog.is_exact(name):
        warn(f"A profile is named {name!r} too, and wins over the alias.")
