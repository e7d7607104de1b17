"""Reads what a person answers, from a terminal or a pipe."""

import sys
from contextlib import suppress

import click


def on_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def forget_typing() -> None:
    """Drop keys that were pressed before a question was shown, so that they cannot answer it.

    Piped answers stay.
    """
    if not on_terminal():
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
        if on_terminal():
            line = sys.stdin.readline()
        else:
            line = sys.stdin.buffer.readline().decode("utf-8-sig", errors="replace") if sys.stdin else ""
        if not (line and on_terminal()):
            click.echo(err=True)
    except (OSError, ValueError):
        return None
    return line.strip() if line else None


def confirm(question: str) -> bool:
    forget_typing()
    return (ask(f"{question} [y/N] ") or "").lower() in ("y", "yes")
