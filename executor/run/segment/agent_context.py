"""Gathers what an agent is told besides its prompt: where it is, the instructions, and news as it works."""

import os
import threading
from dataclasses import asdict
from pathlib import Path

from executor.agent.briefing import Situation, briefing
from executor.agent.instructions import MAIN_FILE, Instruction, InstructionFiles, Instructions
from executor.agent.prompts import describe_chain
from executor.backends.protocol import SegmentEnvironment
from executor.run.context import RunContext
from executor.run.guard_policy import allowed_tools
from executor.run.record import events
from executor.run.record.state import RunState
from executor.run.record.store import Record
from executor.run.segment.prompt_inputs import as_edited
from executor.run.steps import AgentStep
from executor.workspace.protocol import Workspace

_MAX_DENIALS = 10


def record_starting_files(record: Record, workspace: Workspace) -> None:
    """Keep the files and instructions that a model's review needs, before any segment changes them."""
    state = record.state
    has_begun = any(attempt.kind == "segment" for attempt in state.attempts)
    if not has_begun and any(segment.is_model_review for segment in state.chain.segments):
        workspace.keep_start()
        found = {} if state.untrusted else _files(state).of_all_folders()
        record.keep_instructions({folder: list(map(asdict, each)) for folder, each in found.items()})


def _files(state: RunState) -> InstructionFiles:
    return InstructionFiles(
        Path(state.location.root), [Path(state.location.source), state.location.seen_root]
    )


class AgentContext:
    """One attempt's. It is the `News` of `executor.agent.hooks`."""

    def __init__(self, context: RunContext, step: AgentStep, index: int) -> None:
        self._context, self._state, self._step, self._index = context, context.state, step, index
        self._instructions = {"": self._project_instructions()}
        self._briefing = ""
        self._denied: dict[str, None] = {}
        self._lock = threading.Lock()

    def system_prompt(self, environment: SegmentEnvironment, hosts: list[str]) -> str:
        self._briefing = briefing(self._situation(environment, hosts))
        earlier = [as_edited(self._state, at) for at in range(self._index)]
        return _joined(self._for_any_agent(""), describe_chain(earlier) if self._step.segment.review else "")

    def for_new_agent(self, agent: str) -> str:
        self._instructions[agent] = self._instructions[""].for_another_agent()
        return self._for_any_agent(agent)

    def on_touching(self, agent: str, paths: list[str], cwd: str) -> str:
        root, whole = (
            self._state.location.seen_root,
            (Path(os.path.normpath(Path(cwd, path))) for path in paths),
        )
        inside = (path.relative_to(root).as_posix() for path in whole if root in path.parents)
        return self._instructions.get(agent, self._instructions[""]).on_touching(inside)

    def note(self, event: events.Event) -> None:
        """It is called on the gateway's thread."""
        if isinstance(event, events.HostTried) and not event.allowed:
            with self._lock:
                if len(self._denied) < _MAX_DENIALS:
                    self._denied[f"{event.host}:{event.port} ({event.reason})"] = None

    def after_call(self) -> str:
        with self._lock:
            denied, self._denied = self._denied, {}
        advice = (
            "Trying again will not help, and only the user can allow it. Do without it, or say that you "
            "need it."
        )
        return f"ccr's sandbox denied the connection to {', '.join(denied)}. {advice}" if denied else ""

    def _for_any_agent(self, agent: str) -> str:
        return _joined(
            self._briefing, self._context.plan.extensions.memory, self._instructions[agent].at_start()
        )

    def _project_instructions(self) -> Instructions:
        """A reviewer's come from the run's start, not from the work."""
        state, record = self._state, self._context.record
        if state.untrusted:
            return Instructions(lambda _: (), "")
        if not self._step.segment.review:
            return Instructions(_files(state).of_folder, state.location.subdir)
        if (kept := record.instructions) is None:  # The run was begun by a version that did not keep them.
            text = self._context.workspace.read_committed(MAIN_FILE, 200_000) if state.location.base else None
            kept = {"": [{"path": MAIN_FILE, "text": text or ""}]}
        return Instructions(
            lambda folder: [Instruction(**each) for each in kept.get(folder, ())], state.location.subdir
        )

    def _situation(self, environment: SegmentEnvironment, hosts: list[str]) -> Situation:
        state, segment, chain = self._state, self._step.segment, self._state.chain
        later = chain.segments[self._index + 1 :]
        checks = [(each.command, chain.is_clean(each)) for each in later if each.is_check]
        return Situation(
            tools=allowed_tools(state, segment),
            is_review=segment.review,
            contained=state.contained,
            isolated=state.isolated,
            root=str(state.location.seen_root),
            temporary=[environment.tmp, *([f"{environment.home} (your HOME)"] if state.contained else [])],
            writable=[str(each.path) for each in self._step.paths if not each.read_only],
            readable=[str(each.path) for each in self._step.paths if each.read_only],
            hosts=hosts,
            services=list(chain.services),
            deny_commands=segment.deny_commands,
            timeout=segment.timeout,
            is_set_up=bool(chain.setup and chain.setup.command),
            checks=checks,
            is_reviewed=any(each.is_model_review for each in later),
            protects_tests=chain.protect != () and any(is_clean for _, is_clean in checks),
        )


def _joined(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
