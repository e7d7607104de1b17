"""What the run loop needs of a backend: an environment for a segment, and a way to start a process in it."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

from containers.contents import Contents, ServiceUse
from containers.docker.sandbox import Limits
from containers.mounts import Share
from executor.backends.strict_shell import Strictness

if TYPE_CHECKING:
    from containers.docker.diagnosis import Diagnosis
    from containers.gateway import Gateway

BackendName = Literal["container", "worktree"]
Stream = Literal["stdout", "stderr"]
Progress = Callable[[str], None]


@dataclass(frozen=True)
class BackendTraits:
    """What a backend can do. Code outside this package asks these, and never compares a backend's name."""

    contained: bool
    """Whether its processes are held to their mounts, `allow_hosts` and the container's limits."""
    description: tuple[str, ...]
    """The lines of the plan that say what it enforces, and what it does not."""
    temp_folder: str | None = None
    """The segments' temporary folder, if that is known before a segment starts."""
    home_folder: str | None = None
    """The segments' home folder, if it is not the user's."""
    scratch_folders: tuple[str, ...] = ()
    """The other folders that are a segment's own to write."""


class AgentBinary(Protocol):
    """The agent's program. A backend makes it available to segments, and knows nothing else about it."""

    @property
    def host_variables(self) -> Collection[str]:
        """The variables of the user's environment that the program needs when it runs on the host."""

    def on_host(self) -> str:
        """Return the path of the program on this machine."""

    def for_container(self, architecture: str, progress: Progress) -> Path:
        """Return a Linux build for an architecture as Docker names it, fetching one if need be."""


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
    agent: AgentBinary
    limits: Limits = field(default_factory=Limits)
    contents: Contents = field(default_factory=Contents)


@dataclass(frozen=True)
class SegmentEnvironment:
    """One segment's folders, variables and gateway, with every path as its processes spell it."""

    gateway_url: str
    claude: str
    """The path of the agent's program."""
    home: str
    tmp: str
    config_dir: str
    """A new, empty folder for the agent's own state."""
    env: Mapping[str, str]
    """The variables to start from: PATH, HOME, temporary folder, locale, caches and proxy, and no secret."""
    unseen: tuple[str, ...] = ()
    """Folders that exist only in the sandbox, so that the host cannot resolve links in them."""
    cache: str | None = None
    """The folder that the run's segments share, where the backend has one."""
    scratch: tuple[str, ...] = ()
    """The folders besides `tmp` that are the segment's own to write."""
    libraries: tuple[str, ...] = ()
    """The folders of the image that hold its programs and libraries."""


@dataclass(frozen=True)
class Launch:
    """Everything that is needed to start one process."""

    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str]
    """The whole environment. Nothing is inherited."""
    stdin: bytes = b""
    shares: Sequence[Share] = ()
    """What the process may see of the host. Only a contained backend can hold it to that."""
    cache: Path | None = None
    """A folder to use in place of the run's cache folder."""


@dataclass(frozen=True)
class Exit:
    code: int
    out_of_memory: bool = False


class Process(Protocol):
    def output(self) -> Iterator[tuple[Stream, bytes]]:
        """Yield output in bounded chunks. It ends when the process does, whatever children it left."""

    def wait(self) -> Exit: ...

    def kill(self) -> None:
        """End the process and all that it started. This is safe from any thread, and more than once."""


class Keyboard(Protocol):
    """The input of a process that a person works with."""

    def write(self, data: bytes) -> None: ...

    def end_input(self) -> None: ...

    def resize(self, rows: int, columns: int) -> None: ...


class Console(Protocol):
    """ccr's own standard streams."""

    @property
    def size(self) -> tuple[int, int] | None:
        """Its rows and columns, or None if it is no terminal."""

    def connected_to(self, keyboard: Keyboard) -> AbstractContextManager[None]: ...

    def show(self, stream: Stream, data: bytes) -> None: ...


class Backend(Protocol):
    """Starts the processes of one run, and is closed at the run's end."""

    def __init__(self, config: BackendConfig) -> None: ...

    @property
    def name(self) -> BackendName: ...

    @property
    def image_id(self) -> str | None:
        """What segments run in, once the backend is prepared. None if that is the user's own machine."""

    @staticmethod
    def diagnose() -> Iterator["Diagnosis"]:
        """Yield what `ccr doctor` says of this machine's fitness for the backend. It starts nothing."""

    @staticmethod
    def sweep(run_id: str, home: Path) -> bool:
        """End whatever is left of a dead run. Returns whether its processes are now known to be gone."""

    def prepare(self, progress: Progress) -> None:
        """Check the machine and get ready, before any model is called."""

    def open_environment(
        self,
        folder: Path,
        gateway: "Gateway",
        services: ServiceUse = "shared",
        waiting: Callable[[], None] = lambda: None,
    ) -> AbstractContextManager[SegmentEnvironment]:
        """Connect one segment to `gateway`. `folder` is new and empty, and the caller removes it.

        `waiting` is called while services start, and ends the wait by raising.
        """

    def redirect_checkout(
        self, env: Mapping[str, str], checkout: Path, workspace: Path, folder: Path, *, programs: bool
    ) -> dict[str, str]:
        """Return the variables that lead a process to `workspace` where `env` leads to the user's checkout.

        That covers Python's imports and, with `programs`, PATH. Helper files go into `folder`.
        """

    def prepare_cache(self, folder: Path) -> None:
        """Make `folder` fit to be a cache folder, in the open environment. `start` does so for its own."""

    def shell(self, command: str, *, strict: Strictness = False) -> list[str]:
        """Return the argv that runs `command` in the shell."""

    def start(self, launch: Launch) -> AbstractContextManager[Process]:
        """Start a process in the open environment. On leaving, it and all that it started are gone."""

    def interact(self, launch: Launch, console: Console) -> Exit:
        """Run a process in the open environment, joined to the console, until it ends."""

    def publish(self, host_port: int, port: int) -> AbstractContextManager[None]:
        """Lead a port of the host's loopback to one of the open environment's."""

    def close(self) -> None: ...
