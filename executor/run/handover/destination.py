"""Where a run's pull request goes, if it may have one."""

import re
from pathlib import Path

from executor.errors import UsageError
from executor.run.record.state import RunState
from executor.workspace.git.checkout import Checkout
from executor.workspace.git.remote import Remote


def remote_for(state: RunState, name: str | None = None, *, attended: bool = False) -> Remote:
    """Return the remote to push to. Raises UsageError if this run may have no pull request there."""
    if state.untrusted:
        raise UsageError(
            "ccr never pushes an untrusted run's work, since a push runs CI. Read it with `ccr runs diff`."
        )
    if not state.location.traits.branch_in_source:
        raise UsageError("A pull request needs a git repository, and a chain with `isolate: true`.")
    if known := state.pull_request:
        if name not in (None, known.remote):
            raise UsageError(
                f"Run {state.id} was pushed to {known.remote}. Leave --remote out to update that."
            )
        name = known.remote
    return Remote.of(
        Checkout.at(Path(state.location.source)), state.location.start_branch, name, attended=attended
    )


def branch_for(state: RunState, task: str | None) -> str:
    words = re.findall("[a-z0-9]+", (task or state.chain.name)[:200].lower())
    return "ccr/" + "-".join([*(word[:12] for word in words[:5]), state.id])
