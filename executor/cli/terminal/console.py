"""Joins ccr's own standard streams to a process in a container."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from executor.backends.protocol import Keyboard, Stream


class StandardStreams:
    @property
    def size(self) -> tuple[int, int] | None:
        if not (sys.stdin.isatty() and sys.stdout.isatty()):
            return None
        columns, rows = os.get_terminal_size()
        return rows or 24, columns or 80

    @contextmanager
    def connected_to(self, keyboard: Keyboard) -> Iterator[None]:
        with ExitStack() as undo:
            if sys.platform != "win32" and self.size:
                import termios
                import tty

                # Keys that are left over, or that the sandbox made the terminal send, must not reach a shell.
                undo.callback(termios.tcsetattr, 0, termios.TCSAFLUSH, termios.tcgetattr(0))
                tty.setraw(0, termios.TCSANOW)
                before = signal.signal(signal.SIGWINCH, lambda *_: keyboard.resize(*self.size or (24, 80)))
                undo.callback(signal.signal, signal.SIGWINCH, before)
            threading.Thread(target=_pass_input, args=(keyboard,), daemon=True).start()
            yield

    def show(self, stream: Stream, data: bytes) -> None:
        target = (sys.stdout if stream == "stdout" else sys.stderr).buffer
        target.write(data)
        target.flush()


def _pass_input(keyboard: Keyboard) -> None:
    with suppress(OSError):
        while data := os.read(0, 1 << 16):
            keyboard.write(data)
        keyboard.end_input()
