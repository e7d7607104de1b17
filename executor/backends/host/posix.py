"""Holds a segment's processes on Linux and macOS, by starting them under the keeper."""

import errno
import fcntl
import marshal
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from executor.backends.protocol import Launch
from executor.backends.strict_shell import Strictness, bash_arguments
from executor.programs import find_program

assert sys.platform != "win32"

_KEEPER = str(Path(__file__).with_name("keeper.py"))
_LOCK = "keeper.lock"


def shell(command: str, *, strict: Strictness = False) -> list[str]:
    if strict:  # These rules need bash itself.
        return [find_program("bash") or "/bin/bash", *bash_arguments(command, strict)]
    return [find_program("bash") or "/bin/sh", "-c", command]


class ProcessTree:
    """Making one starts only the keeper, which takes a while, and then waits for `start` or `discard`."""

    def __init__(self, folder: Path) -> None:
        self._lock = open(folder / _LOCK, "ab")  # noqa: SIM115
        self._lifeline, theirs = socket.socketpair()
        with theirs:
            self.popen = subprocess.Popen(
                [sys.executable, "-I", "-S", _KEEPER, str(theirs.fileno()), str(self._lock.fileno())],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd="/",
                env={name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ},
                pass_fds=(theirs.fileno(), self._lock.fileno()),
                start_new_session=True,
            )

    @property
    def can_start(self) -> bool:
        return self.popen.poll() is None

    def start(self, launch: Launch) -> None:
        program = shutil.which(launch.argv[0], path=launch.env.get("PATH", ""))
        if not program:
            raise OSError(errno.ENOENT, "There is no such program")
        if not launch.cwd.is_dir():
            raise OSError(errno.ENOENT, "There is no such folder")
        with self._lock:  # The keeper shares this open file, so it keeps the lock.
            fcntl.flock(self._lock, fcntl.LOCK_SH)
        argv = [os.fsencode(part) for part in launch.argv]
        env = {os.fsencode(name): os.fsencode(value) for name, value in launch.env.items()}
        imports = [folder for folder in sys.path if os.path.isabs(folder)]
        order = (os.fsencode(program), argv, env, os.fsencode(launch.cwd), imports)
        self._lifeline.sendall(marshal.dumps(order))

    def discard(self) -> None:
        """End a keeper that has started nothing."""
        with self._lock, self._lifeline, self.popen:
            self.popen.kill()

    def wait(self) -> int:
        code = self.popen.wait()
        self._lifeline.close()
        return code if code >= 0 else 128 - code

    def kill(self) -> None:
        with suppress(OSError):
            self._lifeline.shutdown(socket.SHUT_WR)


def await_end(folder: Path, seconds: float = 5) -> bool:
    """Wait until a dead run's keeper has ended all its processes. Returns False if `seconds` pass first."""
    deadline = time.monotonic() + seconds
    try:
        with open(folder / _LOCK, "rb") as lock:
            while time.monotonic() < deadline:
                with suppress(BlockingIOError):
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    return True
                time.sleep(0.02)
    except FileNotFoundError:
        return True
    return False
