"""Gets from a name to a profile, asking the user where the name is not enough."""

from collections.abc import Sequence
from pathlib import Path

import click

from executor.cli.terminal.questions import is_interactive
from executor.errors import UsageError
from executor.escaping import one_line
from profiles.catalog import AmbiguousName, Catalog
from profiles.custom import file_for
from profiles.profile import Profile


def warn(message: str) -> None:
    click.echo(f"ccr: warning: {one_line(message)}", err=True)


def show_warnings(catalog: Catalog) -> None:
    """Print the catalog's warnings. Call it after resolving a name, since a failure there repeats them."""
    for warning in catalog.warnings:
        warn(warning)


def choose_profile(catalog: Catalog, name: str) -> Profile:
    try:
        return catalog.resolve(name)
    except AmbiguousName as ambiguous:
        if not (ambiguous.matches and is_interactive()):
            raise
        return pick(ambiguous.matches, f"{name!r} matches several profiles.")


def pick(profiles: Sequence[Profile], title: str) -> Profile:
    from executor.cli.terminal.menu import choose
    from executor.cli.terminal.profile_table import table

    names = [one_line(profile.name) for profile in profiles]
    return profiles[choose(title, names, table(profiles))]


def full_profile_name(catalog: Catalog, name: str) -> str:
    """Return the name to store for `name`, which may be an abbreviation that a later profile matches too."""
    profile = choose_profile(catalog, name)
    return name if name == profile.qualified else catalog.short_name(profile)


def editable_profile_file(catalog: Catalog, name: str) -> Path:
    sources = {entry.source for entry in catalog.entries if name in (entry.name, entry.qualified)}
    if sources == {"cc-switch"}:
        raise UsageError(
            f"{name!r} belongs to cc-switch, so change it there. "
            f"For one of your own with that name, say custom:{name.removeprefix('cc-switch:')}."
        )
    if catalog.locations.problem:
        warn(catalog.locations.problem)
    return file_for(catalog.locations.profiles_dir, name)
