"""Holds a segment's processes on Windows, in a Job Object that kills them when its handle closes."""

import ctypes
import os
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from ctypes import wintypes
from pathlib import Path

import psutil

from executor.backends.protocol import Launch
from executor.backends.strict_shell import Strictness

assert sys.platform == "win32"

_CREATE_SUSPENDED = 0x4
_KILL_ON_JOB_CLOSE = 0x2000
_SET_QUOTA_AND_TERMINATE = 0x101
_BASIC_ACCOUNTING, _EXTENDED_LIMITS = 1, 9
_KILLED = 137
_SHELL_FLAGS = ["/d", "/s", "/c"]


class _ExtendedLimits(ctypes.Structure):
    _fields_ = (
        ("time_limits", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("working_set", ctypes.c_size_t * 2),
        ("process_limit", wintypes.DWORD),
        ("affinity", ctypes.c_size_t),
        ("classes", wintypes.DWORD * 2),
        ("io_counters", ctypes.c_uint64 * 6),
        ("memory", ctypes.c_size_t * 4),
    )


class _BasicAccounting(ctypes.Structure):
    _fields_ = (
        ("times", ctypes.c_int64 * 4),
        ("page_faults", wintypes.DWORD),
        ("total", wintypes.DWORD),
        ("active", wintypes.DWORD),
        ("terminated", wintypes.DWORD),
    )


_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = wintypes.HANDLE


def _checked(result: int | None) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result


def shell(command: str, *, strict: Strictness = False) -> list[str]:
    """A line that fails always ends the command here, so `strict` changes nothing."""
    cmd = os.path.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32", "cmd.exe")
    # cmd would run the first line and drop the rest in silence.
    return [cmd, *_SHELL_FLAGS, " && ".join(line for line in command.splitlines() if line.strip())]


def _command_line(argv: Sequence[str]) -> str:
    if list(argv[1:-1]) == _SHELL_FLAGS:
        # cmd does not know backslash escapes. With /s it strips the outer quotes and keeps the rest.
        return f'{subprocess.list2cmdline(argv[:-1])} "{argv[-1]}"'
    return subprocess.list2cmdline(argv)


class ProcessTree:
    """A Job Object is made at once, so nothing is prepared before `start`."""

    can_start = True

    def __init__(self, folder: Path) -> None:
        self._lock = threading.Lock()

    def discard(self) -> None:
        """Nothing is held before `start`, or after it has failed."""

    def start(self, launch: Launch) -> None:
        self._job = wintypes.HANDLE(_checked(_kernel.CreateJobObjectW(None, None)))
        try:
            limits = _ExtendedLimits(flags=_KILL_ON_JOB_CLOSE)
            size = ctypes.sizeof(limits)
            _checked(_kernel.SetInformationJobObject(self._job, _EXTENDED_LIMITS, ctypes.byref(limits), size))
            # Suspended, so that it starts nothing before it is in the job.
            self.popen = subprocess.Popen(
                _command_line(launch.argv),
                executable=launch.argv[0],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=launch.cwd,
                env=dict(launch.env),
                creationflags=_CREATE_SUSPENDED
                | subprocess.CREATE_NEW_PROCESS_GROUP
                | subprocess.CREATE_NO_WINDOW,
            )
            self._enlist()
        except BaseException:
            _kernel.CloseHandle(self._job)
            raise

    def wait(self) -> int:
        code = self.popen.wait()
        self.kill()
        # Termination is asynchronous, and a dying process still holds its files.
        deadline = time.monotonic() + 5
        while self._active() and time.monotonic() < deadline:
            time.sleep(0.01)
        with self._lock:
            _kernel.CloseHandle(self._job)
            self._job = wintypes.HANDLE()
        return code

    def kill(self) -> None:
        with self._lock:
            if self._job:
                _kernel.TerminateJobObject(self._job, _KILLED)

    def _enlist(self) -> None:
        try:
            process = wintypes.HANDLE(
                _checked(_kernel.OpenProcess(_SET_QUOTA_AND_TERMINATE, False, self.popen.pid))
            )
            try:
                _checked(_kernel.AssignProcessToJobObject(self._job, process))
            finally:
                _kernel.CloseHandle(process)
            psutil.Process(self.popen.pid).resume()
        except BaseException:
            self.popen.kill()
            raise

    def _active(self) -> int:
        counts = _BasicAccounting()
        size = ctypes.sizeof(counts)
        _kernel.QueryInformationJobObject(self._job, _BASIC_ACCOUNTING, ctypes.byref(counts), size, None)
        return int(counts.active)


def await_end(folder: Path) -> bool:
    """Return True at once. Windows closed the dead ccr's handles, which ended the job's processes."""
    return True
