"""`ccr edit`, which opens one of the user's own profiles in their editor."""

import os
import subprocess

import click

from executor.cli.tab_completion import complete_profile
from executor.cli.terminal.profile_picker import editable_profile_file
from executor.cli.terminal.programs import editor
from executor.errors import CcrError, UsageError
from executor.escaping import one_line
from profiles.catalog import load_catalog
from profiles.custom import TEMPLATE, read_file
from profiles.files import write_object
from profiles.profile import Broken


@click.command()
@click.argument("name", shell_complete=complete_profile)
def edit(name: str) -> None:
    """Open the profile NAME in $EDITOR. A new one starts from a template."""
    catalog = load_catalog()
    path = editable_profile_file(
        catalog, name if catalog.is_exact(name) else catalog.overlay.aliases.get(name, name)
    )
    command = editor()
    if not os.path.lexists(path):
        write_object(path, TEMPLATE)
    if status := subprocess.call([*command, str(path)]):
        raise CcrError(f"The editor ended with status {status}. Check {path}.")
    if isinstance(saved := read_file(path), Broken):
        raise UsageError(f"{saved.problem} Open it again with `ccr edit {name}`.")
    click.echo(one_line(f"Saved {path}."))
