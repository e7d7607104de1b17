"""Runs one attempt at one segment: its gateway, its surroundings and its process."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path

from containers.gateway import Egress, Gateway, GatewayConfig, Observation, Provider, Refused, TokensCounted
from containers.gateway.allow_hosts import parse_host_rule
from containers.mounts import Share
from executor.agent import command as claude
from executor.agent.hooks import Hooks
from executor.agent.stream import AgentResult, StreamReader, Unguarded
from executor.backends.host import checkout_paths
from executor.backends.protocol import Exit, Launch, SegmentEnvironment
from executor.backends.strict_shell import failed_command
from executor.run.context import RunContext
from executor.run.cost import binding_cap, budget_for
from executor.run.guard_policy import allowed_tools, policy_for
from executor.run.plan import Step
from executor.run.record import events
from executor.run.record.private_files import LOG_LIMIT, private_folder
from executor.run.record.state import Attempt, Tokens
from executor.run.record.store import AttemptLog
from executor.run.segment import notes
from executor.run.segment.output import Tail, lines, texts
from executor.run.segment.prompt_inputs import instructions_for
from executor.run.segment.watchdog import Watchdog
from executor.run.stop import Halt
from executor.workspace.protocol import NOTES
from guard.policy import Decision
from guard.tools import WEB_TOOLS

MAX_EVENT_TEXT = 10_000
_LINE_WEIGHT = 80  # showing a short line takes as long as showing a full one


class SegmentRun:
    """Fills in `attempt` as it goes. `run` raises Halt unless the segment ended well."""

    def __init__(
        self, context: RunContext, step: Step, attempt: Attempt, attempt_log: AttemptLog, folder: Path
    ) -> None:
        self.answer = ""
        self._context, self._step, self._attempt, self._attempt_log, self._folder = (
            context,
            step,
            attempt,
            attempt_log,
            folder,
        )
        self._segment, self._record = step.segment, context.plan.record
        self._watchdog = Watchdog(context.stop, step.segment.timeout)
        self._hooks = Hooks(self._judged)
        if step.segment.review and notes.read(context.workspace.location, notes.DIFF):
            rules = (*allowed_tools(step.segment), f"Read(**/{NOTES}/{notes.DIFF})")
            self._segment = step.segment.model_copy(update={"allow_tools": rules})
        self._tools = claude.offered_tools(allowed_tools(self._segment), review=step.segment.review)

    def run(self, prompt: str) -> None:
        backend, workspace = self._context.backend, self._context.workspace
        shares = [path.share() for path in self._step.paths]
        with (
            Gateway(self._grant()) as gateway,
            backend.open_environment(private_folder(self._folder / "s"), gateway) as environment,
            workspace.open_for_segment(
                private_folder(self._folder / "g"), contained=backend.name == "container"
            ) as lent,
        ):
            launch = Launch(
                (), workspace.location.cwd, self._environment(environment), shares=[*lent, *shares]
            )
            if self._step.connection:
                budget = budget_for(self._record.state, self._segment)
                command = claude.Command(self._tools, self._step.connection, self._segment.max_turns, budget)
                self._run_agent(command, replace(launch, stdin=claude.message(prompt)), environment, gateway)
            else:
                self._run_command(replace(launch, argv=backend.shell(prompt, strict=self._segment.review)))

    def _grant(self) -> GatewayConfig:
        segment, connection = self._segment, self._step.connection
        return GatewayConfig(
            judge=self._hooks.answer if connection else None,
            provider=Provider(connection.url, connection.headers, connection.proxy) if connection else None,
            hosts=[parse_host_rule(rule) for rule in segment.allow_hosts],
            web_tools=any(tool in WEB_TOOLS for tool in self._tools),
            max_requests=segment.max_requests,
            observe=self._observed,
        )

    def _environment(self, environment: SegmentEnvironment) -> dict[str, str]:
        identity = {"NAME": "ccr", "EMAIL": "ccr@localhost"}
        git = {
            f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in identity.items()
        }
        location = self._context.workspace.location
        checkout, root = Path(location.source), Path(location.root)
        env = {**environment.env, **git, **self._segment.env, "GIT_CEILING_DIRECTORIES": str(root.parent)}
        if self._context.backend.name != "container" and root != checkout:
            env |= checkout_paths.python_imports(env, checkout, root, private_folder(self._folder / "python"))
            if self._segment.run:  # Claude Code itself must never start a program that the agent wrote.
                env["PATH"] = checkout_paths.search_path(env["PATH"], checkout, root)
        return env

    def _run_command(self, launch: Launch) -> None:
        tail, shown = Tail(), 0
        try:
            with self._context.backend.start(launch) as process, self._watchdog.watching(process):
                for text in map(self._record.scrub, texts(chunk for _, chunk in process.output())):
                    tail.add(text)
                    self._attempt_log.transcribe(text)
                    if shown < LOG_LIMIT:
                        shown += max(len(text), _LINE_WEIGHT * text.count("\n"))
                        self._context.emit(events.Output(text))
                        if shown >= LOG_LIMIT:
                            self._context.emit(
                                events.Warned("The output is too long: only its end is kept from here.")
                            )
                ended = process.wait()
        finally:
            self.answer = tail.text
        self._check_end(ended, failed=ended.code != 0)
        if self._segment.review:
            self._attempt.verdict = "needs-work" if ended.code else "pass"
            if ended.code:
                named = failed_command(tail.text)
                self._attempt.message = f"exit status {ended.code}" + (
                    f" from `{named[:200]}`" if named else ""
                )
        elif ended.code:
            raise Halt("error", f"Its command ended with exit status {ended.code}.\n{tail.last_lines()}")

    def _run_agent(
        self, command: claude.Command, launch: Launch, environment: SegmentEnvironment, gateway: Gateway
    ) -> None:
        self._hooks.policy = policy_for(self._segment, self._step.paths, self._record.state, environment)
        reader = StreamReader(
            self._hooks,
            self._tools,
            said=lambda text: self._log(events.Said(self._short(text))),
            retried=lambda text: self._log(events.ApiRetried(self._short(text))),
            warned=lambda text: self._context.emit(events.Warned(text)),
        )
        errors = Tail()
        with self._configured(environment.gateway_url + gateway.guard_path) as folder:
            launch = replace(
                launch,
                argv=command.argv(environment.claude, folder),
                env={**launch.env, **command.environment(environment, gateway.placeholder)},
                shares=[*launch.shares, Share(folder, read_only=True)],
            )
            ended = self._converse(launch, reader, errors)
        if result := reader.result:
            self.answer, self._attempt.cost_usd = result.text if result.succeeded else "", result.cost_usd
        well = bool(result and result.succeeded) and (ended.code == 0 or self._watchdog.lingered)
        self._check_end(ended, failed=not well)
        if not well:
            raise self._failure(result, ended, self._record.scrub(errors.last_lines()))

    def _converse(self, launch: Launch, reader: StreamReader, errors: Tail) -> Exit:
        with self._context.backend.start(launch) as process, self._watchdog.watching(process):
            try:
                for line in map(self._record.scrub, lines(process.output(), errors)):
                    self._attempt_log.transcribe(line)
                    reader.read(line)
                    if reader.result:
                        self._watchdog.expect_exit()
            except Unguarded as error:
                raise Halt("error", str(error)) from None
            return process.wait()

    @contextmanager
    def _configured(self, hook_url: str) -> Iterator[Path]:
        folder = private_folder(self._folder / "guard")
        instructions = instructions_for(self._record, self._context.workspace, self._attempt.index)
        files = claude.configuration(hook_url, instructions)
        for name, content in files.items():
            (folder / name).write_bytes(content)
            os.chmod(folder / name, stat.S_IREAD)
        yield folder
        settings = folder / claude.SETTINGS
        if not settings.is_file() or settings.read_bytes() != files[claude.SETTINGS]:
            raise Halt(
                "error", "The guard's settings were changed while it ran. Read the work before you use it."
            )

    def _check_end(self, ended: Exit, *, failed: bool) -> None:
        self._watchdog.check()
        advice = "Raise `container: {memory: …}` in the chain file."
        if ended.out_of_memory and failed:
            raise Halt("limit", f"It ran out of memory. {advice}")
        if ended.out_of_memory:
            self._context.emit(
                events.Warned(f"A process of {self._segment.name!r} ran out of memory. {advice}")
            )

    def _failure(self, result: AgentResult | None, ended: Exit, errors: str) -> Halt:
        if result is None or result.succeeded:
            return Halt("error", f"Claude Code ended with exit status {ended.code}.\n{errors}")
        if result.limit == "max_turns":
            return Halt("limit", f"It reached its max_turns ({self._segment.max_turns}).")
        if result.limit:
            return Halt("limit", f"It reached {binding_cap(self._record.state, self._segment)}.")
        return Halt("error", f"The provider of {self._attempt.profile} said: {self._short(result.text)}")

    def _judged(self, tool: str, subject: str, decision: Decision) -> None:
        self._attempt.calls += 1
        self._attempt.blocked += not decision.allowed
        subject = subject.removeprefix(self._context.workspace.location.root + os.sep)
        tool, subject, reason = map(self._short, (tool, subject, decision.reason))
        self._log(events.ToolJudged(tool, subject, decision.allowed, decision.gate, reason))

    def _observed(self, seen: Observation) -> None:
        match seen:
            case TokensCounted():
                self._attempt.tokens = Tokens(**asdict(seen.usage))
                self._context.emit(events.TokensUsed(self._attempt.tokens))
            case Egress():
                self._log(events.HostTried(seen.host, seen.port, seen.allowed, seen.reason, seen.rule))
            case Refused():
                self._log(events.RequestRefused(self._short(seen.reason)))
                if seen.limit:
                    self._watchdog.halt(
                        "limit", f"It reached its max_requests ({self._segment.max_requests})."
                    )

    def _log(self, event: events.Logged) -> None:
        self._attempt_log.log(event)
        self._context.emit(event)

    def _short(self, text: str) -> str:
        text = self._record.scrub(text)
        return text if len(text) <= MAX_EVENT_TEXT else f"{text[:MAX_EVENT_TEXT]}… [{len(text):,} characters]"
