"""`--notify`: runs the user's command on the host, with the run's JSON summary on stdin."""

import json
import os
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout

from executor.cli.terminal.output import say, warning
from executor.cli.views.log_file import append_to_log
from executor.run.record.private_files import private_folder
from executor.run.record.store import Record
from executor.run.summary import summarize

TIMEOUT = 60


@contextmanager
def _attending(record: Record) -> Iterator[None]:
    """Hold the lock that `is_attended` looks for."""
    path = private_folder(record.home / "locks") / f"attend-{record.state.id}-{os.getpid()}"
    try:
        with FileLock(path, mode=0o600):
            yield
    finally:
        with suppress(OSError):
            path.unlink()


def is_attended(record: Record) -> bool:
    """Whether a ccr is still busy with the run, if only with its --notify command after the run's end."""
    for path in record.home.glob(f"locks/attend-{record.state.id}-*"):
        try:
            with FileLock(path, timeout=0, mode=0o600):
                pass
        except Timeout:
            return True
    return False


@contextmanager
def notifying(record: Record, command: str | None) -> Iterator[None]:
    """Run `command` after the block, which must have released the record so that the command can use it."""
    with _attending(record):
        yield
        if command:
            _notify(record, command, _summary(record))


def notify_meanwhile(record: Record, command: str) -> None:
    """Run `command` in a thread, for a live run that waits for the user."""
    threading.Thread(target=_notify, args=(record, command, _summary(record))).start()


def _summary(record: Record) -> bytes:
    return json.dumps(record.scrub.within(summarize(record))).encode() + b"\n"


def _notify(record: Record, command: str, summary: bytes) -> None:
    try:
        with (
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as empty,
            tempfile.TemporaryFile() as said,
        ):
            done = subprocess.run(
                command, shell=True, input=summary, cwd=empty, stdout=said, stderr=said, timeout=TIMEOUT
            )
            if not done.returncode:
                return
            said.seek(0)
            fault = f"ended with exit status {done.returncode}. {said.read(500).decode(errors='replace')}"
    except subprocess.TimeoutExpired:
        fault = f"was stopped after {TIMEOUT} seconds."
    except OSError as error:
        fault = f"could not start: {error}"
    text = record.scrub(f"The --notify command {fault}".strip())
    say(warning(text))
    append_to_log(record, warning(text))
