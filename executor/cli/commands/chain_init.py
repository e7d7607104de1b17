"""`ccr chain init`."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import click

from executor.chain.templates import TEMPLATES, Findings, render
from executor.errors import UsageError
from executor.escaping import one_line
from profiles.errors import ProfileError
from profiles.locations import ccr_home


@click.command()
@click.argument("template", type=click.Choice(list(TEMPLATES)), default="plan-impl-review")
def init(template: str) -> None:
    """Write a chain file from a template, plan-impl-review by default. It never overwrites."""
    path = Path(f"{template}.chain.yaml")
    profile = _starting_profile()
    found, notes = (Findings(), ()) if template == "audit-untrusted" else _findings()
    text = render(template, profile, found)
    try:
        with path.open("x", encoding="utf-8", newline="\n") as file:
            file.write(text)
    except FileExistsError:
        raise UsageError(f"{path} already exists and was left as it is. Rename it for a new one.") from None
    click.echo(path)
    for note in notes if template == "fix-until-green" or found.test else ():
        click.echo(one_line(note), err=True)
    if profile:
        click.echo(f"Its segments use the profile {one_line(profile)}. Read it, and then:", err=True)
    else:
        click.echo("You have no profile that a chain can use yet. Read the file, and then:", err=True)
        click.echo("  ccr profile add NAME\n  ccr default NAME", err=True)
    click.echo(f"  ccr chain {path} {TEMPLATES[template]}", err=True)


def _findings() -> tuple[Findings, Sequence[str]]:
    """Detect what `ccr run` would in this folder. Returns the notes too."""
    from executor.backends.table import BACKENDS, choose_backend
    from executor.project.detect import detect
    from executor.project.files import ProjectFiles
    from executor.project.recipe import Finding, Target
    from executor.workspace.locate import plan_location
    from executor.workspace.starting_files import starting_files

    def pair(finding: Finding | None) -> tuple[str, str] | None:
        return (finding.value, finding.source) if finding else None

    try:
        location, _ = plan_location(
            os.getcwd(), isolate=True, untrusted=False, chain_name="", run_id="", home=ccr_home()
        )
    except UsageError:  # No run could start here, and the file may be meant for another folder.
        return Findings(), ()
    files, contained = starting_files(location), BACKENDS[choose_backend(None)].traits.contained
    assert files
    recipe = detect(ProjectFiles(*files), location.subdir, Target(contained, windows=sys.platform == "win32"))
    image = recipe.image if contained and not os.environ.get("CCR_IMAGE") else None
    return Findings(
        pair(image), pair(recipe.setup), recipe.inputs, pair(recipe.test), recipe.packages
    ), recipe.notes


def _starting_profile() -> str | None:
    """The first usable profile among the default, the last used, cc-switch's current, and the rest."""
    from profiles.catalog import load_catalog

    catalog = load_catalog()
    others = sorted(catalog.profiles, key=lambda profile: not profile.current)
    for name in (".", "-", *map(catalog.short_name, others)):
        with suppress(ProfileError):
            profile = catalog.resolve(name)
            if profile.has_key or profile.cloud:
                return catalog.short_name(profile)
    return None
