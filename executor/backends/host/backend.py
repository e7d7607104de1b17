"""Runs segments on the host, as the user. It keeps secrets out of their environment, and is no boundary."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from containers.errors import SandboxError
from containers.gateway import Gateway
from executor.backends.host.environment import host_environment
from executor.backends.host.pipes import PipedProcess
from executor.backends.protocol import BackendConfig, BackendName, Launch, Process, SegmentEnvironment

if sys.platform == "win32":
    from executor.backends.host.windows import ProcessTree, await_end, shell
else:
    from executor.backends.host.posix import ProcessTree, await_end, shell

__all__ = ["HostBackend", "await_end"]


class HostBackend:
    name: BackendName = "worktree"

    def __init__(self, config: BackendConfig) -> None:
        self._config = config

    def prepare(self, progress: Callable[[str], None]) -> None:
        """The host needs no preparing."""

    @contextmanager
    def open_environment(self, folder: Path, gateway: Gateway) -> Iterator[SegmentEnvironment]:
        tmp, config = folder / "tmp", folder / "config"
        tmp.mkdir(mode=0o700)
        config.mkdir(mode=0o700)
        yield SegmentEnvironment(
            gateway_url=f"http://127.0.0.1:{gateway.listen()}",
            claude=self._config.claude,
            home=str(Path.home()),
            tmp=str(tmp),
            config_dir=str(config),
            env=host_environment(os.environ, str(tmp)),
        )

    def shell(self, command: str, *, strict: bool = False) -> list[str]:
        return shell(command, strict=strict)

    @contextmanager
    def start(self, launch: Launch) -> Iterator[Process]:
        try:
            tree = ProcessTree(launch, self._config.folder)
        except (OSError, ValueError) as error:
            raise SandboxError(f"Cannot start {launch.argv[0]} in {launch.cwd}: {error}") from error
        process = PipedProcess(tree, launch.stdin)
        try:
            yield process
        finally:
            process.close()

    def close(self) -> None:
        """Nothing outlasts a segment."""
