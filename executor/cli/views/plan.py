"""The plan as the user reads it before anything starts."""

from collections.abc import Iterator
from urllib.parse import urlsplit

import click

from executor.chain.schema import Segment
from executor.escaping import one_line
from executor.run.guard_policy import allowed_tools
from executor.run.plan import Plan
from executor.run.record.state import RunState
from executor.run.steps import AgentStep, Step
from executor.wording import counted, duration

_REDLINES = "rm -rf, git push, shutdown, mkfs, dd if=, disk writes, fork bombs"


def plan_lines(plan: Plan, *, dry_run: bool = False) -> Iterator[str]:
    state = plan.state
    chain = state.chain
    yield f"{click.style('Chain', bold=True)} {one_line(chain.name)}" + (
        "" if dry_run else f", run {state.id}"
    )
    yield _field("backend", state.backend + _limits(state))
    yield from (f"    {line}" for line in state.backend_traits.description)
    yield _field("workspace", state.location.traits.description.format(state.location.source))
    if state.isolated:
        yield _field("at the end", _ending(plan))
    yield _field("redlines", _REDLINES)
    if chain.max_cost_usd is not None:
        yield _field("cost cap", f"${chain.max_cost_usd:g}")
    if chain.copy_files:
        yield _field("copies", ", ".join(chain.copy_files))
    if chain.allow_sensitive:
        yield _field("may merge", ", ".join(chain.allow_sensitive))
    for index, step in plan.steps.items():
        kind = " (review)" if step.segment.review else ""
        if step.segment.optional:
            kind += " (optional)"
        yield f"{index + 1}. {click.style(one_line(step.segment.name), bold=True)}{kind}"
        yield from (_field(name, value) for name, value in _step_fields(step) if value)


def grant_lines(plan: Plan) -> Iterator[str]:
    """Yield the lines that name the granted files, paths and hosts, which are shown even under `-q`."""
    if copies := plan.state.chain.copy_files:
        yield one_line(f"Copied into the workspace: {', '.join(copies)}")
    for step in plan.steps.values():
        for kind, granted in (("paths", _paths(step)), ("hosts", ", ".join(step.segment.allow_hosts))):
            if granted:
                yield one_line(f"{step.segment.name} is granted the {kind}: {granted}")


def _field(name: str, value: str) -> str:
    return f"  {click.style(f'{name:<10}', dim=True)} {one_line(value)}"


def _limits(state: RunState) -> str:
    if not state.contained:
        return ""
    limits = state.chain.container
    cpus = f", {limits.cpus:g} CPUs" if limits.cpus else ""
    image = f"{limits.image}, " if limits.image else ""
    return f" ({image}{limits.memory / 2**20:.0f} MiB, {limits.pids} processes{cpus})"


def _ending(plan: Plan) -> str:
    state = plan.state
    if state.keep:
        return "kept, never merged"
    needs = []
    if any(segment.review for segment in state.chain.segments):
        needs.append("the review passes")
    if not plan.auto:
        needs.append("you approve")
    condition = f" if {' and '.join(needs)}" if needs else ""
    return f"merged into {state.location.start_branch or 'your files'}{condition}"


def _step_fields(step: Step) -> Iterator[tuple[str, str]]:
    segment = step.segment
    if isinstance(step, AgentStep):
        connection = step.connection
        host = urlsplit(connection.url).hostname
        yield "profile", f"{step.profile} at {host}, model {connection.model or 'by default'}"
        yield "not used", ", ".join(connection.dropped)
        yield "tools", ", ".join(allowed_tools(segment)) or "none"
    else:
        yield "run", step.command.strip()
    yield "redlines", ", ".join(segment.deny_commands)
    yield "paths", _paths(step)
    yield "hosts", ", ".join(segment.allow_hosts)
    yield "env", ", ".join(segment.env)
    yield "limits", ", ".join(_segment_limits(segment))
    if segment.is_check and not segment.recheck:
        yield "recheck", "never: it need not pass on what is merged"
    if retry := segment.retry:
        yield "retry", f"from {retry.start}, at most {counted(retry.max, 'time')}"


def _segment_limits(segment: Segment) -> Iterator[str]:
    if "timeout" in segment.model_fields_set:
        yield duration(segment.timeout)
    if segment.max_turns:
        yield f"{segment.max_turns} turns"
    if segment.max_cost_usd:
        yield f"${segment.max_cost_usd:g}"


def _paths(step: Step) -> str:
    return ", ".join(
        f"{path.path}"
        + (f" -> {path.resolved}" if path.resolved != path.path else "")
        + (" (read-only)" if path.read_only else " (read-write)")
        for path in step.paths
    )
