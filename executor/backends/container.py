"""Runs each segment in a container of its own, whose only way out is the gateway."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from containers.contents import ServiceUse
from containers.docker import sandbox
from containers.docker.container import Container
from containers.docker.diagnosis import Diagnosis, check_engine
from containers.docker.environment import library_folders
from containers.docker.janitor import remove_labelled
from containers.docker.run_containers import RunContainers
from containers.mounts import Share
from executor.backends.protocol import (
    BackendConfig,
    BackendName,
    Console,
    Exit,
    Launch,
    Process,
    SegmentEnvironment,
    Stream,
)
from executor.backends.strict_shell import Strictness, bash_arguments

if TYPE_CHECKING:
    from containers.gateway import Gateway


class ContainerBackend:
    name: BackendName = "container"

    def __init__(self, config: BackendConfig) -> None:
        self._config = config
        self._containers = RunContainers(
            sandbox.run_labels(config.run_id, config.home), config.limits, config.contents, config.folder
        )

    @property
    def image_id(self) -> str | None:
        return self._containers.image.id

    @staticmethod
    def diagnose() -> Iterator[Diagnosis]:
        return check_engine()

    @staticmethod
    def sweep(run_id: str, home: Path) -> bool:
        return remove_labelled(sandbox.run_labels(run_id, home))

    def prepare(self, progress: Callable[[str], None]) -> None:
        agent = self._config.agent
        self._containers.open(lambda architecture: agent.for_container(architecture, progress), progress)

    @contextmanager
    def open_environment(
        self,
        folder: Path,
        gateway: "Gateway",
        services: ServiceUse = "shared",
        waiting: Callable[[], None] = lambda: None,
    ) -> Iterator[SegmentEnvironment]:
        libraries = tuple(library_folders(self._containers.image.env))
        with self._containers.route_to(gateway.connect, services, waiting) as url:
            yield SegmentEnvironment(
                gateway_url=url,
                claude=sandbox.CLAUDE,
                home=sandbox.HOME,
                tmp=sandbox.TMP,
                config_dir=sandbox.CONFIG,
                env=self._containers.environment(url, reaches_host=gateway.reaches_host),
                unseen=(sandbox.CONFIG, sandbox.TMP, *sandbox.SCRATCH, *libraries),
                scratch=sandbox.SCRATCH,
                libraries=libraries,
                cache=sandbox.CACHE,
            )

    def redirect_checkout(
        self, env: Mapping[str, str], checkout: Path, workspace: Path, folder: Path, *, programs: bool
    ) -> dict[str, str]:
        """A container cannot see the user's checkout, so there is nothing to redirect."""
        return {}

    def prepare_cache(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._containers.fill_cache(Share(folder, target=Path(sandbox.CACHE)))

    def shell(self, command: str, *, strict: Strictness = False) -> list[str]:
        return [self._containers.bash, *bash_arguments(command, strict)]

    @contextmanager
    def start(self, launch: Launch) -> Iterator[Process]:
        with self._run(launch) as container:
            container.feed(launch.stdin)
            yield _ContainerProcess(container, self._containers)

    def interact(self, launch: Launch, console: Console) -> Exit:
        # The engine can size a terminal only once its process is running.
        sizing = f"stty rows {size[0]} cols {size[1]} 2>/dev/null; " if (size := console.size) else ""
        launch = replace(
            launch, argv=[self._containers.bash, "-c", f'{sizing}exec "$@"', "ccr", *launch.argv]
        )
        with self._run(launch, terminal=bool(size)) as container, console.connected_to(container):
            for stream, data in container.output():
                console.show(stream, data)
            return _ContainerProcess(container, self._containers).wait()

    def publish(self, host_port: int, port: int) -> AbstractContextManager[None]:
        return self._containers.publish(host_port, port)

    def _run(self, launch: Launch, *, terminal: bool = False) -> AbstractContextManager[Container]:
        home = self._config.home.resolve()
        shares = [
            share if share.source.resolve().is_relative_to(home) else replace(share, masked=True)
            for share in launch.shares
        ]
        cache = launch.cache or self._config.cache
        self.prepare_cache(cache)
        shares.append(Share(cache, target=Path(sandbox.CACHE)))
        return self._containers.run(launch.argv, launch.cwd, launch.env, shares, terminal=terminal)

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
            self._containers.check_network()
        return Exit(code, out_of_memory)

    def kill(self) -> None:
        self._container.kill()
