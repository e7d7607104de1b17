"""`ccr profile add`, which writes one of the user's own profiles."""

import os
import shlex
import sys

import click

from executor.cli.command_names import is_command
from executor.cli.terminal.profile_picker import editable_profile_file, warn
from executor.errors import UsageError
from executor.escaping import one_line
from profiles.catalog import load_catalog
from profiles.connection import ANTHROPIC_URL
from profiles.custom import new_content
from profiles.files import MAX_BYTES, decode, write_object
from profiles.profile import CREDENTIALS, ENDS_IN_V1, ends_in_v1

_QUESTIONS = {
    "URL": "Provider's URL (Enter for Anthropic)",
    "model": "Model (Enter for Claude Code's choice)",
    "key": "Key, or ${VARIABLE} (hidden)",
}


@click.group()
def profile() -> None:
    """Add a profile. See also `ccr ls`, `ccr show` and `ccr edit`."""


@profile.command()
@click.argument("name")
@click.option("--url", help="The provider's base URL, in place of the question.")
@click.option("--model", help="The model, in place of the question.")
@click.option(
    "--variable",
    type=click.Choice(CREDENTIALS),
    help="The variable that is to hold the key. By default it follows from the key and the URL.",
)
def add(name: str, url: str | None, model: str | None, variable: str | None) -> None:
    """Ask for a provider's URL, a model and a key, and save them as the profile NAME.

    With no terminal, stdin holds the answers, one a line, or the key alone. Any answer may be
    ${VARIABLE}, which is read each time the profile is used. For a subscription, give the token
    from `claude setup-token` as the key.
    """
    catalog = load_catalog()
    path = editable_profile_file(catalog, name)
    if os.path.lexists(path):
        raise UsageError(f"{path} already exists. Change it with `ccr edit {name}`.")
    given = {"URL": url, "model": model, "key": None}
    missing = [what for what, answer in given.items() if answer is None]
    asked = _ask(missing) if sys.stdin.isatty() else _read_answers(missing)
    url, model, key = ((answer or asked.get(what, "")).strip() for what, answer in given.items())
    write_object(path, new_content(url, model, key, variable))
    click.echo(one_line(f"Saved {path}, for {url or ANTHROPIC_URL}."))
    if ends_in_v1(url):
        warn(ENDS_IN_V1)
    if path.stem in catalog.overlay.aliases:
        warn(f"An alias is named {path.stem!r} too, and this profile now wins over it.")
    word = shlex.quote(f"custom:{path.stem}" if is_command(path.stem) else path.stem)
    hint = f"Check it with `ccr doctor {word}`, start it with `ccr {word}`, or go on to `ccr run TASK`."
    click.echo(one_line(hint), err=True)


def _ask(missing: list[str]) -> dict[str, str]:
    return {
        what: click.prompt(
            _QUESTIONS[what],
            default=None if what == "key" else "",
            show_default=False,
            hide_input=what == "key",
            err=True,
        )
        for what in missing
    }


def _read_answers(missing: list[str]) -> dict[str, str]:
    lines = decode(sys.stdin.buffer.read(MAX_BYTES + 1), "stdin").rstrip().split("\n")
    if len(lines) == 1 and "://" not in lines[0]:
        return {"key": lines[0]}
    if len(lines) != len(missing):
        raise UsageError(f"stdin must hold one line each for: {', '.join(missing)}. Nothing was saved.")
    return dict(zip(missing, lines, strict=True))
