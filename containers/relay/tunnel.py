"""Many connections over one byte stream. Both ends run this, and neither trusts the other.

Each connection may have only WINDOW bytes under way, so a slow one holds up no other and memory is bounded.
The relay runs this file in its image's Python, so it keeps to Python 3.8 and the standard library.
"""

from __future__ import annotations

import socket
import struct
import threading
from contextlib import suppress

TYPE_CHECKING = False  # importing typing would slow the relay's start
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

HEADER = struct.Struct(">BII")
"""A frame's kind, its connection or question, and a number: for DATA, how many bytes follow."""

DATA, CREDIT, END, STOP, OPEN, LISTEN, COUNT, ANSWER, DIAL = range(1, 10)
CHUNK = 64 * 1024
WINDOW = 256 * 1024


class ProtocolError(Exception):
    """The other end broke the protocol."""


class Tunnel:
    def __init__(self, read: Callable[[int], bytes], write: Callable[[bytes], object]) -> None:
        """`read` returns fewer bytes than asked only at the end of the stream."""
        self._read, self._write = read, write
        self._writing = threading.Lock()
        self.connections: dict[int, Connection] = {}

    def send(self, kind: int, key: int, number: int = 0, data: bytes = b"") -> None:
        with self._writing, suppress(OSError):  # the reading side finds out that the tunnel is gone
            self._write(HEADER.pack(kind, key, number) + data)

    def receive(self) -> Iterator[tuple[int, int, int]]:
        """Serve the connections until the stream ends, and yield every frame that is about something else."""
        while len(header := self._read(HEADER.size)) == HEADER.size:
            kind, key, number = HEADER.unpack(header)
            if kind not in (DATA, CREDIT, END, STOP):
                yield kind, key, number
                continue
            if kind == DATA and number > CHUNK:
                raise ProtocolError("a frame is too long")
            data = self._read(number) if kind == DATA else b""
            if connection := self.connections.get(key):
                connection.take(kind, number, data)

    def cut_all(self) -> None:
        for connection in self.connections.copy().values():
            connection.cut()


class Connection:
    def __init__(self, tunnel: Tunnel, key: int, local: socket.socket) -> None:
        self._tunnel, self._key, self._local = tunnel, key, local
        lock = threading.Lock()
        self._may_send, self._may_deliver = threading.Condition(lock), threading.Condition(lock)
        self._credit = self._room = WINDOW
        self._arrived = bytearray()
        self._sending = self._receiving = True
        tunnel.connections[key] = self

    def run(self) -> None:
        """Carry both directions to their end, and close the socket."""
        try:
            delivery = threading.Thread(target=self._deliver, daemon=True)
            delivery.start()
            self._forward()
            delivery.join()
        finally:
            self._local.close()
            del self._tunnel.connections[self._key]

    def take(self, kind: int, number: int, data: bytes) -> None:
        with self._may_send:
            if kind == DATA:
                self._room -= len(data)
                if self._receiving:
                    self._arrived += data
            elif kind == CREDIT:
                self._credit += number
            elif kind == END:
                self._receiving = False
            else:
                self._sending = False
                self._shut(socket.SHUT_RD)
            if self._room < 0 or self._credit > WINDOW:
                raise ProtocolError("a connection overran its window")
            (self._may_deliver if kind in (DATA, END) else self._may_send).notify()

    def cut(self) -> None:
        with self._may_send:
            self._sending = self._receiving = False
            self._shut(socket.SHUT_RDWR)
            self._may_send.notify()
            self._may_deliver.notify()

    def _forward(self) -> None:
        with suppress(OSError):
            while (size := self._allowance()) and (data := self._local.recv(size)):
                with self._may_send:
                    self._credit -= len(data)
                self._tunnel.send(DATA, self._key, len(data), data)
        self._tunnel.send(END, self._key)

    def _allowance(self) -> int:
        with self._may_send:
            self._may_send.wait_for(lambda: self._credit or not self._sending)
            return min(self._credit, CHUNK) if self._sending else 0

    def _deliver(self) -> None:
        owed = 0
        with suppress(OSError):
            while data := self._arrivals():
                self._local.sendall(data)
                owed += len(data)
                if owed >= CHUNK:
                    with self._may_deliver:
                        self._room += owed
                    self._tunnel.send(CREDIT, self._key, owed)
                    owed = 0
        self._shut(socket.SHUT_WR)
        self._tunnel.send(STOP, self._key)

    def _arrivals(self) -> bytearray:
        with self._may_deliver:
            self._may_deliver.wait_for(lambda: self._arrived or not self._receiving)
            data, self._arrived = self._arrived, bytearray()
            return data

    def _shut(self, how: int) -> None:
        with suppress(OSError):
            self._local.shutdown(how)
