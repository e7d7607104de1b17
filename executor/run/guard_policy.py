"""Builds the policy by which the guard judges a segment's tool calls and commands."""

import sys
from collections.abc import Sequence
from pathlib import Path

from executor.agent.briefing import QUESTION, can_ask_question
from executor.backends.protocol import SegmentEnvironment
from executor.chain.schema import Segment
from executor.errors import UsageError
from executor.run.record.state import RunState
from executor.run.steps import AgentStep, CommandStep, Step
from executor.workspace.protocol import NOTES
from guard.judge import judge_command
from guard.policy import Policy
from guard.tools import FILE_TOOLS
from profiles.locations import locate


def allowed_tools(state: RunState, segment: Segment) -> tuple[str, ...]:
    if segment.allow_tools is not None:
        return segment.allow_tools
    return (*FILE_TOOLS, "Skill") if state.chain.claude.skills else FILE_TOOLS


def policy_for(
    step: AgentStep, tools: Sequence[str], state: RunState, environment: SegmentEnvironment, git_dir: Path
) -> Policy:
    """Return the policy for an agent that works in `environment` with the `allow_tools` entries `tools`."""
    own_files = ["verdict", "findings.md"] if step.segment.review else []
    if can_ask_question(tools):
        own_files.append(QUESTION)
    return _policy(step, state)._replace(
        allow_tools=tuple(tools),
        always_write=tuple(str(state.location.seen_cwd / NOTES / name) for name in own_files),
        home=environment.home,
        tmpdir=environment.tmp,
        config_dir=environment.config_dir,
        unseen=environment.unseen,
        scratch_paths=environment.scratch,
        library_paths=environment.libraries,
        git_dir=str(git_dir) if state.contained and state.isolated else None,
    )


def check_command(step: CommandStep, state: RunState) -> None:
    """Have the guard judge a `run:` much like an agent's shell call. Raises UsageError if it refuses."""
    policy, traits = _policy(step, state), state.backend_traits
    policy = policy._replace(
        scratch_paths=traits.scratch_folders,
        home=traits.home_folder or policy.home,
        tmpdir=traits.temp_folder,
        unseen=traits.scratch_folders,
        may_clear_known_paths=True,
    )
    tool, command = "Bash", step.command
    if sys.platform == "win32":
        quoted = " && ".join(filter(str.strip, command.splitlines())).replace("'", "''")
        tool, command = "PowerShell", f"cmd /c '{quoted}'"
    if not (decision := judge_command(policy, tool, command, str(state.location.seen_cwd))).allowed:
        raise UsageError(decision.reason)


def _policy(step: Step, state: RunState) -> Policy:
    ccr_files, location = locate(), state.location
    return Policy(
        workdir=str(location.seen_root),
        workdir_on_host=location.root if location.mount else None,
        allow_paths=tuple(str(path.resolved) for path in step.paths if not path.read_only),
        read_paths=tuple(str(path.resolved) for path in step.paths if path.read_only),
        deny_commands=step.segment.deny_commands,
        home=str(Path.home()),
        private_paths=(str(ccr_files.home), str(ccr_files.profiles_dir), str(ccr_files.db)),
        origin=location.source if location.traits.can_merge and location.mount != location.source else None,
    )
