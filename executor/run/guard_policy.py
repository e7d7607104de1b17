"""Builds the policy by which the guard judges a segment's tool calls and commands."""

import sys
from collections.abc import Sequence
from pathlib import Path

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


def allowed_tools(segment: Segment) -> tuple[str, ...]:
    return FILE_TOOLS if segment.allow_tools is None else segment.allow_tools


def policy_for(
    step: AgentStep, tools: Sequence[str], state: RunState, environment: SegmentEnvironment
) -> Policy:
    """Return the policy for an agent that works in `environment` with the `allow_tools` entries `tools`."""
    policy = _policy(step, state)
    notes = state.location.seen_cwd / NOTES
    return policy._replace(
        allow_tools=tuple(tools),
        allow_paths=(*policy.allow_paths, *filter(None, [environment.cache])),
        always_write=(str(notes / "verdict"), str(notes / "findings.md")) if step.segment.review else (),
        home=environment.home,
        tmpdir=environment.tmp,
        config_dir=environment.config_dir,
        unseen=environment.unseen,
    )


def check_command(step: CommandStep, state: RunState) -> None:
    """Have the guard judge a `run:` much like an agent's shell call. Raises UsageError if it refuses."""
    policy, traits = _policy(step, state), state.backend_traits
    own_folders = tuple(filter(None, (traits.cache_folder, traits.home_folder)))
    policy = policy._replace(
        allow_paths=(*policy.allow_paths, *own_folders),
        home=traits.home_folder or policy.home,
        tmpdir=traits.temp_folder,
        unseen=own_folders,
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
