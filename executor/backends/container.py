"""Runs each segment in a container of its own, whose only way out is the gateway."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from containers.docker import sandbox
from containers.docker.container import Container
from containers.docker.run_containers import RunContainers
from containers.gateway import Gateway
from executor.agent.linux_binary import linux_claude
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
        self._sandbox = RunContainers(
            sandbox.run_labels(config.run_id, config.home), config.limits, config.folder, config.cache
        )

    def prepare(self, progress: Callable[[str], None]) -> None:
        def claude_for(architecture: str) -> Path:
            return linux_claude(Path(self._config.claude), architecture, self._config.home, progress)

        self._sandbox.open(claude_for, progress)

    @contextmanager
    def open_environment(self, folder: Path, gateway: Gateway) -> Iterator[SegmentEnvironment]:
        with self._sandbox.route_to(gateway.connect) as url:
            yield SegmentEnvironment(
                gateway_url=url,
                claude=sandbox.CLAUDE,
                home=sandbox.HOME,
                tmp=sandbox.TMP,
                config_dir=sandbox.CONFIG,
                env=self._sandbox.environment(url),
                unseen=(sandbox.HOME, sandbox.CONFIG, sandbox.CACHE, sandbox.TMP),
                cache=sandbox.CACHE,
            )

    def shell(self, command: str, *, strict: bool = False) -> list[str]:
        return [self._sandbox.bash, "-c", strict_script(command) if strict else command]

    @contextmanager
    def start(self, launch: Launch) -> Iterator[Process]:
        home = self._config.home.resolve()
        shares = [
            share if share.source.resolve().is_relative_to(home) else replace(share, masked=True)
            for share in launch.shares
        ]
        with self._sandbox.run(launch.argv, launch.cwd, launch.env, shares) as container:
            container.feed(launch.stdin)
            yield _Contained(container, self._sandbox)

    def close(self) -> None:
        self._sandbox.close()


class _Contained:
    def __init__(self, container: Container, box: RunContainers) -> None:
        self._container, self._sandbox = container, box

    def output(self) -> Iterator[tuple[Stream, bytes]]:
        return self._container.output()

    def wait(self) -> Exit:
        code, out_of_memory = self._container.wait()
        if code:
            self._sandbox.check_relay()
        return Exit(code, out_of_memory)

    def kill(self) -> None:
        self._container.kill()
