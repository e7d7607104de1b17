"""The gateway itself: an event loop on a thread of its own, with methods that any thread can call."""

import asyncio
import hmac
import json
import logging
import secrets
import socket
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from typing import Any, Self

import h11

from containers.errors import SandboxError
from containers.gateway.bodies import BodyReader, parse_json
from containers.gateway.config import GatewayConfig
from containers.gateway.egress import EgressRoute
from containers.gateway.model import ModelRoute
from containers.gateway.network import Network
from containers.gateway.observations import Usage
from containers.gateway.wire import HttpError, Peer

_log = logging.getLogger("ccr.gateway")

MAX_CONNECTIONS = 200
"""Each may have a second socket, and `select` on Windows takes 512."""
_OPEN_FILES = 1024


class Gateway:
    """Serves one segment. Leaving it cuts every connection, and makes its placeholder key useless."""

    def __init__(
        self, config: GatewayConfig, *, network: Network | None = None, placeholder: str = ""
    ) -> None:
        self.placeholder = placeholder or f"ccr-placeholder-{secrets.token_hex(24)}"
        self.guard_path = f"/guard/{secrets.token_hex(16)}"
        self.reaches_host = config.reaches_host
        self._config = config
        self._hook_bodies = BodyReader()
        self._model = ModelRoute(config, self.placeholder, network or Network())
        self._egress = EgressRoute(config, network or Network())
        self._judging = ThreadPoolExecutor(1, "ccr-guard")
        self._lock = threading.Lock()
        self._open = False
        self._listeners: list[socket.socket] = []
        self._connections: dict[asyncio.Task[None], socket.socket] = {}

    @property
    def usage(self) -> Usage:
        return self._model.usage

    @property
    def requests(self) -> int:
        """How many model requests were let through."""
        return self._model.requests

    @property
    def answers(self) -> int:
        """How many of them were answered whole."""
        return self._model.answers

    @property
    def waited(self) -> float:
        """The seconds that were lost to the provider's trouble, the present wait included."""
        return self._model.waiter.waited if self._model.waiter else 0

    @property
    def in_trouble(self) -> bool:
        """Whether the latest request met trouble that a wait may cure."""
        return bool(self._model.waiter and self._model.waiter.in_trouble)

    def __enter__(self) -> Self:
        _allow_open_files()
        self._loop = asyncio.SelectorEventLoop()
        # asyncio would log a peer's rude exit to stderr, which belongs to the run.
        self._loop.set_exception_handler(_log_loop_error)
        self._thread = threading.Thread(target=self._run, name="ccr-gateway", daemon=True)
        self._thread.start()
        self._open = True
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._open = False
            self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()

    def connect(self) -> socket.socket:
        """A socket connected to the gateway, with no listener. Once the gateway is left, it is at its end."""
        ours, theirs = socket.socketpair()
        with self._lock:
            if self._open:
                self._loop.call_soon_threadsafe(self._adopt, ours)
            else:
                ours.close()
        return theirs

    def listen(self, host: str = "127.0.0.1", port: int = 0) -> int:
        try:
            listener = socket.create_server((host, port))
        except OSError as error:
            raise SandboxError(f"The gateway cannot listen on {host}:{port}: {error}") from None
        self.accept_from(listener)
        return int(listener.getsockname()[1])

    def accept_from(self, listener: socket.socket) -> None:
        """Serve a listening socket of any family, and close it at the end."""
        listener.setblocking(False)
        self._listeners.append(listener)
        self._loop.call_soon_threadsafe(self._loop.add_reader, listener, self._accept, listener)

    def _run(self) -> None:
        with closing(self._loop):
            self._loop.run_forever()
            for listener in self._listeners:
                self._loop.remove_reader(listener)
                listener.close()
            self._loop.run_until_complete(self._cut())

    async def _cut(self) -> None:
        while tasks := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks, timeout=0.1)
        self._model.close()
        self._judging.shutdown(wait=False, cancel_futures=True)
        await asyncio.sleep(0)  # a transport closes its socket in the loop's next turn

    def _accept(self, listener: socket.socket) -> None:
        with suppress(OSError):
            connection, _ = listener.accept()
            self._adopt(connection)

    def _adopt(self, connection: socket.socket) -> None:
        if len(self._connections) >= MAX_CONNECTIONS:
            _log.debug("Dropped a connection: %d are already open.", MAX_CONNECTIONS)
            connection.close()
            return
        task = self._loop.create_task(self._converse(connection))
        self._connections[task] = connection
        task.add_done_callback(lambda done: self._connections.pop(done).close())

    async def _converse(self, connection: socket.socket) -> None:
        if connection.family in (socket.AF_INET, socket.AF_INET6):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client = Peer(h11.SERVER, *await asyncio.open_connection(sock=connection))
        client.writer.transport.set_write_buffer_limits(0)  # so that closing drops nothing that was sent
        with closing(client), _broken_connection_logged():
            try:
                while isinstance(request := await client.receive(), h11.Request):
                    await self._answer(client, request)
                    if not client.start_next_cycle():
                        break
            except h11.RemoteProtocolError as error:
                _log.debug("Refused a request that is not valid HTTP.")
                await client.refuse(HttpError(error.error_status_hint, "The request is not valid HTTP."))

    async def _answer(self, client: Peer, request: h11.Request) -> None:
        try:
            await self._route(client, request)
        except HttpError as error:
            # The target is not logged, since the guard's path is a secret and a URL can hold one.
            _log.debug("Answered a %s with %d: %s", request.method.decode(), error.status, error)
            if client.http.our_state is not h11.SEND_RESPONSE:
                return  # half an answer has gone out, and only a cut connection shows that it failed
            withheld = client.http.they_are_waiting_for_100_continue
            await client.refuse(error, with_body=request.method != b"HEAD")
            # Closing on an unread body resets the connection, and the answer would be lost with it.
            while client.http.their_state is h11.SEND_BODY and not withheld:
                await client.receive()

    async def _route(self, client: Peer, request: h11.Request) -> None:
        path = request.target.partition(b"?")[0]
        if request.method == b"CONNECT" or not path.startswith(b"/"):
            await self._egress.serve(client, request)
        elif request.method == b"POST" and self._model.match(request):
            await self._model.serve(client, request)
        elif request.method == b"POST" and hmac.compare_digest(path, self.guard_path.encode()):
            await self._guard(client)
        else:
            raise HttpError(404, "There is no such route.")

    async def _guard(self, client: Peer) -> None:
        if not (judge := self._config.judge):
            raise HttpError(404, "This segment has no guard.")
        async with self._hook_bodies.read(client) as body:
            call = parse_json(body)
            try:
                answer = await self._loop.run_in_executor(self._judging, judge, call)
                decision = "" if answer is None else json.dumps(answer)
            except Exception as error:
                _log.debug("The guard failed.", exc_info=True)
                raise HttpError(500, f"The guard failed with {type(error).__name__}.") from None
        await client.answer(200, [(b"content-type", b"application/json")], decision.encode())


@contextmanager
def _broken_connection_logged() -> Iterator[None]:
    try:
        yield
    except (OSError, h11.ProtocolError) as error:
        # Only the type is logged, since h11's text quotes what was sent.
        _log.debug("A connection broke off with %s.", type(error).__name__)


def _log_loop_error(_loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    _log.debug("%s", context["message"], exc_info=context.get("exception"))


def _allow_open_files() -> None:
    """macOS starts a program with room for 256, and each connection from a container takes three."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < _OPEN_FILES:
            wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
