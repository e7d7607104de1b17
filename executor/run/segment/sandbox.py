"""An open sandbox for one attempt: its gateway, mounts, environment and watchdog.

It does not know what runs in it. The runners beside it start an agent or a command there.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

from containers.gateway import Egress, Gateway, GatewayConfig, Observation, Provider, Refused, TokensCounted
from containers.mounts import Share
from executor.backends.protocol import Exit, Launch, Process
from executor.run.context import RunContext
from executor.run.record import events
from executor.run.record.private_files import private_folder
from executor.run.record.state import Attempt, Tokens
from executor.run.segment.watchdog import Watchdog
from executor.run.steps import Step
from executor.run.stop import Halt
from executor.workspace.safe_files import remove_tree

_GIT_IDENTITY = {
    "GIT_AUTHOR_NAME": "ccr",
    "GIT_AUTHOR_EMAIL": "ccr@localhost",
    "GIT_COMMITTER_NAME": "ccr",
    "GIT_COMMITTER_EMAIL": "ccr@localhost",
}


@dataclass(frozen=True)
class ModelAccess:
    """What the gateway offers an agent. A sandbox without this has no model and no guard route."""

    provider: Provider
    judge: Callable[[object], object]
    web_tools: bool


class Sandbox:
    """A context manager. On leaving it, the gateway is closed and the segment's folders are gone."""

    def __init__(
        self, context: RunContext, step: Step, attempt: Attempt, model: ModelAccess | None = None
    ) -> None:
        self._context, self._step, self._attempt, self._model = context, step, attempt, model
        self._folder = context.record.temporary / str(attempt.number)
        self.watchdog = Watchdog(context.stop, step.segment.timeout)

    def __enter__(self) -> Self:
        context = self._context
        granted = [path.share() for path in self._step.paths]
        with ExitStack() as stack:
            stack.callback(remove_tree, self._folder)
            self.gateway = stack.enter_context(Gateway(self._gateway_config()))
            # The names are short because programs put sockets below them, whose paths are limited.
            self.environment = stack.enter_context(
                context.backend.open_environment(self.new_folder("s"), self.gateway)
            )
            workspace_shares = stack.enter_context(
                context.workspace.open_for_segment(self.new_folder("g"), contained=context.state.contained)
            )
            self._shares = [*workspace_shares, *granted]
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def new_folder(self, name: str) -> Path:
        """Make a private folder on the host that lasts as long as the sandbox."""
        return private_folder(self._folder / name)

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

        With `workspace_programs`, a folder of the user's checkout on PATH is replaced by the workspace's.
        """
        variables = {**self._variables(workspace_programs), **(env or {})}
        launch = Launch(
            argv, self._context.workspace.location.cwd, variables, stdin, [*self._shares, *shares]
        )
        with self._context.backend.start(launch) as process, self.watchdog.watching(process):
            yield process

    def check_limits(self, ended: Exit, *, failed: bool) -> None:
        """Raise Halt if a limit or a signal ended the process. `failed` says whether it ended badly."""
        self.watchdog.check()
        advice = "Raise `container: {memory: …}` in the chain file."
        if ended.out_of_memory and failed:
            raise Halt("limit", f"It ran out of memory. {advice}")
        if ended.out_of_memory:
            self.emit(events.Warned(f"A process of {self._step.segment.name!r} ran out of memory. {advice}"))

    def emit(self, event: events.Event) -> None:
        """Report an event as this attempt's."""
        self._context.emit(replace(event, attempt=self._attempt))

    def _gateway_config(self) -> GatewayConfig:
        segment, model = self._step.segment, self._model
        return GatewayConfig(
            judge=model.judge if model else None,
            provider=model.provider if model else None,
            hosts=[entry.rule for entry in segment.allow_hosts],
            web_tools=model.web_tools if model else False,
            max_requests=segment.max_requests,
            observe=self._observed,
        )

    def _variables(self, workspace_programs: bool) -> dict[str, str]:
        location = self._context.workspace.location
        checkout, root = Path(location.source), Path(location.root)
        env = {**self.environment.env, **_GIT_IDENTITY, **self._step.segment.env}
        env["GIT_CEILING_DIRECTORIES"] = str(root.parent)
        return env | self._context.backend.redirect_checkout(
            env, checkout, root, self.new_folder("python"), programs=workspace_programs
        )

    def _observed(self, seen: Observation) -> None:
        match seen:
            case TokensCounted():
                self.emit(events.TokensUsed(Tokens(**asdict(seen.usage))))
            case Egress():
                self.emit(events.HostTried(seen.host, seen.port, seen.allowed, seen.reason, seen.rule))
            case Refused():
                self.emit(events.RequestRefused(self._context.record.excerpt(seen.reason)))
                if seen.limit:
                    limit = self._step.segment.max_requests
                    self.watchdog.halt("limit", f"It reached its max_requests ({limit}).")
