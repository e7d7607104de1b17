"""Runs each segment in a container of its own, whose only way out is the gateway."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from containers.docker import sandbox
from containers.docker.container import Container
from containers.docker.diagnosis import Diagnosis, check_engine
from containers.docker.janitor import remove_labelled
from containers.docker.run_containers import RunContainers
from containers.gateway import Gateway
from executor.backends.protocol import (
    BackendConfig,
    BackendName,
    Exit,
    Launch,
    Process,
    SegmentEnvironment,
    Stream,
)
from executor.backends.strict_shell import strict_script


class ContainerBackend:
    name: BackendName = "container"

    def __init__(self, config: BackendConfig) -> None:
        self._config = config
        self._containers = RunContainers(
            sandbox.run_labels(config.run_id, config.home), config.limits, config.folder, config.cache
        )

    @staticmethod
    def diagnose() -> Iterator[Diagnosis]:
        return check_engine(None)

    @staticmethod
    def sweep(run_id: str, home: Path) -> bool:
        return remove_labelled(sandbox.run_labels(run_id, home))

    def prepare(self, progress: Callable[[str], None]) -> None:
        agent = self._config.agent
        self._containers.open(lambda architecture: agent.for_container(architecture, progress), progress)

    @contextmanager
    def open_environment(self, folder: Path, gateway: Gateway) -> Iterator[SegmentEnvironment]:
        with self._containers.route_to(gateway.connect) as url:
            yield SegmentEnvironment(
                gateway_url=url,
                claude=sandbox.CLAUDE,
                home=sandbox.HOME,
                tmp=sandbox.TMP,
                config_dir=sandbox.CONFIG,
                env=self._containers.environment(url),
                unseen=(sandbox.HOME, sandbox.CONFIG, sandbox.CACHE, sandbox.TMP),
                cache=sandbox.CACHE,
            )

    def redirect_checkout(
        self, env: Mapping[str, str], checkout: Path, workspace: Path, folder: Path, *, programs: bool
    ) -> dict[str, str]:
        """A container cannot see the user's checkout, so there is nothing to redirect."""
        return {}

    def shell(self, command: str, *, strict: bool = False) -> list[str]:
        return [self._containers.bash, "-c", strict_script(command) if strict else command]

    @contextmanager
    def start(self, launch: Launch) -> Iterator[Process]:
        home = self._config.home.resolve()
        shares = [
            share if share.source.resolve().is_relative_to(home) else replace(share, masked=True)
            for share in launch.shares
        ]
        with self._containers.run(launch.argv, launch.cwd, launch.env, shares) as container:
            container.feed(launch.stdin)
            yield _ContainerProcess(container, self._containers)

    def close(self) -> None:
        self._containers.close()


class _ContainerProcess:
    def __init__(self, container: Container, containers: RunContainers) -> None:
        self._container, self._containers = container, containers

    def output(self) -> Iterator[tuple[Stream, bytes]]:
        return self._container.output()

    def wait(self) -> Exit:
        code, out_of_memory = self._container.wait()
        if code:
            self._containers.check_relay()
        return Exit(code, out_of_memory)

    def kill(self) -> None:
        self._container.kill()
