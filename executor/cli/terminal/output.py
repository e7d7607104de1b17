"""Prints lines and JSON. A terminal that was closed never ends a run."""

import json
import os
import sys
from contextlib import suppress
from typing import Literal

import click

from executor.debug_log import is_debugging
from executor.escaping import plain

Verbosity = Literal["quiet", "normal", "verbose"]

json_objects_printed = 0
"""Counted so that a command which fails after it printed its object does not print a second one."""


def say(line: str = "", *, err: bool = True) -> None:
    """Print a line, on stderr by default. On a terminal it is wrapped to fit."""
    with suppress(OSError, ValueError):
        if (sys.stderr if err else sys.stdout).isatty():
            from rich.console import Console

            from executor.cli.terminal.wrapping import print_folded

            print_folded(Console(stderr=err), line)
        else:
            click.echo(line, err=err)


def warning(text: str) -> str:
    return f"{click.style('warning:', fg='yellow', bold=True)} {plain(text)}"


def can_redraw() -> bool:
    return sys.stderr.isatty() and os.environ.get("TERM") != "dumb" and not is_debugging()


def print_json(content: object) -> None:
    global json_objects_printed
    with suppress(OSError, ValueError):
        click.echo(json.dumps(content))
        json_objects_printed += 1
