"""The plan as the user reads it before anything starts."""

from collections.abc import Iterator
from urllib.parse import urlsplit

import click

from executor.escaping import one_line
from executor.run.guard_policy import allowed_tools
from executor.run.plan import Plan, Step
from executor.run.record.state import RunState
from executor.wording import counted, duration

_BACKENDS = {
    "container": (
        "Enforced: no network but allow_hosts, no files but the workspace and",
        "allow_paths, no key. Not enforced: disk use. The kernel is shared.",
    ),
    "worktree": (
        "No container. The guard judges tool calls, but code that they run has your",
        "files and network. Not enforced: allow_hosts, allow_paths, container limits.",
    ),
}
_WORKSPACES = {
    "worktree": "a git worktree of {}",
    "snapshot": "a snapshot of {}",
    "clone": "a clean clone of {}",
    "in-place": "in place, in {}: ccr commits nothing, and has nothing to keep or roll back",
}
_REDLINES = "rm -rf, git push, shutdown, mkfs, dd if=, disk writes, fork bombs"


def plan_lines(plan: Plan, *, dry_run: bool = False) -> Iterator[str]:
    state = plan.record.state
    chain = state.chain
    yield f"{click.style('Chain', bold=True)} {one_line(chain.name)}" + (
        "" if dry_run else f", run {state.id}"
    )
    yield _field("backend", state.backend + _limits(state))
    yield from (f"    {line}" for line in _BACKENDS[state.backend])
    yield _field("workspace", _WORKSPACES[state.location.kind].format(state.location.source))
    if state.location.kind != "in-place":
        yield _field("at the end", _ending(plan))
    yield _field("redlines", _REDLINES)
    if chain.max_cost_usd is not None:
        yield _field("cost cap", f"${chain.max_cost_usd:g}")
    if chain.copy_files:
        yield _field("copies", ", ".join(chain.copy_files))
    if chain.allow_sensitive:
        yield _field("may merge", ", ".join(chain.allow_sensitive))
    for index, step in enumerate(plan.steps):
        kind = " (review)" * step.segment.review + " (optional)" * step.segment.optional
        yield f"{index + 1}. {click.style(one_line(step.segment.name), bold=True)}{kind}"
        yield from (_field(name, value) for name, value in _step_fields(step, state, index) if value)


def grant_lines(plan: Plan) -> Iterator[str]:
    """What must be seen even under `-q`."""
    if copies := plan.record.state.chain.copy_files:
        yield one_line(f"Copied into the workspace: {', '.join(copies)}")
    for step in plan.steps:
        for kind, granted in (("paths", _paths(step)), ("hosts", ", ".join(step.segment.allow_hosts))):
            if granted:
                yield one_line(f"{step.segment.name} is granted the {kind}: {granted}")


def _field(name: str, value: str) -> str:
    return f"  {click.style(f'{name:<10}', dim=True)} {one_line(value)}"


def _limits(state: RunState) -> str:
    if state.backend != "container":
        return ""
    limits = state.chain.container
    cpus = f", {limits.cpus:g} CPUs" if limits.cpus else ""
    image = f"{limits.image}, " if limits.image else ""
    return f" ({image}{limits.memory / 2**20:.0f} MiB, {limits.pids} processes{cpus})"


def _ending(plan: Plan) -> str:
    state = plan.record.state
    if state.keep:
        return "kept, never merged"
    needs = ["the review passes"] * any(segment.review for segment in state.chain.segments)
    needs += ["you approve"] * (not plan.auto)
    return f"merged into {state.location.start_branch or 'your files'}" + (
        f" if {' and '.join(needs)}" if needs else ""
    )


def _step_fields(step: Step, state: RunState, index: int) -> Iterator[tuple[str, str]]:
    segment = step.segment
    if connection := step.connection:
        host = urlsplit(connection.url).hostname
        yield "profile", f"{state.profiles[index]} at {host}, model {connection.model or 'by default'}"
        yield "not used", ", ".join(connection.dropped)
        yield "tools", ", ".join(allowed_tools(segment)) or "none"
    else:
        yield "run", (segment.run or "").strip()
    yield "redlines", ", ".join(segment.deny_commands)
    yield "paths", _paths(step)
    yield "hosts", ", ".join(segment.allow_hosts)
    yield "env", ", ".join(segment.env)
    limits = [duration(segment.timeout)] * ("timeout" in segment.model_fields_set)
    limits += [f"{segment.max_turns} turns"] * bool(segment.max_turns)
    limits += [f"${segment.max_cost_usd or 0:g}"] * bool(segment.max_cost_usd)
    yield "limits", ", ".join(limits)
    if segment.review and segment.run and not segment.recheck:
        yield "recheck", "never: it need not pass on what is merged"
    if retry := segment.retry:
        yield "retry", f"from {retry.start}, at most {counted(retry.max, 'time')}"


def _paths(step: Step) -> str:
    return ", ".join(
        f"{path.path}"
        + (f" -> {path.resolved}" if path.resolved != path.path else "")
        + (" (read-only)" if path.read_only else " (read-write)")
        for path in step.paths
    )
