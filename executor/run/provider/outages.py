"""Waits for a provider that is out of service, or goes on with a fallback.

The gateway sits out a short wait while the agent's request stays open. For a long one the attempt ends, the
containers go, and a new attempt takes the conversation up afterwards.
"""

import hashlib
import math
import os
import time
from contextlib import suppress
from datetime import UTC, datetime

from containers.gateway import Patience, ProviderHealth, Trouble
from executor.chain.values import parse_time
from executor.errors import UsageError
from executor.run.context import RunContext
from executor.run.record import events
from executor.run.steps import AgentStep
from executor.run.stop import Halt
from executor.wording import clock_time, duration
from profiles.connection import Connection

_LONG_WAIT = "45s"
_LONG_WAITS_BEFORE_FALLBACK = 4
_SILENCE_VARIABLES, _SILENCE = ("CLAUDE_STREAM_IDLE_TIMEOUT_MS", "API_TIMEOUT_MS"), 300.0
_HEALTH: dict[tuple[str, str, str | None], ProviderHealth] = {}
"""All the runs of this process share it, so a batch's jobs wait together."""


def long_wait() -> float:
    try:
        return parse_time(os.environ.get("CCR_LONG_WAIT") or _LONG_WAIT)
    except ValueError as error:
        raise UsageError(f"CCR_LONG_WAIT {error}. Fix or unset it.") from None


def provider_id(connection: Connection) -> str:
    """The address itself may hold a secret."""
    return hashlib.sha256(connection.url.encode()).hexdigest()[:16]


def _health(step: AgentStep) -> ProviderHealth:
    connection = step.connection
    return _HEALTH.setdefault((connection.url, connection.key or step.profile, step.model), ProviderHealth())


def patience_for(context: RunContext, step: AgentStep) -> Patience:
    health, own = _health(step), provider_id(step.connection)
    if any(each.provider == own and (each.tokens.total or each.gave_way) for each in context.state.attempts):
        health.has_answered = True
    return Patience(health, long_wait(), _allowance(context), _longest_silence(step.connection))


def _allowance(context: RunContext) -> float:
    return max(context.state.max_wait - context.waited, 0)


def _longest_silence(connection: Connection) -> float:
    for name in _SILENCE_VARIABLES:
        with suppress(KeyError, ValueError):
            if 0 < (seconds := float(connection.agent_env[name]) / 1000) < math.inf:
                return seconds
    return _SILENCE


def waiting_event(step: AgentStep, trouble: Trouble | None, until: float) -> events.Waiting:
    return events.Waiting(f"{step.profile} {trouble.reason}", until) if trouble else events.Waiting()


def await_provider(context: RunContext, step: AgentStep) -> AgentStep:
    """Return the step with the first of its profiles that is in service. Raises Halt past `max_wait`."""
    while True:
        left = _allowance(context)
        bearable = min(long_wait() * _LONG_WAITS_BEFORE_FALLBACK, left)
        choices = (step, *step.fallbacks)
        soonest = min(choices, key=lambda each: _health(each).until)
        chosen = next((each for each in choices if not _health(each).outlasts(bearable)), soonest)
        health = _health(chosen)
        if health.delay > left:
            raise _past_max_wait(context, chosen)
        if not health.outlasts(long_wait()):
            break
        _wait_for(context, chosen)
    if chosen is not step and (trouble := _health(step).trouble):
        context.emit(
            events.Warned(
                f"{step.profile} {trouble.reason}, so {step.segment.name!r} goes on with {chosen.profile}."
            )
        )
    context.prepare_backend()
    return chosen


def _wait_for(context: RunContext, step: AgentStep) -> None:
    health, began = _health(step), time.time()
    context.release_backend()
    context.emit(waiting_event(step, health.trouble, until := health.until))
    while time.time() < until:
        context.stop.check()
        time.sleep(0.05)
    context.waited += time.time() - began
    context.emit(events.Waiting())


def _past_max_wait(context: RunContext, step: AgentStep) -> Halt:
    state, health = context.state, _health(step)
    trouble = health.trouble or Trouble("is out of service")
    state.resume_after = datetime.fromtimestamp(health.until, UTC)
    when = f"after {clock_time(health.until)}" if trouble.seconds else "when it is back"
    return Halt(
        "limit",
        f"{step.profile} {trouble.reason}, and to wait would pass --max-wait ({duration(state.max_wait)}). "
        f"Resume the run {when}, or with a longer --max-wait or another --profile.",
    )
