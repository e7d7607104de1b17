"""Checks everything that a run needs before anything starts. Planning changes nothing."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from executor.agent.binary import find_claude
from executor.agent.extensions import Extensions, read_extensions
from executor.agent.mcp import servers_for
from executor.chain.load import LoadedChain, check_input
from executor.chain.schema import SETUP_INDEX
from executor.errors import REFUSALS, UsageError
from executor.run import segment_order
from executor.run.allow_paths import grant_paths
from executor.run.cost import stopped_by_own_cap
from executor.run.follow_up import denials, go_back, granted_note, working_segment
from executor.run.guard_policy import allowed_tools, check_command
from executor.run.merge_rules import rechecked_reviews
from executor.run.record import events
from executor.run.record.amendments import amended
from executor.run.record.findings import with_findings
from executor.run.record.redaction import original_chain, original_input, redacted_edits
from executor.run.record.state import Amendment, RunState
from executor.run.record.store import Record
from executor.run.request import NOTHING_TO_KEEP, RunRequest, new_state
from executor.run.setup.detection import awaits_detection, detect_for, files_of
from executor.run.steps import AgentStep, CommandStep, Step
from executor.workspace.isolated_protocol import IsolatedWorkspace
from profiles.catalog import Catalog, Profile, load_catalog
from profiles.connection import connect
from profiles.errors import ProfileError
from profiles.locations import ccr_home


@dataclass(frozen=True)
class Plan:
    record: Record
    state: RunState
    """The state that the run begins with. The record takes it over only when the run does begin."""
    steps: Mapping[int, Step]
    """The segments that may run, by their index in the chain."""
    claude: str
    input: str | None = None
    auto: bool = False
    warnings: tuple[str, ...] = ()
    extensions: Extensions = field(default_factory=Extensions)
    """What the chain's `claude` names. The record keeps none of it, since it may hold secrets."""


def plan_run(request: RunRequest, choose: Callable[[Catalog, str], Profile] = Catalog.resolve) -> Plan:
    loaded, home = request.loaded, ccr_home()
    check_input(loaded.chain, request.input)
    state, warnings = new_state(request, home)
    catalog = load_catalog()
    chosen: dict[str, Profile] = {}

    def profiles_of(index: int) -> list[Profile]:
        segment, earlier = loaded.chain.segments[index], request.follows
        first = request.profile or (earlier.profiles[index] if earlier else segment.profile)
        return list(
            map(look_up, (first, *(earlier.fallbacks.get(index, ()) if earlier else segment.fallback)))
        )

    def look_up(name: str | None) -> Profile:
        if not name and not catalog.default:
            raise ProfileError(
                "No profile is named. Add `profile:`, pass --profile, or run `ccr default NAME`."
            )
        name = name or "."
        if name not in chosen:
            chosen[name] = choose(catalog, name)
        return chosen[name]

    steps = _steps(state, profiles_of, loaded.where)
    warnings = [
        *(loaded.warnings_if_isolated if state.untrusted else loaded.warnings),
        *catalog.warnings,
        *warnings,
    ]
    return _plan(Record(home, state), state, steps, request.input, request.auto, warnings)


def plan_resume(
    record: Record,
    *,
    auto: bool,
    keep: bool,
    input: str | None = None,
    amendment: Amendment | None = None,
    max_wait: float | None = None,
    note: str | None = None,
) -> Plan:
    """Plan the rest of a recorded run. `input` is needed only if the record lacks it, or a secret in it.

    With a `note`, even an empty one, the chain goes back to the segment that does the work.
    """
    catalog = load_catalog()
    if keep and not record.state.isolated:
        raise UsageError(NOTHING_TO_KEEP)
    state = record.state.model_copy(
        update={"chain": original_chain(record), "keep": record.state.keep or keep}
    )
    state.chain = with_findings(state.chain, state.recipe)
    if max_wait is not None:
        state.max_wait = max_wait
    denied = denials(record) if amendment and amendment.opens_network else []
    if amendment:
        amend(state, amendment)
    if note is not None:
        go_back(state, working_segment(state), note)
    elif denied and segment_order.next_index(state) is None:
        go_back(state, denied[0][0].index, granted_note(host for _, host in denied))
    if has_segments_left := segment_order.next_index(state) is not None:
        input = original_input(record, input)
        _require_answers(record)
    else:
        with suppress(UsageError):  # It is needed only if the user sends the chain back at the last pause.
            input = original_input(record, input)
    if keep or has_segments_left:
        state.withdraw_approval()
    steps = _steps(
        state,
        lambda index: list(map(catalog.resolve, (state.profiles[index], *state.fallbacks.get(index, ())))),
        LoadedChain(state.chain, [], None).where,
    )
    return _plan(record, state, steps, input, auto, redacted_edits(state))


def amend(state: RunState, amendment: Amendment) -> None:
    if amendment.profile:
        amendment.profile = load_catalog().resolve(amendment.profile).qualified
        state.profiles = dict.fromkeys(state.profiles, amendment.profile)
    if amendment.max_cost_usd:
        amendment.segment_cap = stopped_by_own_cap(state)
    state.amendments = [*state.amendments, amendment]
    state.chain = amended(state.chain, [amendment])


def with_detection(plan: Plan, workspace: IsolatedWorkspace, emit: events.Emit) -> Plan:
    """Complete the plan of a run whose files could not be read until they were cloned."""
    state = plan.state
    if not awaits_detection(state):
        return plan
    for text in detect_for(state, files_of(workspace, workspace.commits.base)):
        emit(events.Warned(text))
    plan = with_current_segments(plan)
    for step in (*plan.steps.values(), *_setup_steps(state)):
        if isinstance(step, CommandStep):
            check_command(step, state)
    return plan


def with_current_segments(plan: Plan) -> Plan:
    """Bring the steps up to date with the state's chain."""
    segments = plan.state.chain.segments
    return replace(
        plan, steps={index: step.for_segment(segments[index]) for index, step in plan.steps.items()}
    )


def _setup_steps(state: RunState) -> list[CommandStep]:
    setup = state.chain.setup
    return [CommandStep(state.chain.segment_at(SETUP_INDEX), ())] if setup and setup.command else []


def _require_answers(record: Record) -> None:
    """Raise UsageError if a finished segment's answer is lost, since a later prompt may need it."""
    for attempt in segment_order.finished(record.state):
        if attempt.status == "done" and not (path := record.folder_of(attempt) / "answer.md").exists():
            raise UsageError(
                f"The record of run {record.state.id} is not whole: {path} is missing. Put it back to resume "
                f"the run, or take its work as it is with `ccr runs merge {record.state.id}`."
            )


def plan_merge(record: Record) -> Plan:
    """Plan a merge. Only the rechecks can run in it, so it needs no profile."""
    if record.state.override or not (rechecked := rechecked_reviews(record.state)):
        return Plan(record, record.state, {}, claude="")
    state = record.state.model_copy(update={"chain": original_chain(record)})
    segments = {index: state.chain.segments[index] for index in rechecked}
    steps = {index: CommandStep(each, grant_paths(each, state)) for index, each in segments.items()}
    return Plan(record, state, steps, find_claude())


def plan_shell(record: Record) -> Plan:
    return Plan(record, record.state.model_copy(update={"chain": original_chain(record)}), {}, find_claude())


def _plan(
    record: Record, state: RunState, steps: dict[int, Step], text: str | None, auto: bool, warnings: list[str]
) -> Plan:
    paths = [path for step in steps.values() for path in step.paths]
    agents = {index: step for index, step in steps.items() if isinstance(step, AgentStep)}
    looked_up = {
        "paths": state.paths | {str(path.path): str(path.resolved) for path in paths},
        "profiles": {index: step.profile for index, step in agents.items()},
        "fallbacks": {
            index: [each.profile for each in step.fallbacks]
            for index, step in agents.items()
            if step.fallbacks
        },
    }
    extensions = _extensions(state)
    warnings = [
        *warnings,
        *extensions.warnings,
        *(
            text
            for step in agents.values()
            for each in (step, *step.fallbacks)
            for text in each.connection.warnings
        ),
        *(path.warning for path in paths if path.warning),
        *_host_warnings(state, auto),
    ]
    return Plan(
        record,
        state.model_copy(update=looked_up),
        steps,
        find_claude(),
        text,
        auto,
        tuple(dict.fromkeys(warnings)),
        extensions,
    )


def _extensions(state: RunState) -> Extensions:
    """Read what `claude` names, and check that the segments can use it."""
    source = Path(state.location.source)
    repository = source if source.is_absolute() else None
    found = read_extensions(state.chain.claude, Path(state.started_in), repository, untrusted=state.untrusted)
    tools = [(each, allowed_tools(state, each)) for each in state.chain.segments if each.uses_model]
    for segment, entries in tools:
        has_programs = any(server.is_program for server in servers_for(found.servers, entries))
        if has_programs and segment.review and not state.isolated:
            raise UsageError(
                f"The review {segment.name!r} may start an MCP server only from the starting commit's files. "
                "Add `isolate: true`."
            )
    listed = {entry for _, entries in tools for entry in entries}
    for key, named, names in (
        ("skills", found.skills, ["Skill"]),
        ("agents", found.agents, ["Agent", "Task"]),
    ):
        if named and listed.isdisjoint(names):
            found.warnings.append(f"No segment can use `claude.{key}`. List {names[0]} in its allow_tools.")
    return found


def _steps(
    state: RunState, profiles_of: Callable[[int], list[Profile]], where: Callable[[int, str], str]
) -> dict[int, Step]:
    """Look up each segment's profile and paths. Raises one UsageError that lists every problem."""
    steps: dict[int, Step] = {}
    problems: dict[str, str] = {}
    for index, segment in enumerate(state.chain.segments):
        try:
            key = "allow_paths"
            paths = grant_paths(segment, state)
            if segment.uses_model:
                key = "profile"
                first, *others = (
                    AgentStep(segment, paths, each.qualified, connect(each)) for each in profiles_of(index)
                )
                steps[index] = replace(
                    first, fallbacks=tuple(replace(each, is_fallback=True) for each in others)
                )
            else:
                key = "run"
                steps[index] = step = CommandStep(segment, paths)
                check_command(step, state)
        except REFUSALS as error:
            problems.setdefault(str(error), where(index, key))
    for setup in _setup_steps(state):
        try:
            check_command(setup, state)
        except UsageError as error:
            problems.setdefault(str(error), where(SETUP_INDEX, "run"))
    if problems:
        raise UsageError("\n".join(f"{line}: {problem}" for problem, line in problems.items()))
    return steps


def _host_warnings(state: RunState, auto: bool) -> Iterator[str]:
    if state.contained:
        return
    backend = f"the {state.backend} backend"
    if auto:
        yield f"--auto on {backend}: no container and no approval protect this machine."
    if not state.isolated:
        yield f"isolate: false on {backend}: segments change your own files, with no undo."
    if any(segment.allow_hosts for segment in state.chain.segments):
        yield f"allow_hosts is not enforced on {backend}: segments have the whole network."
    if state.chain.pause == "last" and state.chain_file and not auto:
        yield f"pause: last is not possible on {backend}: it pauses after each segment."
