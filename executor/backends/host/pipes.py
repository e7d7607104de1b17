"""A process on the host, seen through its pipes. Threads, because Windows cannot poll a pipe."""

import queue
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Protocol

from executor.backends.protocol import Exit, Stream

CHUNK = 64 * 1024
_LAST_CHUNKS = 256
_LAST_SECONDS = 2.0


class Tree(Protocol):
    """A process with all that it starts."""

    popen: subprocess.Popen[bytes]

    def wait(self) -> int:
        """Wait for the first process, end the others, and return its exit status."""

    def kill(self) -> None: ...


class PipedProcess:
    def __init__(self, tree: Tree, stdin: bytes) -> None:
        self._tree = tree
        self._events: queue.Queue[tuple[Stream, bytes] | None] = queue.Queue(maxsize=16)
        """Output, an empty chunk for each pipe that ends, and None when the process does."""
        self._open_pipes = 2
        self._code = 0
        self._ended = threading.Event()
        self._closed = False
        for job, args in (
            (self._write, (tree.popen.stdin, stdin)),
            (self._read, ("stdout", tree.popen.stdout)),
            (self._read, ("stderr", tree.popen.stderr)),
            (self._watch, ()),
        ):
            threading.Thread(target=job, args=args, daemon=True).start()

    def output(self) -> Iterator[tuple[Stream, bytes]]:
        while event := self._next():
            yield from self._unless_empty(event)
        # A process that got away, as one can on macOS, may hold a pipe open and write for ever.
        patience = _LAST_SECONDS
        for _ in range(_LAST_CHUNKS):
            if not self._open_pipes or patience <= 0:
                return
            began = time.monotonic()
            try:
                event = self._events.get(timeout=patience)
            except queue.Empty:
                return
            patience -= time.monotonic() - began
            if event:
                yield from self._unless_empty(event)

    def wait(self) -> Exit:
        while not self._ended.wait(0.2):
            pass
        return Exit(self._code)

    def kill(self) -> None:
        self._tree.kill()

    def close(self) -> None:
        self._closed = True
        self.kill()
        self.wait()
        with suppress(queue.Empty):
            while True:
                self._events.get_nowait()

    def _next(self) -> tuple[Stream, bytes] | None:
        # On Windows, Ctrl-C does not interrupt a wait that has no timeout.
        while not (self._ended.is_set() and self._events.empty()):
            with suppress(queue.Empty):
                return self._events.get(timeout=0.2)
        return None

    def _unless_empty(self, event: tuple[Stream, bytes]) -> Iterator[tuple[Stream, bytes]]:
        if event[1]:
            yield event
        else:
            self._open_pipes -= 1

    def _write(self, pipe: IO[bytes], data: bytes) -> None:
        with suppress(OSError), pipe:  # a process need not read its input
            rest = memoryview(data)
            while rest:
                rest = rest[pipe.write(rest[:CHUNK]) :]

    def _read(self, stream: Stream, pipe: IO[bytes]) -> None:
        with pipe:
            while not self._closed and (chunk := pipe.read(CHUNK)):
                self._events.put((stream, chunk))
        self._events.put((stream, b""))

    def _watch(self) -> None:
        self._code = self._tree.wait()
        self._ended.set()
        self._events.put(None)
