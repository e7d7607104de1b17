"""Shows a patch to a person: in colour, paged, and with nothing in it that a terminal would obey."""

import os
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress

import click

from executor.cli.terminal import questions
from executor.cli.terminal.output import say
from executor.cli.terminal.programs import pager
from executor.cli.terminal.signals import ctrl_c_left_to_tool
from executor.escaping import plain
from executor.run.segment.output import texts

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def page_diff(patch: Iterable[bytes], *, err: bool = True) -> None:
    stream = sys.stderr if err else sys.stdout
    command = pager() if stream.isatty() and questions.stdin_is_terminal() else None
    if command is None:
        for text in _readable(patch):
            say(text, err=err)
        return
    env = {"LESS": "FRX", **os.environ}
    with (
        suppress(BrokenPipeError),
        ctrl_c_left_to_tool(),
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=stream, env=env) as paging,
    ):
        assert paging.stdin
        for text in _readable(patch):
            paging.stdin.write(f"{text}\n".encode())


def _readable(patch: Iterable[bytes]) -> Iterator[str]:
    text = None
    for text in texts(patch):
        yield "\n".join(map(_coloured, plain(text).removesuffix("\n").split("\n")))
    if text is None:
        yield "No file changed."


def _coloured(line: str) -> str:
    if os.environ.get("NO_COLOR"):
        return line
    if line.startswith("diff "):
        return click.style(line, bold=True)
    return click.style(line, fg=colour) if (colour := _COLOURS.get(line[:1])) else line
