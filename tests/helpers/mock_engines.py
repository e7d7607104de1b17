"""Engines that a test controls: a mock, and a way to the real one that can be cut."""

import json
import socket
import socketserver
import tempfile
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def serving(server):
    with server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def mock_engine(routes):
    """Yields its address. A route is the end of a path, and gives an object, a list of events, or None."""
    routes = {"/version": lambda: {"ApiVersion": "1.41"}, **routes}

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            path = self.path.partition("?")[0]
            answer = next((route() for end, route in routes.items() if path.endswith(end)), None)
            self.send_response(404 if answer is None else 200)
            self.send_header("transfer-encoding", "chunked")
            self.end_headers()
            for event in answer if isinstance(answer, list) and answer else [answer]:
                line = json.dumps({"message": "not found"} if event is None else event).encode()
                self.wfile.write(b"%x\r\n%s\r\n" % (len(line), line))
            self.wfile.write(b"0\r\n\r\n")

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with serving(ThreadingHTTPServer(("127.0.0.1", 0), Handler)) as server:
        yield f"tcp://127.0.0.1:{server.server_port}"


@contextmanager
def mortal_engine(real_socket):
    """Yields an address that leads to the real engine, and a function after which it is dead."""
    ends, dead = [], threading.Event()

    def copy(source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.socket(socket.AF_UNIX) as engine:
                ends.extend((engine, self.request))
                if not dead.is_set():
                    engine.connect(str(real_socket))
                    threading.Thread(target=copy, args=(self.request, engine), daemon=True).start()
                    copy(engine, self.request)

    def die():
        dead.set()
        for end in ends:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    with (
        tempfile.TemporaryDirectory(dir="/tmp") as folder,
        serving(socketserver.ThreadingUnixStreamServer(f"{folder}/engine", Handler)),
    ):
        try:
            yield f"unix://{folder}/engine", die
        finally:
            die()
