"""A real terminal: a tmux server of the test's own."""

import os
from contextlib import contextmanager

from tests.helpers.support import CCR, wait_until


class Tmux:
    def __init__(self, user):
        self._user = user

    def __call__(self, *args):
        # The socket is named from its own folder, since a socket's path may have only about 100 bytes.
        return self._user.run("tmux", "-S", "tmux.sock", "-f", os.devnull, *args, check=True).stdout

    @property
    def screen(self):
        return self("capture-pane", "-p", "-J")

    def enter(self, line):
        self("send-keys", "-l", line, ";", "send-keys", "Enter")

    def expect(self, text):
        try:
            wait_until(lambda: text in self.screen, 90)
        except AssertionError:
            raise AssertionError(f"{text!r} never came in:\n{self.screen}") from None


@contextmanager
def in_tmux(user, folder):
    tmux = Tmux(user)
    shell = ["env", f"PATH={os.path.dirname(CCR)}:{user.env['PATH']}", "PS1=host$ ", "bash", "--norc"]
    tmux("new-session", "-d", "-x", "120", "-y", "60", "-c", folder, *shell)
    try:
        tmux.expect("host$")
        yield tmux
    finally:
        tmux("kill-server")
