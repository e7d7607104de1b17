"""The two ways a run ends early: it halts itself, or it is asked to stop."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from executor.run.record.state import Reason


class Halt(Exception):
    """Ends a run early, for a reason that becomes its outcome."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class ProviderOut(Halt):
    """Ends only the attempt, so that the run can wait for its provider with nothing running."""

    def __init__(self) -> None:
        super().__init__("limit", "Its provider was out of service.")


class Stop:
    """A request to stop, from a signal handler or another thread.

    It takes effect only where the run is listening, so that no seal or merge is cut in half.
    """

    def __init__(self) -> None:
        self.requested = False
        self._react: Callable[[], None] | None = None

    def request(self) -> None:
        self.requested = True
        if react := self._react:
            react()

    def check(self) -> None:
        if self.requested:
            raise KeyboardInterrupt

    @contextmanager
    def reacting(self, react: Callable[[], None]) -> Iterator[None]:
        self._react = react
        try:
            if self.requested:
                react()
            yield
        finally:
            self._react = None

    def interruptible(self) -> AbstractContextManager[None]:
        """Let a signal break into this thread's wait, as KeyboardInterrupt."""
        waiter = threading.get_ident()
        return self.reacting(lambda: self.check() if threading.get_ident() == waiter else None)

    @contextmanager
    def requested_by_file(self, path: Path) -> Iterator[None]:
        """Let another process ask by making `path`, since Windows has no signal for that."""
        over, waiter = threading.Event(), threading.current_thread()

        def watch() -> None:
            while not over.wait(0.2):
                if path.exists():
                    self.request()
                    if sys.platform != "win32" and waiter is threading.main_thread():
                        signal.pthread_kill(waiter.ident or 0, signal.SIGINT)  # It may be reading an answer.
                    return

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            over.set()
            watcher.join()
