"""A chain's `services`, such as a database: containers on a relay's loopback, with no host files."""

import threading
import time
from collections.abc import Callable

from docker import APIClient
from docker.errors import APIError

from containers.contents import Service
from containers.docker.container import Container
from containers.docker.engine import engine_errors
from containers.errors import SandboxError

_LOG_TAIL = 2000
_POLL_SECONDS = 0.1


class RunningService:
    def __init__(self, api: APIClient, service: Service, container: Container) -> None:
        self._api, self._service, self._container = api, service, container
        self._deadline = time.monotonic() + service.timeout
        self._log = b""
        self._reader = threading.Thread(target=self._read_log, daemon=True)
        self._reader.start()

    def wait_until_ready(self, waiting: Callable[[], None]) -> None:
        """Run the service's `ready` until it succeeds. `waiting` ends the wait by raising."""
        while self._service.ready and not self._succeeds(self._service.ready, waiting):
            self._pause(waiting)
        self.require_running()

    def require_running(self) -> None:
        if not self._reader.is_alive():
            code, out_of_memory = self._container.wait()
            raise self._failure("ran out of memory" if out_of_memory else f"ended with exit status {code}")

    def close(self) -> None:
        self._container.kill()
        self._container.close()

    def _read_log(self) -> None:
        for _, chunk in self._container.output():
            self._log = (self._log + chunk)[-_LOG_TAIL:]

    def _succeeds(self, command: str, waiting: Callable[[], None]) -> bool:
        with engine_errors(f"ask whether the service {self._service.name} is ready"):
            try:
                probe = self._api.exec_create(self._container.id, ["/bin/sh", "-c", command], False, False)[
                    "Id"
                ]
                self._api.exec_start(probe, detach=True)
                # Podman gives the status 0 while it still runs.
                while (seen := self._api.exec_inspect(probe))["Running"] or seen["ExitCode"] is None:
                    self._pause(waiting)
            except APIError:  # The service has just ended, which the next pause reports.
                return False
        return bool(seen["ExitCode"] == 0)

    def _pause(self, waiting: Callable[[], None]) -> None:
        waiting()
        self._reader.join(_POLL_SECONDS)
        self.require_running()
        if time.monotonic() > self._deadline:
            raise self._failure(f"was not ready within its `timeout` of {self._service.timeout:g}s")

    def _failure(self, what: str) -> SandboxError:
        log = "\n".join(self._log.decode(errors="replace").strip().splitlines()[-10:])
        ending = f"Its log ends:\n{log}" if log else "Its log is empty."
        return SandboxError(
            f"The service {self._service.name} {what}. Check its entry in `services`. {ending}"
        )
