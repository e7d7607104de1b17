"""Runs a `prompt:` segment's agent in a sandbox, with the guard judging each of its tool calls."""

import os
import shutil
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from containers.mounts import Share
from executor.agent import command as claude
from executor.agent import conversation
from executor.agent.briefing import QUESTION
from executor.agent.errors import AgentError
from executor.agent.hooks import Hooks
from executor.agent.mcp import McpServer, servers_for
from executor.agent.settings import Settings, written_settings
from executor.agent.shell import lead_path_to
from executor.agent.stream import EXIT_SECONDS, AgentResult, StreamReader, mcp_tools_in
from executor.agent.stream_lines import event_lines
from executor.backends.protocol import Exit, Process
from executor.chain.verdict import read_verdict
from executor.run import segment_order
from executor.run.context import RunContext
from executor.run.guard_policy import allowed_tools, policy_for
from executor.run.provider.outages import provider_id
from executor.run.record import events
from executor.run.record.state import Attempt
from executor.run.record.store import Text
from executor.run.segment import notes
from executor.run.segment.agent_context import AgentContext
from executor.run.segment.conversations import attempt_to_continue, kept_file, why_unusable
from executor.run.segment.mcp_servers import launcher_for_review, launcher_for_work
from executor.run.segment.output import Tail
from executor.run.segment.prompt_inputs import prompt_for
from executor.run.segment.sandbox import ModelAccess, Sandbox
from executor.run.steps import AgentStep
from executor.run.stop import Halt, ProviderOut
from executor.workspace.protocol import NOTES
from executor.workspace.safe_files import remove_tree
from guard.policy import Decision
from guard.tools import MCP, WEB_TOOLS, covers_mcp_tool

_REVIEW_FILES: dict[str, Text] = {"verdict": "verdict", "findings.md": "findings"}


class AgentRunner:
    def __init__(self, context: RunContext, step: AgentStep, attempt: Attempt) -> None:
        self._context, self._step, self._attempt = context, step, attempt
        self._record, self._segment = context.record, step.segment
        self._news = AgentContext(context, step, attempt.index)
        self._hooks, self._stderr = Hooks(self._judged, self._news), Tail()
        self.answer = ""

    def prepare(self) -> str:
        context, attempt = self._context, self._attempt
        attempt.profile, attempt.model = self._step.profile, self._step.model
        attempt.provider = provider_id(self._step.connection)
        notes.remove(context.workspace.location, QUESTION)
        self._prompt = prompt_for(self._record, context.workspace, attempt.index, context.plan.input)
        attempt.asked, self._earlier = self._prompt.task_id, attempt_to_continue(self._record, attempt)
        self._unusable = self._earlier and why_unusable(self._record, self._earlier, attempt)
        attempt.continues = self._earlier.number if self._earlier and not self._unusable else None
        self._put_back_review_files()
        self._rules = allowed_tools(context.state, self._segment)
        if self._segment.review and notes.read(context.workspace.location, notes.DIFF):
            self._rules += (claude.rule_to_read(f"{NOTES}/{notes.DIFF}"),)
        self._tools = claude.offered_tools(self._rules, review=self._segment.review)
        model = ModelAccess(
            self._step,
            self._hooks.answer,
            web_tools=any(tool in WEB_TOOLS for tool in self._tools),
            listener=self._news.note,
        )
        self._sandbox = Sandbox(context, self._step, attempt, model)
        return self._text_to_send

    def _put_back_review_files(self) -> None:
        """A reviewer that goes on after an interruption, on the same tree, finds what it had written."""
        earlier, location = self._earlier, self._context.workspace.location
        if not (self._segment.review and earlier and self._attempt.continues):
            return
        if earlier.status != "done" and earlier.tree == self._attempt.tree:
            for name, kept in _REVIEW_FILES.items():
                if text := self._record.text(earlier, kept):
                    with notes.create(location, name) as file:
                        file.write(text.encode())

    @property
    def _text_to_send(self) -> str:
        if self._earlier and self._attempt.continues:
            return self._prompt.in_conversation(self._earlier.asked)
        return self._prompt.whole

    def _start_anew(self, why: str) -> None:
        self._attempt.continues = None
        for name in _REVIEW_FILES if self._segment.review else ():
            notes.remove(self._context.workspace.location, name)
        self._record.keep_text(self._attempt, "prompt", self._text_to_send)
        text = f"{self._segment.name!r} starts a new conversation, since its last one {why}."
        self._sandbox.emit(events.Warned(text))

    def run(self) -> None:
        if self._unusable:
            self._start_anew(self._unusable)
        with self._sandbox as sandbox:
            try:
                result, ended = self._run_agent(sandbox)
            except AgentError as error:
                raise Halt("limit" if error.is_limit else "error", str(error)) from None
            self.answer = result.text if result and result.succeeded else ""
            ended_well = bool(result and result.succeeded) and (ended.code == 0 or sandbox.watchdog.lingered)
            sandbox.check_limits(ended, failed=not ended_well)
        if not ended_well and sandbox.gateway.in_trouble and result and not result.out_of_turns:
            raise ProviderOut
        if not ended_well:
            raise self._failure(result, ended)
        if (question := notes.read(self._context.workspace.location, QUESTION)) and question.strip():
            raise Halt("question", f"It has a question for you:\n{self._record.excerpt(question.strip())}")
        if self._segment.review:
            self._read_verdict()

    def _run_agent(self, sandbox: Sandbox) -> tuple[AgentResult | None, Exit]:
        state, environment, extensions = (
            self._context.state,
            sandbox.environment,
            self._context.plan.extensions,
        )
        folder, skills = sandbox.new_folder("guard"), self._write_skills(sandbox)
        policy = policy_for(self._step, self._rules, state, environment, sandbox.git_dir)
        self._hooks.policy = policy._replace(
            skills=extensions.skill_names, read_paths=(*policy.read_paths, *([str(skills)] if skills else []))
        )
        servers = servers_for(extensions.servers, self._rules)
        configured, shares = self._configure(servers, sandbox)
        shares += (Share(each, read_only=True) for each in (folder, skills) if each)
        settings = Settings(
            hook_url=environment.gateway_url + sandbox.gateway.guard_path,
            instructions=self._news.system_prompt(environment, sandbox.hosts),
            agents=extensions.agents,
            servers=configured,
            reports_denials=state.contained,
        )
        command = claude.Command(
            self._tools,
            self._step.connection,
            self._segment,
            self._step.model,
            conversation.session_id(state.id, self._attempt.number),
            turns_used=sum(each.requests for each in segment_order.gave_way_to(state, self._attempt)),
            skills=skills,
        )
        shares.append(Share(sandbox.conversations, target=Path(environment.config_dir, conversation.FOLDER)))
        # Only its shell's PATH leads into the workspace: the agent's own program must never start one that
        # it wrote. A reviewer's does so last, so that the work cannot stand in for its `git` or `cat`.
        env = lead_path_to(sandbox.installed_programs, folder, first=not self._segment.review)
        env |= command.variables(environment, sandbox.gateway.placeholder)

        def start(command: claude.Command) -> AbstractContextManager[Process]:
            for entry in sandbox.conversations.iterdir():  # An earlier start has used the session's id.
                remove_tree(entry)
            argv = command.argv(environment.claude, folder)
            return sandbox.start(argv, stdin=claude.message(self._text_to_send), env=env, shares=shares)

        with written_settings(folder, settings):
            if not all(server.is_wholly_allowed(self._rules) for server in servers):
                command = replace(command, hidden_tools=self._unlisted_tools(start(command)))
            if self._earlier and self._attempt.continues:
                earlier = shutil.copy(kept_file(self._record, self._earlier), folder)
                with start(replace(command, conversation=Path(earlier))) as process:
                    result, ended = self._follow(process), process.wait()
                if not self._rejected_conversation(result):
                    return result, ended
                self._start_anew("could not be used")
            with start(command) as process:
                return self._follow(process), process.wait()

    def _rejected_conversation(self, result: AgentResult | None) -> bool:
        """Whether Claude Code or the provider failed at once, perhaps because of the old messages."""
        self._sandbox.watchdog.check()
        if self._sandbox.gateway.answers or self._sandbox.gateway.in_trouble:
            return False
        return result is None or not (result.succeeded or result.api_status in (401, 402, 429))

    def _write_skills(self, sandbox: Sandbox) -> Path | None:
        if not (self._context.plan.extensions.skills and "Skill" in self._tools):
            return None
        self._context.plan.extensions.write_skills(folder := sandbox.new_folder("skills"))
        return folder

    def _configure(self, servers: list[McpServer], sandbox: Sandbox) -> tuple[dict[str, object], list[Share]]:
        """Return the MCP servers as Claude Code takes them, and what they need mounted."""
        if not servers:
            return {}, []
        if self._segment.review and any(server.is_program for server in servers):
            launcher, shares = launcher_for_review(self._context, sandbox)
        else:
            launcher, shares = launcher_for_work(self._context, sandbox), []
        return {server.name: server.configuration(launcher) for server in servers}, shares

    def _unlisted_tools(self, started: AbstractContextManager[Process]) -> list[str]:
        """Start Claude Code once with no model, since only a running server can say which tools it has."""
        self._hooks.blocks_prompt = True
        with started as process:
            offered = [
                tool
                for line in event_lines(process.output(), self._stderr.add)
                for tool in mcp_tools_in(line)
            ]
        self._hooks.blocks_prompt = False
        self._sandbox.watchdog.check()
        return [tool for tool in offered if not any(covers_mcp_tool(entry, tool) for entry in self._rules)]

    def _follow(self, process: Process) -> AgentResult | None:
        """Record and report the agent's events until its output ends. Returns its result, if it gave one."""
        record, emit = self._record, self._sandbox.emit
        reader = StreamReader(
            self._hooks,
            self._tools,
            [entry for entry in self._rules if entry.startswith(MCP)],
            said=lambda text: emit(events.Said(record.excerpt(text))),
            retried=lambda text: emit(events.ApiRetried(record.excerpt(text))),
            warned=lambda text: emit(events.Warned(text)),
        )
        for line in map(record.scrub, event_lines(process.output(), self._stderr.add)):
            record.transcribe(self._attempt, line)
            reader.read(line)
            if reader.result:
                self._sandbox.watchdog.expect_exit(0 if reader.has_background_work else EXIT_SECONDS)
        return reader.result

    def _judged(self, tool: str, subject: str, decision: Decision) -> None:
        subject = subject.removeprefix(f"{self._context.workspace.location.seen_root}{os.sep}")
        tool, subject, reason = map(self._record.excerpt, (tool, subject, decision.reason))
        self._sandbox.emit(events.ToolJudged(tool, subject, decision.allowed, decision.gate, reason))

    def _failure(self, result: AgentResult | None, ended: Exit) -> Halt:
        if result is None or result.succeeded:
            stderr = self._record.scrub(self._stderr.last_lines())
            return Halt("error", f"Claude Code ended with exit status {ended.code}.\n{stderr}")
        if result.out_of_turns:
            return Halt("limit", f"It reached its max_turns ({self._segment.max_turns}).")
        # What Claude Code puts first is advice about its own credentials, which are only placeholders here.
        said = result.text[max(result.text.find("API Error: "), 0) :]
        return Halt("error", f"The provider of {self._step.profile} said: {self._record.excerpt(said)}")

    def _read_verdict(self) -> None:
        attempt, text = self._attempt, notes.read(self._context.workspace.location, "verdict")
        attempt.verdict = read_verdict(text)
        if text is None:
            attempt.message = "it did not write .ccr-chain/verdict as a plain file"
        elif attempt.verdict is None:
            attempt.message = f"it wrote {self._record.scrub(text).strip()[:200]!r}, and only `pass` passes"
