"""Checks a segment's `allow_paths`, and lists the paths that a chain may never grant."""

import os
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from containers.docker.engine import engine_socket, other_sockets
from containers.mounts import GrantedPath, grant_path
from executor.agent.binary import find_claude
from executor.chain.schema import Segment
from executor.errors import UsageError
from executor.run.record.state import RunState
from executor.workspace.git.checkout import enclosing_checkout
from executor.workspace.kinds.clone import own_git_dirs
from executor.workspace.locate import git_dirs
from profiles.locations import locate


def grant_paths(segment: Segment, state: RunState) -> tuple[GrantedPath, ...]:
    """Check a segment's `allow_paths`. Raises SandboxError for one that may not be granted.

    A path that `state` already knows keeps the target that it had when the run began, so that a link which
    was planted since is noticed.
    """
    if not segment.allow_paths:
        return ()
    forbidden, granted = _forbidden(state), []
    for entry in segment.allow_paths:
        path = Path(state.started_in, os.path.expanduser(entry.path))
        now = grant_path(path, read_only=entry.read_only, forbidden=forbidden)
        granted.append(replace(now, resolved=Path(state.paths.get(str(now.path), now.resolved))))
    return tuple(granted)


def _forbidden(state: RunState) -> dict[Path, str]:
    locations = locate()
    packages = (Path(__file__).parents[2] / name for name in ("containers", "executor", "guard", "profiles"))
    forbidden = {
        locations.home: "CCR_HOME",
        locations.profiles_dir: "the folder of profiles",
        **dict.fromkeys(locations.profiles_dir.glob("*.json"), "a profile"),  # it may be a link
        locations.db: "cc-switch's database",
        **dict.fromkeys((Path(sys.prefix), *packages, Path(sys.argv[0]).absolute()), "ccr's installation"),
        Path(os.path.realpath(sys.executable)): "ccr's Python",
        Path(os.__file__).parent: "ccr's Python library",
        Path(find_claude()): "the Claude Code binary",
        **dict.fromkeys(_users_git_dirs(state), "your git directory"),
    }
    for socket in filter(None, (engine_socket(), *filter(os.path.exists, other_sockets()))):
        forbidden[socket] = "the engine's socket"
    return forbidden


def _users_git_dirs(state: RunState) -> list[Path]:
    """Return the git directories of the source, and of the repository that ccr was started in."""
    found = git_dirs(state.location)
    if top := enclosing_checkout(Path(state.started_in)):
        found.append(top / ".git")
        with suppress(UsageError):  # its .git leads to a repository that does not know it
            found += own_git_dirs(top)
    return found
