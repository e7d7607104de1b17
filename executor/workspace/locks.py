"""File locks that a git process inherits, so that they last until it ends even if ccr is killed first."""

import hashlib
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from pathlib import Path

from executor.errors import CcrError
from executor.workspace.protocol import WorkspaceLocation

LOCK_TIMEOUT = 600

held: ContextVar[tuple[int, ...]] = ContextVar("held", default=())
"""The descriptors that a git process must inherit."""

Waiting = Callable[[], None]
"""Is called again and again while a lock is waited for. It ends the wait by raising."""


def lock_between_runs(
    location: WorkspaceLocation, shared: Path, waiting: Waiting | None = None
) -> AbstractContextManager[None]:
    """Lock `shared`, a repository or folder, against the other runs of this CCR_HOME."""
    name = hashlib.sha256(os.fsencode(shared)).hexdigest()[:16]
    return locked(Path(location.store).parents[2] / "locks" / name, waiting)


def _wait(try_lock: Callable[[], bool], path: Path, waiting: Waiting | None) -> None:
    """Call `try_lock` until it succeeds. Without `waiting`, this gives up after LOCK_TIMEOUT seconds."""
    deadline = time.monotonic() + LOCK_TIMEOUT
    while not try_lock():
        if waiting:
            waiting()
        elif time.monotonic() > deadline:
            raise CcrError(
                f"Another ccr, or a git that it started, still holds {path}. Try again once it ends."
            )
        time.sleep(0.02)


if sys.platform == "win32":

    @contextmanager
    def locked(path: Path, waiting: Waiting | None = None) -> Iterator[None]:
        from filelock import FileLock, Timeout

        def try_lock() -> bool:
            try:
                lock.acquire(blocking=False)
            except Timeout:
                return False
            return True

        path.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(path)
        _wait(try_lock, path, waiting)
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def folder_locked(folder: Path, waiting: Waiting) -> Iterator[None]:
        """Windows cannot lock a folder."""
        yield

else:
    import fcntl

    @contextmanager
    def locked(path: Path, waiting: Waiting | None = None) -> Iterator[None]:
        # filelock keeps its descriptor to itself, so no child could inherit it.
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with path.open("ab") as file:
            _wait(lambda: _try_lock(file.fileno()), path, waiting)
            token = held.set((*held.get(), file.fileno()))
            try:
                yield
            finally:
                held.reset(token)
                # Closing alone would leave it with any daemon that git started.
                fcntl.flock(file, fcntl.LOCK_UN)

    @contextmanager
    def folder_locked(folder: Path, waiting: Waiting) -> Iterator[None]:
        """Lock the folder itself, which a run with another CCR_HOME sees too."""

        def try_lock() -> bool:
            try:
                return _try_lock(descriptor)
            except OSError:  # NFS locks only what is open for writing, and a folder never is.
                return True

        descriptor = os.open(folder, os.O_RDONLY)
        try:
            _wait(try_lock, folder, waiting)
            yield
        finally:
            os.close(descriptor)

    def _try_lock(descriptor: int) -> bool:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True
