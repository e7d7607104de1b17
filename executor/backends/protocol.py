"""What the run loop needs of a backend: a place to run, and a way to start a process there."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from containers.docker.sandbox import Limits
from containers.gateway import Gateway
from containers.mounts import Share

BackendName = Literal["container", "worktree"]
Stream = Literal["stdout", "stderr"]


@dataclass(frozen=True)
class BackendConfig:
    """What a backend is told about its run."""

    run_id: str
    home: Path
    """CCR_HOME."""
    folder: Path
    """The run's temporary folder, `tmp/<run id>` in `home`. It exists, and the caller removes it."""
    cache: Path
    """A folder that lasts across `resume`."""
    claude: str
    """The host's Claude Code binary."""
    limits: Limits = field(default_factory=Limits)


@dataclass(frozen=True)
class SegmentEnvironment:
    """One segment's surroundings, with every path as the segment's processes spell it."""

    gateway_url: str
    claude: str
    home: str
    tmp: str
    config_dir: str
    env: Mapping[str, str]
    """The clean environment: PATH, HOME, temporary folder, locale, caches, proxy. No secret."""
    unseen: tuple[str, ...] = ()
    """Folders that exist only in the sandbox, so that the host cannot resolve links in them."""
    cache: str | None = None
    """The folder that the run's segments share, where the backend has one."""


@dataclass(frozen=True)
class Launch:
    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str]
    """The whole environment. Nothing is inherited."""
    stdin: bytes = b""
    shares: Sequence[Share] = ()
    """What the process may see of the host. Only a container can hold it to that."""


@dataclass(frozen=True)
class Exit:
    code: int
    out_of_memory: bool = False


class Process(Protocol):
    def output(self) -> Iterator[tuple[Stream, bytes]]:
        """Bounded chunks as they come. Ends when the process does, whatever children it left."""

    def wait(self) -> Exit: ...

    def kill(self) -> None:
        """End the process and all that it started. Safe from any thread, and more than once."""


class Backend(Protocol):
    """Made for one run, and closed at its end."""

    @property
    def name(self) -> BackendName: ...

    def prepare(self, progress: Callable[[str], None]) -> None:
        """Check the machine and get ready, before any model is called."""

    def open_environment(self, folder: Path, gateway: Gateway) -> AbstractContextManager[SegmentEnvironment]:
        """Connect one segment to `gateway`. `folder` is new and empty, and the caller removes it."""

    def shell(self, command: str, *, strict: bool = False) -> list[str]:
        """The argv that runs `command` in the platform's shell. If `strict`, any failure in it ends it."""

    def start(self, launch: Launch) -> AbstractContextManager[Process]:
        """Start a process inside the open site. On leaving, it and all that it started are gone."""

    def close(self) -> None: ...
