"""Runs segments on the host, as the user. It keeps secrets out of their environment, but confines nothing."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from containers.contents import ServiceUse
from containers.docker.diagnosis import Diagnosis
from containers.errors import SandboxError
from executor.backends.host import checkout_paths
from executor.backends.host.environment import host_environment
from executor.backends.host.pipes import PipedProcess
from executor.backends.protocol import (
    BackendConfig,
    BackendName,
    Console,
    Exit,
    Launch,
    Process,
    SegmentEnvironment,
)
from executor.backends.strict_shell import Strictness

if TYPE_CHECKING:
    from containers.gateway import Gateway

if sys.platform == "win32":
    from executor.backends.host.windows import ProcessTree, await_end, shell
else:
    from executor.backends.host.posix import ProcessTree, await_end, shell

__all__ = ["HostBackend", "await_end"]


class HostBackend:
    name: BackendName = "worktree"
    image_id = None

    def __init__(self, config: BackendConfig) -> None:
        self._config = config
        self._next_tree: ProcessTree | None = None
        """It is made ahead, but only while no segment's code runs that could reach its pipes."""

    @staticmethod
    def diagnose() -> Iterator[Diagnosis]:
        """The host needs only git and the agent, which `ccr doctor` checks for every backend."""
        return iter(())

    @staticmethod
    def sweep(run_id: str, home: Path) -> bool:
        return await_end(home / "tmp" / run_id)

    def prepare(self, progress: Callable[[str], None]) -> None:
        self._prepare_next_tree()

    def _prepare_next_tree(self) -> None:
        with suppress(OSError):  # `start` tries again, and reports it.
            self._next_tree = self._next_tree or ProcessTree(self._config.folder)

    def _start_tree(self, launch: Launch) -> ProcessTree:
        if self._next_tree and not self._next_tree.can_start:
            self.close()
        tree, self._next_tree = self._next_tree or ProcessTree(self._config.folder), None
        try:
            tree.start(launch)
        except (OSError, ValueError):
            tree.discard()
            raise
        return tree

    @contextmanager
    def open_environment(
        self,
        folder: Path,
        gateway: "Gateway",
        services: ServiceUse = "shared",
        waiting: Callable[[], None] = lambda: None,
    ) -> Iterator[SegmentEnvironment]:
        tmp, config = folder / "tmp", folder / "config"
        tmp.mkdir(mode=0o700)
        config.mkdir(mode=0o700)
        yield SegmentEnvironment(
            gateway_url=f"http://127.0.0.1:{gateway.listen()}",
            claude=self._config.agent.on_host(),
            home=str(Path.home()),
            tmp=str(tmp),
            config_dir=str(config),
            env=host_environment(os.environ, str(tmp), self._config.agent.host_variables),
        )

    def redirect_checkout(
        self, env: Mapping[str, str], checkout: Path, workspace: Path, folder: Path, *, programs: bool
    ) -> dict[str, str]:
        if workspace == checkout:
            return {}
        variables = checkout_paths.python_imports(env, checkout, workspace, folder)
        if programs:
            variables["PATH"] = checkout_paths.search_path(env["PATH"], checkout, workspace)
        return variables

    def prepare_cache(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)

    def shell(self, command: str, *, strict: Strictness = False) -> list[str]:
        return shell(command, strict=strict)

    @contextmanager
    def start(self, launch: Launch) -> Iterator[Process]:
        cache = launch.cache or self._config.cache
        launch = replace(launch, env={**launch.env, "CCR_CACHE_DIR": str(cache)})
        try:
            tree = self._start_tree(launch)
        except (OSError, ValueError) as error:
            raise SandboxError(f"Cannot start {launch.argv[0]} in {launch.cwd}: {error}") from error
        process = PipedProcess(tree, launch.stdin)
        try:
            yield process
        finally:
            process.close()
        self._prepare_next_tree()

    def interact(self, launch: Launch, console: Console) -> Exit:
        """The process takes ccr's own streams. Nothing holds what it leaves running."""
        env = {**launch.env, "CCR_CACHE_DIR": str(launch.cache or self._config.cache)}
        if not (
            program := shutil.which(launch.argv[0], path=env["PATH"])
            or shutil.which(str(launch.cwd / launch.argv[0]))
        ):
            console.show("stderr", os.fsencode(f"{launch.argv[0]}: not found\n"))
            return Exit(127)
        code = subprocess.call([program, *launch.argv[1:]], cwd=launch.cwd, env=env)
        return Exit(code if code >= 0 else 128 - code)

    def publish(self, host_port: int, port: int) -> AbstractContextManager[None]:
        if host_port != port:
            raise SandboxError("With no container, a server is on this machine already. Leave --publish out.")
        return nullcontext()

    def close(self) -> None:
        tree, self._next_tree = self._next_tree, None
        if tree:
            tree.discard()
