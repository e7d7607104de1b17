"""The host's end of the relay. Whatever comes from the other end may be hostile."""

import itertools
import secrets
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from containers.errors import SandboxError
from containers.relay import inside, tunnel
from containers.relay.tunnel import (
    ANSWER,
    COUNT,
    DIAL,
    END,
    LISTEN,
    OPEN,
    STOP,
    Connection,
    ProtocolError,
    Tunnel,
)

MAX_CONNECTIONS = inside.MAX_CONNECTIONS + 40
"""More than the relay's own limit, since this end may still be closing some that it has let go."""

BOOT = """
import os, sys
tunnel = sys.modules["containers.relay.tunnel"] = type(sys)("tunnel")
exec(os.environ["TUNNEL"], vars(tunnel))
exec(os.environ["RELAY"])
"""
_PATIENCE = 30


def sources() -> dict[str, str]:
    """The variables from which BOOT runs the relay. A mount would need the engine to see ccr's files."""
    modules = {"TUNNEL": tunnel, "RELAY": inside}
    return {name: Path(str(module.__file__)).read_text("utf-8") for name, module in modules.items()}


class RelayLink:
    def __init__(self, channel: Tunnel, hang_up: Callable[[], None]) -> None:
        """`hang_up` ends the stream under `channel`, and with it the relay and the sandbox."""
        self._tunnel, self._hang_up = channel, hang_up
        self._questions = itertools.count(1)
        self._asked: int | None = None
        self._answer = 0
        self._asking, self._answered = threading.Lock(), threading.Event()
        self._switching = threading.Lock()
        self._turn: tuple[int, Callable[[], socket.socket]] | None = None
        self.failure: str | None = None
        threading.Thread(target=self._serve, daemon=True).start()

    @contextmanager
    def route_to(self, connect: Callable[[], socket.socket]) -> Iterator[str]:
        """Yields a URL in the sandbox. Each connection to it is joined to a new socket from `connect`."""
        turn = next(self._questions)
        self._turn = (turn, connect)
        try:
            yield f"http://{inside.ADDRESS}:{self._ask(LISTEN, turn)}"
        finally:
            with self._switching:
                self._turn = None
                self._tunnel.cut_all()

    @contextmanager
    def publish(self, host_port: int, port: int) -> Iterator[None]:
        """Join each connection to a port of the host's loopback to `port` in the sandbox."""
        try:
            listener = socket.create_server(("127.0.0.1", host_port))
        except OSError as error:
            advice = f"Choose another, as in --publish 8123:{port}."
            raise SandboxError(
                f"Port {host_port} cannot be opened here: {error.strerror}. {advice}"
            ) from None
        with listener:
            threading.Thread(target=self._accept, args=(listener, port), daemon=True).start()
            try:
                yield
            finally:
                with suppress(OSError):
                    listener.shutdown(socket.SHUT_RDWR)

    def _accept(self, listener: socket.socket, port: int) -> None:
        with suppress(OSError):
            while client := listener.accept()[0]:
                key = 1 << 31 | secrets.randbits(31)  # The relay counts its own keys up from 0.
                with self._switching:
                    if key in self._tunnel.connections or len(self._tunnel.connections) >= MAX_CONNECTIONS:
                        client.close()
                        continue
                    connection = Connection(self._tunnel, key, client)
                self._tunnel.send(DIAL, key, port)
                threading.Thread(target=connection.run, daemon=True).start()

    def wait_until_only_process(self, seconds: float) -> bool:
        """Whether the relay is, or soon becomes, the only process in the sandbox."""
        deadline = time.monotonic() + seconds
        while self._ask(COUNT, next(self._questions)):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.01)
        return True

    def _ask(self, kind: int, question: int) -> int:
        # A relay that has stopped reading would block the question itself.
        alarm = threading.Timer(_PATIENCE, self._fail, ("stopped answering",))
        alarm.daemon = True
        with self._asking:
            self._answered.clear()
            self._asked = question
            if not self.failure:
                alarm.start()
                try:
                    self._tunnel.send(kind, question)
                    self._answered.wait()
                finally:
                    alarm.cancel()
            if self.failure:
                raise SandboxError(
                    f"The sandbox's relay {self.failure}, which ended the sandbox. "
                    "Check that the Docker engine is running."
                )
            return self._answer

    def _serve(self) -> None:
        try:
            for kind, key, number in self._tunnel.receive():
                if kind == OPEN:
                    self._open(key, number)
                elif kind != ANSWER:
                    raise ProtocolError("a frame is of no known kind")
                elif key == self._asked:
                    self._asked, self._answer = None, number
                    self._answered.set()
        except ProtocolError as error:
            self._fail(f"sent garbage ({error})")
        except (OSError, RuntimeError) as error:
            self._fail(f"could not be served ({error})")
        finally:
            self._fail("was cut off")

    def _open(self, key: int, turn: int) -> None:
        if key in self._tunnel.connections:
            raise ProtocolError("a connection was opened twice")
        with self._switching:
            if self._turn and self._turn[0] == turn and len(self._tunnel.connections) < MAX_CONNECTIONS:
                connection = Connection(self._tunnel, key, self._turn[1]())
                threading.Thread(target=connection.run, daemon=True).start()
                return
        self._tunnel.send(STOP, key)
        self._tunnel.send(END, key)

    def _fail(self, reason: str) -> None:
        self.failure = self.failure or reason
        self._hang_up()
        self._tunnel.cut_all()
        self._answered.set()
