"""The relay: PID 1 of the sandbox. It holds no secret, and when its input ends, so does the sandbox.

It runs in its image's Python, so it keeps to Python 3.8 and the standard library.
"""

from __future__ import annotations

import itertools
import os
import re
import signal
import socket
import sys
import threading
from contextlib import suppress

from containers.relay.tunnel import ANSWER, CHUNK, COUNT, DIAL, END, LISTEN, OPEN, STOP, Connection, Tunnel

ADDRESS = "127.0.0.2"
"""Not 127.0.0.1, which programs must ask the proxy for: `allow_hosts` may name a server on the host."""

MAX_CONNECTIONS = 160
_FOR_LOOPBACK = re.compile(
    rb"(?:CONNECT |([A-Z]+) http://)(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])"
    rb"(?::(\d{1,5}))?(/\S*)?( HTTP/1\.[01])\r\n"
)


class Relay:
    def __init__(self, tunnel: Tunnel) -> None:
        self._tunnel = tunnel
        self._listener: socket.socket | None = None
        self._keys = itertools.count()
        self._slots = threading.Semaphore(MAX_CONNECTIONS)

    def serve(self) -> None:
        for kind, question, number in self._tunnel.receive():
            if kind == LISTEN:
                self._tunnel.send(ANSWER, question, self._listen(question))
            elif kind == COUNT:
                self._tunnel.send(ANSWER, question, sum(map(str.isdigit, os.listdir("/proc"))) - 1)
            elif kind == DIAL:
                self._join(question, number)

    def _join(self, key: int, port: int) -> None:
        """Join a connection from the host to a published port."""
        if server := _dial(["127.0.0.1", "::1"], port):
            threading.Thread(target=Connection(self._tunnel, key, server).run, daemon=True).start()
        else:
            self._tunnel.send(STOP, key)
            self._tunnel.send(END, key)

    def _listen(self, turn: int) -> int:
        """A new port for each segment, so that no queued connection reaches the next one's gateway."""
        if self._listener:
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener = socket.create_server((ADDRESS, 0), backlog=1024)
        threading.Thread(target=self._accept, args=(self._listener, turn), daemon=True).start()
        return int(self._listener.getsockname()[1])

    def _accept(self, listener: socket.socket, turn: int) -> None:
        with listener:
            while self._slots.acquire():
                try:
                    client, _ = listener.accept()
                except OSError:
                    self._slots.release()
                    return
                threading.Thread(target=self._carry, args=(client, turn), daemon=True).start()

    def _carry(self, client: socket.socket, turn: int) -> None:
        try:
            with client, suppress(OSError):
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                start = client.recv(CHUNK, socket.MSG_PEEK)
                if start and not _serve_locally(client, start):
                    key = next(self._keys)
                    connection = Connection(self._tunnel, key, client)
                    self._tunnel.send(OPEN, key, turn)
                    connection.run()
        finally:
            self._slots.release()


def _serve_locally(client: socket.socket, start: bytes) -> bool:
    """Act as the proxy for a server that the segment itself runs. False if there is none at that port."""
    if not (request := _FOR_LOOPBACK.match(start)):
        return False
    method, host, port, path, version = request.groups()
    server = _dial(["::1"] if host == b"[::1]" else ["127.0.0.1", "::1"], int(port or 80))
    if not server:
        return False
    with server, client.makefile("rb", buffering=0) as lines:
        head = list(
            itertools.islice(itertools.takewhile(bytes.strip, iter(lambda: lines.readline(CHUNK), b"")), 200)
        )
        if method:
            server.sendall(b"%s %s%s\r\n%s\r\n" % (method, path or b"/", version, _for_one_request(head[1:])))
        else:
            client.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
        upload = threading.Thread(target=_copy, args=(client, server), daemon=True)
        upload.start()
        _copy(server, client)
        upload.join()
    return True


def _dial(addresses: list[str], port: int) -> socket.socket | None:
    for address in addresses:
        with suppress(OSError, OverflowError):
            return socket.create_connection((address, port))
    return None


def _for_one_request(headers: list[bytes]) -> bytes:
    """A client would send its next request, for whatever host, down the same connection to its proxy."""
    if any(header.lower().startswith(b"upgrade:") for header in headers):
        return b"".join(headers)
    kept = (header for header in headers if not header.lower().startswith((b"connection:", b"proxy-")))
    return b"".join(kept) + b"Connection: close\r\n"


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(CHUNK):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def _write(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


if sys.platform == "linux" and __name__ == "__main__":
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the kernel then reaps the orphans that PID 1 adopts
    threading.stack_size(256 * 1024)
    Relay(Tunnel(sys.stdin.buffer.read, _write)).serve()
    os._exit(0)
