"""Runs in dev, which has no network: joins a port on its loopback to the gateway's socket."""

import socket
import socketserver
import threading
from contextlib import suppress

from containers.devcontainer.check import refuse_privileges, refuse_writable_mounts
from containers.devcontainer.link import PORT, SOCKET, unix_socket

_GATEWAY_DOWN = (
    b"HTTP/1.1 502 Bad Gateway\r\nconnection: close\r\n\r\n"
    b"The ccr gateway is down. On the host, run `docker compose -f .devcontainer/compose.yaml start`.\n"
)


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 128


class _Forwarder(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        client = self.request
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with unix_socket() as gateway:
            if gateway.connect_ex(SOCKET):
                _explain(client)
                return
            threading.Thread(target=_copy, args=(client, gateway), daemon=True).start()
            _copy(gateway, client)


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(256 * 1024):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def _explain(client: socket.socket) -> None:
    with suppress(OSError):
        client.sendall(_GATEWAY_DOWN)
        client.shutdown(socket.SHUT_WR)
        while client.recv(256 * 1024):  # closing on an unread request would reset the connection
            pass


if __name__ == "__main__":
    refuse_privileges()
    refuse_writable_mounts()
    _Server(("127.0.0.1", PORT), _Forwarder).serve_forever()
