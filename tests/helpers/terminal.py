"""Runs a program on a pseudo-terminal, as a person at a keyboard would."""

import os
import select
import subprocess
import sys
import time
from contextlib import contextmanager

# Under nohup, or in a shell's background job, the tests inherit ignored signals, which ccr would respect.
_TAKE_TERMINAL = """
import os, signal, sys
for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(number, signal.SIG_DFL)
os.login_tty(0)
os.execvp(sys.argv[1], sys.argv[1:])
"""


def taking_terminal(*argv):
    """Wraps `argv` so that its stdin becomes its controlling terminal. preexec_fn is unsafe with threads."""
    return [sys.executable, "-I", "-S", "-c", _TAKE_TERMINAL, *map(str, argv)]


class Screen:
    def __init__(self, fd, process):
        self.fd, self.process = fd, process
        self.seen = b""
        self._matched = 0

    @property
    def text(self):
        return self.seen.decode(errors="replace")

    def type(self, keys):
        os.write(self.fd, keys.encode())

    def expect(self, text):
        deadline = time.monotonic() + 60
        while (place := self.seen.find(text.encode(), self._matched)) < 0:
            assert self._read(deadline), f"{text!r} never came in {self.text!r}"
        self._matched = place + len(text.encode())

    def finish(self):
        deadline = time.monotonic() + 60
        while self._read(deadline):
            pass
        return self.process.wait(60)

    def _read(self, deadline):
        if not select.select([self.fd], [], [], max(deadline - time.monotonic(), 0))[0]:
            return False
        try:
            chunk = os.read(self.fd, 65536)
        except OSError:  # Linux's way to say that the other end has closed
            return False
        self.seen += chunk
        return bool(chunk)


@contextmanager
def on_screen(user, *argv, env=None):
    import termios

    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (30, 160))
    process = subprocess.Popen(
        taking_terminal(*argv),
        stdin=theirs,
        cwd=user.root,
        env=user.env | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"} | (env or {}),
    )
    os.close(theirs)
    try:
        yield Screen(ours, process)
    finally:
        os.close(ours)
        process.kill()
        process.wait()
