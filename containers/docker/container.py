"""One container, from its start to its end, with its standard streams."""

import json
import socket
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from typing import Literal

from docker import APIClient
from docker.errors import APIError, NotFound
from requests import Response

from containers.docker.engine import TIMEOUT, engine_errors
from containers.docker.sandbox import Config
from containers.errors import SandboxError

_FRAME = struct.Struct(">BxxxI")
_CHUNK = 64 * 1024
_STDOUT = 1
_RARE_KEYS = "ctrl-^,ctrl-@,ctrl-_,ctrl-^"
"""The engine would otherwise hold back Ctrl-P, which begins its own keys for leaving a terminal."""
_GONE, _NOT_RUNNING = 404, 409


class Container:
    """Creating one starts it. The engine removes it when it ends, and `close` closes the connections."""

    def __init__(self, api: APIClient, config: Config, *, has_oom_event: bool = True) -> None:
        """With no event for running out of memory, it is inspected at its end, and only then removed."""
        self._api, self._is_terminal = api, config.get("Tty", False)
        self._is_left_to_us = config["HostConfig"]["AutoRemove"] and not has_oom_event
        config["HostConfig"]["AutoRemove"] &= has_oom_event
        self.first_output = b""
        self.check_end: Callable[[int, bytes], None] = lambda status, first_output: None
        """May raise an error that explains the container's end better than its status does."""
        self._ended = threading.Event()
        self._outcome: tuple[int, bool] | SandboxError | None = None
        with ExitStack() as undo, engine_errors("start a container"):
            created = api.create_container_from_config(config)  # type: ignore[no-untyped-call]
            self.id: str = created["Id"]
            undo.callback(self._remove)
            # All three are asked for first: the container may end, and be removed, at once.
            self._attach()
            undo.callback(self.close)
            status = self._ask("POST", f"containers/{self.id}/wait", {"condition": "next-exit"}, None)
            undo.enter_context(status)
            filters = json.dumps({"container": [self.id], "event": ["oom", "die", "destroy"]})
            events = (
                undo.enter_context(self._ask("GET", "events", {"filters": filters}, 5))
                if has_oom_event
                else None
            )
            api.start(self.id)
            undo.pop_all()
        threading.Thread(target=self._watch, args=(status, events), daemon=True).start()

    def write(self, data: bytes) -> None:
        self._socket.sendall(data)

    def end_input(self) -> None:
        self._socket.shutdown(socket.SHUT_WR)

    def resize(self, rows: int, columns: int) -> None:
        with suppress(OSError):  # It may have ended.
            self._api.resize(self.id, rows, columns)

    def feed(self, data: bytes) -> None:
        """Write the whole input and close it, in the background."""

        def send() -> None:
            with suppress(OSError):  # a process need not read its input
                self.write(data)
                self.end_input()

        threading.Thread(target=send, daemon=True).start()

    def output(self) -> Iterator[tuple[Literal["stdout", "stderr"], bytes]]:
        for stream, chunk in self._chunks():
            self.first_output = self.first_output or chunk[:100]
            yield stream, chunk

    def _chunks(self) -> Iterator[tuple[Literal["stdout", "stderr"], bytes]]:
        with suppress(OSError, ValueError), self._socket.makefile("rb", _CHUNK) as frames:
            while self._is_terminal and (
                chunk := self._socket.recv(_CHUNK)
            ):  # A terminal's output has no frames.
                yield "stdout", chunk
            while len(header := frames.read(_FRAME.size)) == _FRAME.size:
                stream, left = _FRAME.unpack(header)
                while left and (chunk := frames.read(min(left, _CHUNK))):
                    left -= len(chunk)
                    yield "stdout" if stream == _STDOUT else "stderr", chunk

    def wait(self) -> tuple[int, bool]:
        """The exit status, and whether any of its processes ran out of memory."""
        self._ended.wait()
        if isinstance(self._outcome, tuple):
            self.check_end(self._outcome[0], self.first_output)
            return self._outcome
        raise SandboxError(str(self._outcome))

    def kill(self) -> None:
        """Kill the container. Afterwards `output` and `wait` end, even if the engine no longer answers."""
        if self._ended.is_set():
            return
        # The engine does not finish with a container while its output lies unread.
        drop_output = threading.Timer(1, self.hang_up)
        drop_output.start()
        try:
            with engine_errors("stop a container"):
                try:
                    self._api.kill(self.id)
                except APIError as error:
                    if error.status_code not in (_GONE, _NOT_RUNNING) and not self._ended.wait(5):
                        raise
                if not self._ended.wait(TIMEOUT):
                    raise TimeoutError("the container has not ended")
        except SandboxError as error:
            self._end(error)
        finally:
            drop_output.cancel()

    def hang_up(self) -> None:
        """End the container's input, and wake whoever is reading or writing."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.hang_up()
        self._attachment._response.close()
        self._socket.close()
        if self._is_left_to_us and self._ended.is_set():
            self._remove()

    def _attach(self) -> None:
        streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1, "detachKeys": _RARE_KEYS}
        self._attachment = self._api.attach_socket(self.id, params=streams)
        # The SDK hands out a read-only wrapper of the socket.
        self._socket: socket.socket = self._attachment._sock
        self._socket.settimeout(None)

    def _ask(self, method: str, path: str, params: dict[str, str], timeout: float | None) -> Response:
        """Send a request, and return as soon as the engine accepts it.

        The SDK's `wait` returns only at the end.
        """
        url = f"{self._api.base_url}/v{self._api.api_version}/{path}"
        response = self._api.request(method, url, params=params, stream=True, timeout=timeout)
        response.raise_for_status()
        return response

    def _watch(self, status: Response, events: Response | None) -> None:
        try:
            with closing(status), closing(events or status), engine_errors("report a container's end"):
                code = status.json().get("StatusCode")
                if not isinstance(code, int) or code < 0:
                    raise ValueError("it gave no exit status")
                self._end(
                    (code, _ran_out_of_memory(events, failed=code != 0) if events else self._inspect_end())
                )
        except SandboxError as error:
            self._end(error)

    def _inspect_end(self) -> bool:
        """Return whether it ran out of memory."""
        with suppress(NotFound):
            return bool(self._api.inspect_container(self.id)["State"].get("OOMKilled"))
        return False

    def _end(self, outcome: tuple[int, bool] | SandboxError) -> None:
        self._outcome = self._outcome or outcome
        self._ended.set()
        if isinstance(outcome, SandboxError):
            self.hang_up()

    def _remove(self) -> None:
        with suppress(OSError):
            self._api.remove_container(self.id, force=True, v=True)


def _ran_out_of_memory(events: Response, *, failed: bool) -> bool:
    # A container that removes itself cannot be inspected, so only the event tells.
    with suppress(OSError, ValueError):
        for line in events.iter_lines():
            action = json.loads(line).get("Action")
            if action != "die" or not failed:  # an `oom` that ended the container may come after its `die`
                return bool(action == "oom")
    return False
