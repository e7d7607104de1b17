"""An open sandbox for one attempt: its gateway, mounts, environment and watchdog.

It does not know what runs in it. The runners beside it start an agent or a command there.
"""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from containers.contents import ServiceUse
from containers.gateway import (
    Egress,
    Gateway,
    GatewayConfig,
    GaveUp,
    Observation,
    Refused,
    TokensCounted,
    Waiting,
)
from containers.mounts import Share
from executor.backends.protocol import Console, Exit, Launch, Process
from executor.chain.variables import with_variables
from executor.run.context import RunContext
from executor.run.provider.meter import Meter
from executor.run.provider.outages import waiting_event
from executor.run.record import events
from executor.run.record.private_files import private_folder
from executor.run.record.state import Attempt, SetupNetwork
from executor.run.segment.conversations import conversations_folder, keep_conversation
from executor.run.segment.watchdog import Watchdog
from executor.run.setup.network import MAX_REACHED, network_access
from executor.run.setup.programs import VENV, program_folders
from executor.run.steps import AgentStep, Step
from executor.run.stop import Halt, ProviderOut
from executor.workspace.protocol import WorkFolder
from executor.workspace.safe_files import remove_tree
from executor.workspace.setup_files import SetupFiles

_GIT_IDENTITY = {
    "GIT_AUTHOR_NAME": "ccr",
    "GIT_AUTHOR_EMAIL": "ccr@localhost",
    "GIT_COMMITTER_NAME": "ccr",
    "GIT_COMMITTER_EMAIL": "ccr@localhost",
}


@dataclass(frozen=True)
class ModelAccess:
    """What the gateway offers an agent. A sandbox without this has no model and no guard route."""

    step: AgentStep
    judge: Callable[[object], object]
    web_tools: bool
    listener: Callable[[events.Event], None]
    """It is given each of the attempt's events too."""


@dataclass(frozen=True)
class SandboxResources:
    """The files and services that a sandbox is given. By default they are the workspace's."""

    folder: WorkFolder
    setup_files: SetupFiles | None = None
    """What set-up has left there. Its programs go on PATH."""
    cache: Path | None = None
    """A folder to use in place of the run's cache folder."""
    services: ServiceUse = "shared"


class Sandbox:
    """A context manager. On leaving it, the gateway is closed and the segment's folders are gone."""

    def __init__(
        self,
        context: RunContext,
        step: Step,
        attempt: Attempt,
        model: ModelAccess | None = None,
        resources: SandboxResources | None = None,
    ) -> None:
        self._context, self._step, self._attempt, self._model = context, step, attempt, model
        left = context.isolated_workspace.setup_files if context.state.chain.setup and not resources else None
        self._resources = resources or SandboxResources(context.workspace, left)
        self._folder = context.record.temporary / str(attempt.number)
        self._meter = Meter(context, model.step, attempt) if model else None
        self.watchdog = Watchdog(context.stop, step.segment.timeout, self._uncounted_seconds)
        self._reached: set[tuple[str, int]] = set()

    def __enter__(self) -> Self:
        context = self._context
        granted = [path.share() for path in self._step.paths]
        self._network = network_access(context.state, self._step.segment, context.workspace)
        waiting = context.waiting_for("Waiting for the services")
        with ExitStack() as stack:
            stack.callback(remove_tree, self._folder)
            if self._model:
                stack.callback(keep_conversation, context.record, self._attempt)
            self.gateway = stack.enter_context(Gateway(self._gateway_config()))
            # The names are short because programs put sockets below them, whose paths are limited.
            self.environment = stack.enter_context(
                context.backend.open_environment(
                    self.new_folder("s"), self.gateway, self._resources.services, waiting
                )
            )
            workspace_shares = stack.enter_context(
                self._resources.folder.open_for_segment(
                    self.new_folder("g"), contained=context.state.contained
                )
            )
            self._shares = [*workspace_shares, *granted]
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._cleanup.close()
        finally:
            self._attempt.requests += self.gateway.requests
            self._attempt.waited += self.gateway.waited
            self._context.waited += self.gateway.waited

    def _uncounted_seconds(self) -> float:
        return self.gateway.waited - (self._meter.seconds_used if self._meter else 0)

    def new_folder(self, name: str) -> Path:
        """Make a private folder on the host that lasts as long as the sandbox."""
        return private_folder(self._folder / name)

    @property
    def installed_programs(self) -> list[Path]:
        """The folders with the programs that set-up installed here, as the sandbox spells them."""
        location = self._resources.folder.location
        return [
            location.seen_root / folder
            for folder in program_folders(location.subdir, self._resources.setup_files)
        ]

    @property
    def git_dir(self) -> Path:
        """The scratch git directory, in a workspace that has one."""
        return self._folder / "g" / "git"

    @property
    def conversations(self) -> Path:
        """The folder on the host where the agent writes its conversation."""
        return private_folder(conversations_folder(self._context.record, self._attempt))

    @property
    def hosts(self) -> list[str]:
        return list(
            dict.fromkeys(str(rule) if rule.host else "any public host" for rule in self._network.hosts)
        )

    @property
    def network_used(self) -> SetupNetwork:
        return self._network.as_used(self._reached)

    @contextmanager
    def start(
        self,
        argv: Sequence[str],
        *,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        shares: Sequence[Share] = (),
        workspace_programs: bool = False,
    ) -> Iterator[Process]:
        """Start a process under the watchdog, with `env` and `shares` added to the sandbox's own.

        With `workspace_programs`, the programs that set-up installed come first on PATH, and a folder of the
        user's checkout on PATH is replaced by the workspace's.
        """
        variables = {**self.variables(workspace_programs=workspace_programs), **(env or {})}
        cwd, cache = self._resources.folder.location.seen_cwd, self._resources.cache
        launch = Launch(argv, cwd, variables, stdin, [*self._shares, *shares], cache)
        with self._context.backend.start(launch) as process, self.watchdog.watching(process):
            if self._meter:
                self._meter.load_prices()  # The agent takes longer than this to start.
            yield process

    def interact(self, argv: Sequence[str], console: Console, env: Mapping[str, str]) -> Exit:
        """Run a process for a person, with no watchdog."""
        variables = {**self.variables(workspace_programs=True), **env}
        launch = Launch(argv, self._resources.folder.location.seen_cwd, variables, shares=self._shares)
        return self._context.backend.interact(launch, console)

    def check_limits(self, ended: Exit, *, failed: bool) -> None:
        """Raise Halt if a limit or a signal ended the process. `failed` says whether it ended badly."""
        self.watchdog.check()
        advice = "Raise `container: {memory: …}` in a chain file, and start a new run."
        if ended.out_of_memory and failed:
            raise Halt("limit", f"It ran out of memory. {advice}")
        if ended.out_of_memory:
            self.emit(events.Warned(f"A process of {self._step.segment.name!r} ran out of memory. {advice}"))

    def emit(self, event: events.Event) -> None:
        """Report an event as this attempt's."""
        if self._model:
            self._model.listener(event)
        self._context.emit(replace(event, attempt=self._attempt))

    def _gateway_config(self) -> GatewayConfig:
        config = GatewayConfig(hosts=self._network.hosts, carries_localhost=True, observe=self._observed)
        if self._model and self._meter:
            config = self._meter.configure(config)
            return replace(config, judge=self._model.judge, web_tools=self._model.web_tools)
        return config

    def variables(self, *, workspace_programs: bool) -> dict[str, str]:
        location = self._resources.folder.location
        checkout, root = Path(location.source), Path(location.root)
        env = {**self.environment.env, **_GIT_IDENTITY, **self._network.variables}
        if self._network.hosts and self._context.state.contained:
            # Node ignores the proxy without this. With it, Node 22 prints a warning at every start.
            env["NODE_USE_ENV_PROXY"] = "1"
        for added in (self._context.state.chain.env, self._step.segment.env):
            env = with_variables(env, added, str(location.seen_cwd))
        env["GIT_CEILING_DIRECTORIES"] = str(location.seen_root.parent)
        env |= self._context.backend.redirect_checkout(
            env, checkout, root, self.new_folder("python"), programs=workspace_programs
        )
        if workspace_programs:
            env["PATH"] = os.pathsep.join([*map(str, self.installed_programs), env["PATH"]])
        if venv := next(
            (folder.parent for folder in self.installed_programs if folder.parent.name == VENV), None
        ):
            env["VIRTUAL_ENV"] = str(venv)
        return env

    def _observed(self, seen: Observation) -> None:
        match seen:
            case TokensCounted() if self._meter:
                self.emit(self._meter.spent(seen))
            case Egress():
                if seen.allowed and len(self._reached) < MAX_REACHED:
                    self._reached.add((seen.host, seen.port))
                self.emit(events.HostTried(seen.host, seen.port, seen.allowed, seen.reason, seen.rule))
            case Refused():
                self.emit(events.RequestRefused(self._context.record.excerpt(seen.reason)))
                if seen.limit and self._meter:
                    self.watchdog.halt("limit", f"It reached {self._meter.limit_reached()}.")
            case Waiting() if self._model:
                self.emit(waiting_event(self._model.step, seen.trouble, seen.until))
            case GaveUp():
                self.watchdog.end_with(ProviderOut())
