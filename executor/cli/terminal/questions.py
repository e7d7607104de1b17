"""Reads what a person answers, from a terminal or a pipe."""

import sys
from collections.abc import Sequence
from contextlib import suppress

import click

from executor.cli.terminal.output import say
from executor.escaping import one_line


def stdin_is_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def is_interactive() -> bool:
    """Whether a menu or an editor can be shown: it reads stdin, and draws on stderr."""
    return stdin_is_terminal() and sys.stderr is not None and sys.stderr.isatty()


def forget_typing() -> None:
    """Drop keys that were pressed before a question was shown, so that they cannot answer it.

    Piped answers stay.
    """
    if not stdin_is_terminal():
        return
    if sys.platform == "win32":
        import msvcrt

        while msvcrt.kbhit():
            msvcrt.getwch()
    else:
        import termios

        with suppress(termios.error):
            termios.tcflush(sys.stdin, termios.TCIFLUSH)


def ask(question: str) -> str | None:
    """Print `question` and return the line that answers it, or None at the end of input."""
    try:
        click.echo(question, err=True, nl=False)
        if stdin_is_terminal():
            line = sys.stdin.readline()
        else:
            line = sys.stdin.buffer.readline().decode("utf-8-sig", errors="replace") if sys.stdin else ""
        if not (line and stdin_is_terminal()):
            click.echo(err=True)
    except (OSError, ValueError):
        return None
    return line.strip() if line else None


def confirm(question: str) -> bool:
    forget_typing()
    return (ask(f"{question} [y/N] ") or "").lower() in ("y", "yes")


def confirm_after(lines: Sequence[str], question: str) -> bool:
    say("\n".join(map(one_line, lines)))
    return confirm(question)
