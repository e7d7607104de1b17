"""Runs a program on a pseudo-terminal, as a person at a keyboard would."""

import os
import select
import subprocess
import sys
import time
from contextlib import contextmanager

# The new session's first terminal becomes its controlling one. preexec_fn is not safe beside threads.
_TAKE_TERMINAL = "import os, sys; os.login_tty(0); os.execvp(sys.argv[1], sys.argv[1:])"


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
        return self.process.wait(10)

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
        [sys.executable, "-I", "-S", "-c", _TAKE_TERMINAL, *map(str, argv)],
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
