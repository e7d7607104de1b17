"""Finds the container engine and connects to it. The SDK takes 0.1 s to import, so it loads when used."""

import ipaddress
import logging
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from containers.errors import SandboxError

if TYPE_CHECKING:
    from docker import APIClient
    from requests import PreparedRequest, Response

_log = logging.getLogger("ccr.engine")

TIMEOUT = 60
_GREETING_TIMEOUT = 10
_WITHOUT = "or run with no sandbox: --backend worktree."


def endpoint() -> str:
    """Where the `docker` command would go: DOCKER_HOST, then the current context. Failing those, Podman."""
    if host := os.environ.get("DOCKER_HOST"):
        return host
    from docker.context.api import ContextAPI
    from docker.context.config import get_current_context_name

    name = os.environ.get("DOCKER_CONTEXT") or get_current_context_name()
    try:
        context = ContextAPI.get_context(name)
    except Exception as error:  # the SDK raises a plain Exception for a damaged file
        raise SandboxError(
            f"The Docker context {name!r} cannot be read: {error}. "
            f"Choose another with `docker context use`, {_WITHOUT}"
        ) from error
    # Left to itself, the SDK would turn to the default engine in silence.
    if context is None or not context.Host:
        raise SandboxError(
            f"The current Docker context, {name!r}, does not exist. "
            f"Choose another with `docker context use`, {_WITHOUT}"
        )
    url = str(context.Host).replace("http+unix:", "unix:")
    if name == "default" and not os.access(url.removeprefix("unix://"), os.W_OK):
        others = (f"unix://{path}" for path in other_sockets() if os.access(path, os.W_OK))
        return os.environ.get("CONTAINER_HOST") or next(others, url)
    return url


def other_sockets() -> list[Path]:
    """Where Podman and rootless Docker listen, on Linux and on macOS."""
    if sys.platform == "win32":
        return []
    own = Path(os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}")
    return [
        own / "docker.sock",
        own / "podman/podman.sock",
        Path("/run/podman/podman.sock"),
        *sorted(
            Path(os.environ.get("TMPDIR") or "/tmp", "podman").glob("*-api.sock")
            if sys.platform == "darwin"
            else ()
        ),
        Path.home() / ".local/share/containers/podman/machine/podman.sock",
    ]


def engine_socket() -> Path | None:
    """The engine's socket, if it has one. Does not connect."""
    try:
        scheme, _, path = endpoint().partition("://")
    except SandboxError:
        return None
    return Path("/", path or "var/run/docker.sock") if scheme in ("unix", "http+unix") else None


def require_local(url: str) -> None:
    """Refuse a remote engine before anything is sent to it. It would mount its own files, not the user's."""
    if url.startswith(("unix://", "http+unix://", "npipe://")):
        return
    try:
        parts = urlsplit(url if "://" in url else f"tcp://{url}")
    except ValueError:
        raise SandboxError(f"DOCKER_HOST is not an address. Fix or unset it, {_WITHOUT}") from None
    if parts.scheme not in ("tcp", "http") or not _is_loopback(parts.hostname or ""):
        raise SandboxError(
            f"The Docker engine at {parts.scheme}://{parts.hostname} is remote, so it cannot mount this "
            f"machine's files. Point DOCKER_HOST or `docker context use` at a local socket, {_WITHOUT}"
        )


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def connect(url: str) -> "APIClient":
    require_local(url)
    from docker import APIClient
    from docker.errors import DockerException

    class Client(APIClient):
        # The user's HTTP proxy and .netrc have nothing to do with a local engine.
        trust_env = property(lambda _: False, lambda *_: None)

        def send(self, request: "PreparedRequest", **options: Any) -> "Response":
            # The body is never logged, since a container's environment is in it.
            try:
                response = super().send(request, **options)
            except Exception as error:
                _log.debug("%s %s failed: %s", request.method, request.path_url, explain(error))
                raise
            _log.debug("%s %s: %d", request.method, request.path_url, response.status_code)
            return response

    try:
        api = Client(url, timeout=_GREETING_TIMEOUT)
    except (DockerException, OSError, ValueError) as error:
        cause = _root_cause(error)
        remedy = (
            "Give your user access to it (the `docker` group, or rootless Docker)"
            if isinstance(cause, PermissionError)
            else "Install or start Docker, or Podman's socket (`systemctl --user enable --now podman.socket`)"
        )
        raise SandboxError(
            f"No Docker engine answers at {url}: {explain(error)}. {remedy}, {_WITHOUT}"
        ) from error
    api.timeout = TIMEOUT
    return api


@contextmanager
def engine_errors(doing: str) -> Iterator[None]:
    """Turn the SDK's failures into a message."""
    from docker.errors import APIError, DockerException
    from urllib3.exceptions import HTTPError

    try:
        yield
    except APIError as error:
        raise SandboxError(f"The Docker engine could not {doing}: {explain(error)}") from error
    except (DockerException, HTTPError, OSError, ValueError) as error:
        raise SandboxError(
            f"The Docker engine stopped answering when ccr asked it to {doing}: {explain(error)}. "
            "Check that it is running."
        ) from error


def reported_error(event: Mapping[str, Any]) -> str | None:
    """Return the failure in an event of a pull or a build. Newer engines give only its `errorDetail`."""
    if not (failure := event.get("errorDetail") or event.get("error")):
        return None
    return str((isinstance(failure, dict) and failure.get("message")) or event.get("error") or failure)


def explain(error: BaseException) -> str:
    """The engine's own words or the system's, without the layers that the HTTP libraries wrap them in."""
    cause = _root_cause(error)
    return str(getattr(error, "explanation", None) or getattr(cause, "strerror", None) or cause).rstrip(".")


def _root_cause(error: BaseException) -> BaseException:
    while not getattr(error, "errno", None) and (inner := error.__cause__ or error.__context__):
        error = inner
    return error
