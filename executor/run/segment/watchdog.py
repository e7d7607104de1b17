"""Ends a segment's process when its time is up, a limit is reached or the run is stopped."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from queue import Empty, SimpleQueue

from executor.backends.protocol import Process
from executor.run.record.state import Reason
from executor.run.stop import Halt, Stop


class Watchdog:
    def __init__(self, stop: Stop, timeout: float, uncounted: Callable[[], float] = lambda: 0) -> None:
        """`uncounted` gives the seconds by which the deadline has moved so far."""
        self._uncounted = uncounted
        self.lingered = False
        """The process had given its result, and was killed only because it did not exit."""
        self._stop, self._timeout = stop, timeout
        self._deadline = 0.0
        self._finishing = self._over = False
        self._cause: Halt | None = None
        self._news: SimpleQueue[None] = SimpleQueue()  # unlike a lock, safe in a signal handler

    @contextmanager
    def watching(self, process: Process) -> Iterator[None]:
        self._deadline = time.monotonic() + self._timeout
        self._over = self._finishing = self.lingered = False
        thread = threading.Thread(target=self._watch, args=(process,), daemon=True)
        thread.start()
        try:
            with self._stop.reacting(lambda: self.halt("signal", "It was interrupted.")):
                yield
        finally:
            self._over = True
            self._news.put(None)
            thread.join()

    def halt(self, reason: Reason, message: str) -> None:
        self.end_with(Halt(reason, message))

    def end_with(self, cause: Halt) -> None:
        self._cause = self._cause or cause
        self._news.put(None)

    def expect_exit(self, seconds: float) -> None:
        """The process has done its job. If it has not exited in `seconds`, kill it, as no failure."""
        deadline = time.monotonic() + seconds
        if not self._finishing or deadline < self._deadline:
            self._finishing, self._deadline = True, deadline
            self._news.put(None)

    def check(self) -> None:
        if self._cause:
            raise self._cause

    def _seconds_left(self) -> float:
        return self._deadline + (0 if self._finishing else self._uncounted()) - time.monotonic()

    def _watch(self, process: Process) -> None:
        while not (self._over or self._cause or self.lingered):
            try:
                self._news.get(timeout=min(max(self._seconds_left(), 0), threading.TIMEOUT_MAX))
            except Empty:
                if self._finishing:
                    self.lingered = True
                elif self._seconds_left() <= 0:
                    self.halt("limit", f"It ran out of time: its `timeout` is {self._timeout:g}s.")
        if not self._over:
            process.kill()
