"""A script that runs one program, and ends all its descendants when it ends or when ccr does.

Claude Code's shell has a session of its own, so a process group does not hold a segment. On Linux the
keeper adopts every orphan. macOS cannot do that: there it notes its descendants a few times a second.
"""

import marshal
import os
import select
import signal
import sys

assert sys.platform != "win32"

TYPE_CHECKING = False  # importing typing would double the start-up time
if TYPE_CHECKING:
    import psutil

_ADOPTS = sys.platform == "linux"
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


def main(lifeline: int, lock: int) -> int:
    os.set_inheritable(lifeline, False)
    os.set_inheritable(lock, False)
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)
    try:
        with open(lifeline, "rb", closefd=False) as order:
            program, argv, env, cwd, imports = marshal.load(order)
    except EOFError:
        return 1
    sys.path += imports
    signals = _watch_signals()
    child = os.fork() or _become(program, argv, env, cwd)
    os.close(0)
    statuses: dict[int, int] = {}
    seen: set[psutil.Process] = set()
    while child not in statuses:
        ready = select.select([lifeline, signals], [], [], None if _ADOPTS else 0.2)[0]
        if lifeline in ready or (ready and set(os.read(signals, 4096)) != {signal.SIGCHLD}):
            break
        if not _ADOPTS:
            seen = {process for process in seen if process.is_running()} | _descendants()
        _reap(child, statuses)
    _end_all(child, statuses, seen)
    code = os.waitstatus_to_exitcode(statuses.get(child, signal.SIGKILL))
    return code if code >= 0 else 128 - code


def _watch_signals() -> int:
    """A pipe that gets the number of each signal."""
    read, write = os.pipe()
    os.set_blocking(write, False)
    signal.set_wakeup_fd(write, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, lambda *_: None)
    return read


def _prctl(option: int, value: int) -> None:
    if _ADOPTS:
        import ctypes

        ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


def _become(program: bytes, argv: list[bytes], env: dict[bytes, bytes], cwd: bytes) -> int:
    try:
        os.chdir(cwd)
        os.setsid()
        _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and exec would keep that
            signal.signal(number, signal.SIG_DFL)
        os.execve(program, argv, env)
    except (OSError, ValueError) as error:
        os.write(2, f"Cannot start {os.fsdecode(program)!r}: {error}\n".encode())
    finally:
        os._exit(126)


def _reap(child: int, statuses: dict[int, int]) -> bool:
    """Collect the dead, and say whether any child lives."""
    try:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == child:
                statuses.setdefault(child, ended[1])
    except ChildProcessError:
        return False
    return True


def _descendants() -> "set[psutil.Process]":
    import psutil

    return set(psutil.Process().children(recursive=True))


def _end_all(child: int, statuses: dict[int, int], seen: "set[psutil.Process]") -> None:
    if not _ADOPTS:
        seen |= _descendants()
        try:  # noqa: SIM105
            os.killpg(child, signal.SIGKILL)
        except OSError:
            pass
        _kill(seen)
    while _reap(child, statuses) and _kill(_descendants()):
        select.select([], [], [], 0.002)


def _kill(processes: "set[psutil.Process]") -> bool:
    """False if all that is left is beyond the user's rights, as after sudo."""
    import psutil

    refused = 0
    for process in processes:
        try:
            process.kill()
        except psutil.AccessDenied:
            refused += 1
        except psutil.NoSuchProcess:
            pass
    return not refused or refused < len(processes)


if __name__ == "__main__":
    os._exit(main(*map(int, sys.argv[1:])))
