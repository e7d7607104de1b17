"""Runs a person's shell or command in a stopped run's sandbox. What it changes is sealed as their edits."""

import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from executor.backends.protocol import Console
from executor.chain.schema import Segment
from executor.errors import UsageError
from executor.run.context import RunContext
from executor.run.record import events
from executor.run.record.state import Attempt
from executor.run.segment.sandbox import Sandbox
from executor.run.steps import CommandStep
from executor.run.user_edits import seal_edits


@dataclass(frozen=True)
class ShellRequest:
    argv: Sequence[str]
    """Empty for an interactive shell."""
    ports: Sequence[tuple[int, int]]
    """Each on the host, and in the sandbox."""
    allow_hosts: Sequence[str]
    network: str | None


def run_shell(context: RunContext, request: ShellRequest, console: Console) -> int:
    state, record = context.state, context.record
    if not state.opened or context.setup_is_due:
        raise UsageError(
            f"Run {state.id} has no workspace that is set up. `ccr runs show {state.id}` says why."
        )
    grants = {"allow_hosts": tuple(request.allow_hosts), "network": request.network or "none"}
    step = CommandStep(Segment.model_validate({"name": "shell", "run": "shell", **grants}), ())
    # It is not recorded as an attempt, since it is no part of the chain.
    attempt = Attempt(number=len(state.attempts) + 1, index=0, name="shell", attempt=1)
    env = {"TERM": os.environ.get("TERM", "xterm")} if console.size else {}
    prompt = (
        rf"PS1=ccr {state.id}:\w\$ "  # The shells that start this one would drop it from the environment.
    )
    own_shell = ["cmd"] if sys.platform == "win32" else ["env", prompt, "bash", "--norc"]
    context.prepare_backend()
    try:
        with Sandbox(context, step, attempt) as sandbox, ExitStack() as published:
            for host_port, port in request.ports:
                published.enter_context(context.backend.publish(host_port, port))
                context.emit(events.Progress(f"Port {port} is at http://127.0.0.1:{host_port}/"))
            with context.stop.interruptible():
                return sandbox.interact(request.argv or own_shell, console, env).code
    finally:
        seal_edits(record, context.workspace)
