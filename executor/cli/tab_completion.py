"""The names of profiles and aliases that Tab offers."""

import os
import re

import click

from executor.cli.command_names import is_command
from profiles.catalog import Catalog, load_catalog

COMPLETION_VARIABLE = "_CCR_COMPLETE"


def complete_profile(ctx: click.Context, param: click.Parameter | None, incomplete: str) -> list[str]:
    catalog = load_catalog()
    hidden = [p.qualified for p in catalog.profiles if is_command(p.name) or catalog.short_name(p) != p.name]
    return _offers(profile_names(catalog) + hidden, incomplete)


def complete_alias(ctx: click.Context, param: click.Parameter | None, incomplete: str) -> list[str]:
    return _offers(list(load_catalog().overlay.aliases), incomplete)


def profile_names(catalog: Catalog) -> list[str]:
    return list(dict.fromkeys([*(profile.name for profile in catalog.profiles), *catalog.overlay.aliases]))


def _offers(names: list[str], incomplete: str) -> list[str]:
    return [_quoted(name) for name in names if name.startswith(incomplete) and name.isprintable()]


def _quoted(name: str) -> str:
    """click's bash and PowerShell scripts insert a word as it comes, and cc-switch's names hold spaces."""
    shell = os.environ.get(COMPLETION_VARIABLE, "")
    if shell.startswith("bash"):
        # The script's `read` takes one level of backslashes away.
        return re.sub(r"[^\w.:+@%/,-]", lambda match: "\\\\\\" + match[0], name)
    if shell.startswith("powershell") and not re.fullmatch(r"[\w.:-]+", name):
        return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", name) + "'"
    return name
