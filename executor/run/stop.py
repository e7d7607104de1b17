"""The two ways a run ends early: it halts itself, or it is asked to stop."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from executor.run.record.state import Reason


class Halt(Exception):
    """Ends a run early, for a reason that becomes its outcome."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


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
