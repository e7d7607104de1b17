"""Loopback servers, a mock company proxy, a supplied resolver and a client, for the gateway's tests."""

import datetime
import http.client
import json
import socket
import ssl
import threading
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from containers.gateway.network import Network
from tests.helpers.support import write_files

MESSAGE = {"model": "m", "messages": [{"role": "user", "content": "Hello"}]}


class Server(ThreadingHTTPServer):
    """Records each request and lets `answer(handler)` reply. CONNECT leads to the port `tunnel_to`."""

    def __init__(self, answer=lambda handler: handler.reply(200, b"hello"), certificate=None, tunnel_to=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answer, self.tunnel_to, self.requests = answer, tunnel_to, []
        self.port = self.server_port
        self.url = f"http://127.0.0.1:{self.port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):
            super().handle()

    def record(self, body=b""):
        seen = {"target": self.path, "headers": self.headers, "body": body, "peer": self.client_address}
        self.server.requests.append(SimpleNamespace(**seen))

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        while self.headers["transfer-encoding"] and (size := int(self.rfile.readline(), 16)):
            body += self.rfile.read(size + 2)[:-2]
        if self.headers["transfer-encoding"]:
            self.rfile.readline()
        self.record(body)
        self.server.answer(self)

    do_POST = do_PATCH = do_GET

    def do_CONNECT(self):
        self.record()
        if not self.server.tunnel_to:
            self.reply(407, b"")
            return
        self.close_connection = True
        with socket.create_connection(("127.0.0.1", self.server.tunnel_to)) as far:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            threading.Thread(target=copy, args=(far, self.connection), daemon=True).start()
            copy(self.connection, far)

    def reply(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {"content-length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def start_stream(self):
        self.wfile.write(
            b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"
        )

    def chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def log_message(self, *_):
        pass


def copy(source, sink):
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)


class FakeNetwork(Network):
    """Resolves from a table. Whatever is dialled, the connection goes to a loopback port of the test's."""

    def __init__(self, names, port=None):
        self.names, self.port = names, port
        self.resolved, self.dialled = [], []

    async def resolve(self, host, port):
        self.resolved.append(host)
        if host == "127.0.0.1":
            return [host]
        if host not in self.names:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return self.names[host]

    async def dial(self, address, port):
        self.dialled.append((address, port))
        if address == "127.0.0.1" and not self.port:
            return await super().dial(address, port)
        if not self.port or address.endswith(".99"):
            raise ConnectionRefusedError
        return await super().dial("127.0.0.1", self.port)


def client(gateway):
    connection = http.client.HTTPConnection("gateway.test")
    connection.auto_open = False
    connection.sock = gateway.connect()
    connection.sock.settimeout(30)
    return connection


def send(gateway, method, target, body=None, headers=None):
    with closing(client(gateway)) as connection:
        connection.request(method, target, body, headers or {})
        response = connection.getresponse()
        text = response.read().decode()
        return SimpleNamespace(status=response.status, headers=response.headers, text=text)


def ask(gateway, body=MESSAGE, headers=None, path="/v1/messages"):
    raw = body if isinstance(body, bytes) else json.dumps(body).encode()
    return send(gateway, "POST", path, raw, {"x-api-key": gateway.placeholder, **(headers or {})})


def exchange(gateway, raw):
    """Send bytes, and return all that comes back until the gateway closes."""
    with gateway.connect() as connection:
        connection.settimeout(30)
        connection.sendall(raw)
        connection.shutdown(socket.SHUT_WR)
        return b"".join(iter(lambda: connection.recv(65536), b""))


def get_through_tunnel(gateway, target):
    inner = "GET /inner HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n"
    with closing(client(gateway)) as connection:
        connection.sock.sendall(f"CONNECT {target} HTTP/1.1\r\nHost: x\r\n\r\n{inner}".encode())
        received = b""
        while not received.endswith((b"hello", b"}\n")) and (data := connection.sock.recv(65536)):
            received += data
        return received.decode()


def write_certificate(path):
    """A private CA that is also the certificate of provider.test and proxy.test, with its key."""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=Test CA"), datetime.timedelta(days=1)
    names = x509.SubjectAlternativeName([x509.DNSName("provider.test"), x509.DNSName("proxy.test")])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    builder = builder.add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
    certificate = builder.add_extension(names, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + private)
    return path


# Python loads this into ccr at its start. Whatever address ccr dials, it gets the test's own server.
SUPPLIED_NETWORK = """
import json, os, socket
names, port = json.loads(os.environ["TEST_NETWORK"])
look_up, connect = socket.getaddrinfo, socket.socket.connect
def resolve(host, *args, **options):
    if host not in names and host != "127.0.0.1":
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
    return look_up(names.get(host, host), *args, **options)
def dial(self, address):
    own = self.family == socket.AF_UNIX or (address[0] == "127.0.0.1" and address[1] > 1023)
    return connect(self, address if own else ("127.0.0.1", port))
socket.getaddrinfo, socket.socket.connect = resolve, dial
"""


def supplied_network(user, names, port):
    """The variables under which ccr resolves names from a table."""
    write_files(user.root, {"site/sitecustomize.py": SUPPLIED_NETWORK})
    return {"PYTHONPATH": str(user.root / "site"), "TEST_NETWORK": json.dumps([names, port])}
