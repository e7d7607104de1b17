"""`ccr chain init`."""

from contextlib import suppress
from pathlib import Path

import click

from executor.chain.templates import TEMPLATES, render
from executor.errors import UsageError
from executor.escaping import one_line
from profiles.errors import ProfileError


@click.command()
@click.argument("template", type=click.Choice(list(TEMPLATES)), default="plan-impl-review")
def init(template: str) -> None:
    """Write a chain file from a template, plan-impl-review by default. It never overwrites."""
    path = Path(f"{template}.chain.yaml")
    profile = _starting_profile()
    text = render(template, profile)
    try:
        with path.open("x", encoding="utf-8", newline="\n") as file:
            file.write(text)
    except FileExistsError:
        raise UsageError(f"{path} already exists and was left as it is. Rename it for a new one.") from None
    click.echo(path)
    if profile:
        click.echo(f"Its segments use the profile {one_line(profile)}. Read it, and then:", err=True)
    else:
        click.echo("You have no profile that a chain can use yet. Read the file, and then:", err=True)
        click.echo("  ccr profile add NAME\n  ccr default NAME", err=True)
    click.echo(f"  ccr chain {path} {TEMPLATES[template]}", err=True)


def _starting_profile() -> str | None:
    """Choose the first profile with a key among the default, the last used, cc-switch's current, and the
    rest.
    """
    from profiles.catalog import load_catalog

    catalog = load_catalog()
    others = sorted(catalog.profiles, key=lambda profile: not profile.current)
    for name in (".", "-", *map(catalog.short_name, others)):
        with suppress(ProfileError):
            profile = catalog.resolve(name)
            if profile.has_key and not profile.cloud:
                return catalog.short_name(profile)
    return None
