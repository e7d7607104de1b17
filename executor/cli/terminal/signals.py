"""Handles Ctrl-C and other signals while a run, a pager or an editor has the terminal."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def on_signals(react: Callable[[], None]) -> Iterator[None]:
    """Call `react` on Ctrl-C, SIGTERM or a closed terminal.

    A signal that is ignored, as by nohup, stays so.
    """
    numbers = [
        getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)
    ]
    heeded = [
        number for number in numbers if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN
    ]
    before = {number: signal.signal(number, lambda *_: react()) for number in heeded}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def ctrl_c_left_to_tool() -> Iterator[None]:
    """Ignore Ctrl-C while a pager or an editor runs, where it only cancels a search or a command."""
    before = signal.signal(signal.SIGINT, lambda *_: None)  # SIG_IGN would pass to the tool
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
