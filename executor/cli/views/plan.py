"""The plan as the user reads it before anything starts."""

import os
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

import click

from executor.agent.left_out import left_out
from executor.chain.schema import SETUP_INDEX, Segment
from executor.escaping import one_line
from executor.run.guard_policy import allowed_tools
from executor.run.plan import Plan
from executor.run.record.state import RunState
from executor.run.setup.network import network_of_setup
from executor.run.steps import AgentStep, Step
from executor.wording import counted, duration

_REDLINES = "rm -rf, git push, shutdown, mkfs, dd if=, disk writes, fork bombs"


def plan_lines(plan: Plan, *, dry_run: bool = False) -> Iterator[str]:
    state = plan.state
    chain = state.chain
    yield f"{click.style('Chain', bold=True)} {one_line(chain.name)}" + (
        "" if dry_run else f", run {state.id}"
    )
    yield from _decision_lines(plan)
    yield _field("redlines", _REDLINES)
    yield from _extension_lines(plan)
    yield from _project_lines(state)
    for index, step in plan.steps.items():
        kind = " (review)" if step.segment.review else ""
        if step.segment.optional:
            kind += " (optional)"
        yield f"{index + 1}. {click.style(one_line(step.segment.name), bold=True)}{kind}"
        yield from (_field(name, value) for name, value in _step_fields(state, step) if value)
        if chain.is_clean(step.segment):
            yield _field(
                "runs in",
                "a clean checkout"
                + (", and on the starting commit first" if chain.baseline and step.segment.recheck else ""),
            )


def _decision_lines(plan: Plan) -> Iterator[str]:
    """These come first, since they are what a person agrees to by starting the run."""
    state, chain = plan.state, plan.state.chain
    if state.isolated:
        yield _field("at the end", _ending(plan))
    yield _field("workspace", state.location.traits.description.format(state.location.source))
    agents = [step for step in plan.steps.values() if isinstance(step, AgentStep)]
    hosts = (urlsplit(each.connection.url).hostname for step in agents for each in (step, *step.fallbacks))
    if agents:
        yield _field("sent to", ", ".join(dict.fromkeys(map(str, hosts))))
    if chain.max_cost_usd is not None or agents:
        yield _field("cost cap", "none" if chain.max_cost_usd is None else f"${chain.max_cost_usd:g}")
    yield _field("backend", state.backend + _limits(state))
    yield from (f"    {line}" for line in state.backend_traits.description)
    yield from (_field("granted", f"to {name}, the {kind}: {what}") for name, kind, what in _grants(plan))
    if chain.copy_files:
        yield _field("copies", ", ".join(chain.copy_files))
    if chain.allow_sensitive:
        yield _field("may merge", ", ".join(chain.allow_sensitive))


def _extension_lines(plan: Plan) -> Iterator[str]:
    state, found, location = plan.state, plan.extensions, plan.state.location
    fields = {"memory": state.chain.claude.memory, "skills": found.skills, "agents": found.agents}
    yield from (_field(name, ", ".join(names)) for name, names in fields.items() if names)
    for server in found.servers.values():
        values = ", ".join(server.readable_values)
        yield _field(
            "MCP server",
            server.name + (f"; the agent can read its env and headers: {values}" if values else ""),
        )
    source = Path(location.source)
    if source.is_absolute() and any(segment.uses_model for segment in state.chain.segments):
        named = [
            Path(os.path.abspath(Path(state.started_in, os.path.expanduser(name))))
            for name in state.chain.claude.paths
        ]
        named += (source / location.subdir / name for name in state.chain.copy_files)
        phrases = left_out(
            [source, source / location.subdir], named, lacks_ignored_files=location.traits.branch_in_source
        )
        yield from (_field("left out", phrase) for phrase in phrases)


def _project_lines(state: RunState) -> Iterator[str]:
    chain, container = state.chain, state.chain.container
    fields = {
        "built from": (container.dockerfile or container.devcontainer or "") if state.contained else "",
        "packages": ", ".join(container.packages) if state.contained else "",
        "services": ", ".join(f"{name} ({service.image})" for name, service in chain.services.items()),
        "env": ", ".join(chain.env),
        "protects": "" if chain.protect is None else ", ".join(chain.protect) or "nothing",
    }
    yield from (_field(name, value) for name, value in fields.items() if value)
    if recipe := state.recipe:
        for name, found in (("image", recipe.image), ("set-up", recipe.setup), ("tests", recipe.test)):
            if found:
                yield _field("detected", f"the {name}, from {found.source}")
    elif chain.needs_detection:
        yield _field("detected", "what is `auto`, once the repository is cloned")
    if (setup := chain.setup) and setup.command:
        yield f"0. {click.style('setup', bold=True)}"
        yield from (
            _field("" if at else "run", line) for at, line in enumerate(setup.command.strip().split("\n"))
        )
        fields = {
            "inputs": "every file" if setup.inputs is None else ", ".join(setup.inputs) or "none",
            "network": network_of_setup(state) if state.contained else "",
            "env": ", ".join(setup.env),
        }
        yield from (_field(name, value) for name, value in fields.items() if value)


def grant_lines(plan: Plan) -> Iterator[str]:
    """Yield the lines that name the granted files, paths and hosts, which are shown even under `-q`."""
    if copies := plan.state.chain.copy_files:
        yield one_line(f"Copied into the workspace: {', '.join(copies)}")
    yield from (one_line(f"{name} is granted the {kind}: {what}") for name, kind, what in _grants(plan))


def _grants(plan: Plan) -> list[tuple[str, str, str]]:
    state, found = plan.state, []
    if (setup := state.chain.setup) and setup.command:
        segment = state.chain.segment_at(SETUP_INDEX).model_copy(update={"network": network_of_setup(state)})
        secrets = "" if state.untrusted else ", ".join(setup.secrets)
        found += [("setup", "hosts", _hosts(segment)), ("setup", "secrets", secrets)]
    for step in plan.steps.values():
        name = step.segment.name
        found += [(name, "paths", _paths(step)), (name, "hosts", _hosts(step.segment))]
    return [(name, kind, what) for name, kind, what in found if what]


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
    if state.publishes:
        return "pushed to a new branch for a pull request, if it passes"
    if state.keep:
        return "kept, never merged"
    needs = []
    if any(segment.review for segment in state.chain.segments):
        needs.append("the review passes")
    if not plan.auto:
        needs.append("you approve")
    condition = f" if {' and '.join(needs)}" if needs else ""
    form = (
        " as one commit" if state.chain.commit == "squash" and state.location.traits.branch_in_source else ""
    )
    return f"merged into {state.location.start_branch or 'your files'}{form}{condition}"


def _step_fields(state: RunState, step: Step) -> Iterator[tuple[str, str]]:
    segment = step.segment
    if isinstance(step, AgentStep):
        connection = step.connection
        host = urlsplit(connection.url).hostname
        yield (
            "profile",
            f"{step.profile} at {host}, model {step.model or 'by default'}",
        )
        yield (
            "fallback",
            ", ".join(
                f"{each.profile} at {urlsplit(each.connection.url).hostname}" for each in step.fallbacks
            ),
        )
        yield "effort", segment.effort or ""
        yield "not used", ", ".join(connection.dropped)
        yield "tools", ", ".join(allowed_tools(state, segment)) or "none"
    else:
        yield "run", step.command.strip()
    yield "redlines", ", ".join(segment.deny_commands)
    yield "env", ", ".join(segment.env)
    yield "limits", ", ".join(_segment_limits(segment))
    if segment.is_check and not segment.recheck:
        yield "recheck", "never: it need not pass on what is merged"
    if retry := segment.retry:
        yield "retry", f"from {retry.start}, at most {counted(retry.max, 'time')}"


def _hosts(segment: Segment) -> str:
    by_network = {"none": [], "setup": ["those that set-up reached"], "public": ["any public one"]}
    return ", ".join([*by_network[segment.network], *segment.allow_hosts])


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
