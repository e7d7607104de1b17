"""Builds the policy by which the guard judges a segment's tool calls and commands."""

import sys
from pathlib import Path

from executor.backends.protocol import SegmentEnvironment
from executor.chain.schema import Segment
from executor.errors import UsageError
from executor.run.allow_paths import Granted
from executor.run.record.state import RunState
from executor.workspace.protocol import NOTES
from guard.judge import judge
from guard.policy import Policy
from guard.tools import FILE_TOOLS
from profiles.locations import locate


def allowed_tools(segment: Segment) -> tuple[str, ...]:
    return FILE_TOOLS if segment.allow_tools is None else segment.allow_tools


def policy_for(segment: Segment, paths: Granted, state: RunState, environment: SegmentEnvironment) -> Policy:
    policy = _policy(segment, paths, state)
    notes = state.location.cwd / NOTES
    return policy._replace(
        allow_tools=allowed_tools(segment),
        allow_paths=(*policy.allow_paths, *filter(None, [environment.cache])),
        always_write=(str(notes / "verdict"), str(notes / "findings.md")) if segment.review else (),
        home=environment.home,
        tmpdir=environment.tmp,
        config_dir=environment.config_dir,
        unseen=environment.unseen,
    )


def check_command(segment: Segment, paths: Granted, state: RunState) -> None:
    """Hold a `run:` to the same gates as an agent's shell call."""
    contained = state.backend == "container"
    policy = _policy(segment, paths, state)._replace(tmpdir="/tmp" if contained else None)
    tool, command = "Bash", segment.run or ""
    if sys.platform == "win32":
        quoted = " && ".join(filter(str.strip, command.splitlines())).replace("'", "''")
        tool, command = "PowerShell", f"cmd /c '{quoted}'"
    call = {"tool_name": tool, "tool_input": {"command": command}, "cwd": str(state.location.cwd)}
    if not (decision := judge(policy, call)).allowed:
        raise UsageError(decision.reason)


def _policy(segment: Segment, paths: Granted, state: RunState) -> Policy:
    locations, location = locate(), state.location
    return Policy(
        workdir=location.root,
        allow_paths=tuple(str(path.resolved) for path in paths if not path.read_only),
        read_paths=tuple(str(path.resolved) for path in paths if path.read_only),
        deny_commands=segment.deny_commands,
        home=str(Path.home()),
        private_paths=(str(locations.home), str(locations.profiles_dir), str(locations.db)),
        origin=location.source if location.kind in ("worktree", "snapshot") else None,
    )
