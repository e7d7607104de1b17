"""Checks everything that a run needs before anything starts. Planning changes nothing."""

import os
import secrets
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from executor.agent.binary import find_claude
from executor.backends.table import BACKENDS, choose_backend
from executor.chain.load import LoadedChain, check_input
from executor.errors import REFUSALS, UsageError
from executor.run import segment_order
from executor.run.allow_paths import grant_paths
from executor.run.guard_policy import check_command
from executor.run.merge_rules import rechecked_reviews
from executor.run.record.redaction import original_chain, original_input, redacted_edits
from executor.run.record.state import RunState
from executor.run.record.store import Record
from executor.run.steps import AgentStep, CommandStep, Step
from executor.workspace.locate import plan_location
from profiles.catalog import Catalog, Profile, load_catalog
from profiles.connection import connect
from profiles.errors import ProfileError
from profiles.locations import ccr_home

_NOTHING_TO_KEEP = "--keep has nothing to keep when segments work in place. Set `isolate: true`."


@dataclass(frozen=True)
class RunRequest:
    """What the user asked for."""

    loaded: LoadedChain
    started_in: Path
    input: str | None = None
    auto: bool = False
    keep: bool = False
    backend: str | None = None
    profile: str | None = None
    untrusted: bool = False
    repo: str | None = None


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


def plan_run(request: RunRequest, choose: Callable[[Catalog, str], Profile] = Catalog.resolve) -> Plan:
    loaded, home = request.loaded, ccr_home()
    check_input(loaded.chain, request.input)
    state, warnings = _new_state(request, home)
    catalog = load_catalog()
    chosen: dict[str, Profile] = {}

    def profile_of(index: int) -> Profile:
        name = request.profile or loaded.chain.segments[index].profile
        if not name and not catalog.default:
            raise ProfileError(
                "No profile is named. Add `profile:`, pass --profile, or run `ccr default NAME`."
            )
        name = name or "."
        if name not in chosen:
            chosen[name] = choose(catalog, name)
        return chosen[name]

    steps = _steps(state, profile_of, loaded.where)
    warnings = [
        *(loaded.warnings_if_isolated if state.untrusted else loaded.warnings),
        *catalog.warnings,
        *warnings,
    ]
    return _plan(Record(home, state), state, steps, request.input, request.auto, warnings)


def plan_resume(record: Record, *, auto: bool, keep: bool, input: str | None = None) -> Plan:
    """Plan the rest of a recorded run. `input` is needed only if the record lacks it, or a secret in it."""
    catalog = load_catalog()
    if keep and not record.state.isolated:
        raise UsageError(_NOTHING_TO_KEEP)
    state = record.state.model_copy(
        update={"chain": original_chain(record), "keep": record.state.keep or keep}
    )
    if has_segments_left := segment_order.next_index(state) is not None:
        input = original_input(record, input)
        _require_answers(record)
    if keep or has_segments_left:
        state.withdraw_approval()
    steps = _steps(
        state,
        lambda index: catalog.resolve(state.profiles[index]),
        lambda index, _: f"segment {state.chain.segments[index].name!r}",
    )
    return _plan(record, state, steps, input, auto, redacted_edits(state))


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


def _plan(
    record: Record, state: RunState, steps: dict[int, Step], text: str | None, auto: bool, warnings: list[str]
) -> Plan:
    paths = [path for step in steps.values() for path in step.paths]
    looked_up = {
        "paths": state.paths | {str(path.path): str(path.resolved) for path in paths},
        "profiles": {index: step.profile for index, step in steps.items() if isinstance(step, AgentStep)},
    }
    warnings = [*warnings, *(path.warning for path in paths if path.warning), *_host_warnings(state, auto)]
    return Plan(
        record,
        state.model_copy(update=looked_up),
        steps,
        find_claude(),
        text,
        auto,
        tuple(dict.fromkeys(warnings)),
    )


def _new_state(request: RunRequest, home: Path) -> tuple[RunState, list[str]]:
    chain, untrusted = request.loaded.chain, request.untrusted or request.repo is not None
    backend = choose_backend(request.backend)
    if untrusted and not BACKENDS[backend].traits.contained:
        raise UsageError(
            f"An untrusted repository needs a container, and the {backend} backend has none. Use "
            "--backend container; on Windows, run ccr in WSL 2, or see `ccr devcontainer init`."
        )
    isolate = untrusted or bool(chain.isolate)
    if request.keep and not isolate:
        raise UsageError(_NOTHING_TO_KEEP)
    run_id, chain_file = secrets.token_hex(4), request.started_in / request.loaded.path
    location, warnings = plan_location(
        _source(request),
        isolate=isolate,
        untrusted=untrusted,
        chain_name=chain.name,
        run_id=run_id,
        home=home,
        chain_file=chain_file,
    )
    if untrusted:
        _refuse_chain_inside(chain_file, location.source)
    if request.repo is not None and chain.workdir != ".":
        warnings.append(f"--repo names the source, so the chain's workdir ({chain.workdir}) is not used.")
    state = RunState(
        id=run_id,
        chain=chain,
        chain_file=str(chain_file),
        started_in=str(request.started_in),
        backend=backend,
        keep=request.keep or untrusted,
        untrusted=untrusted,
        place=location,
        redacted=[],
    )
    return state, warnings


def _source(request: RunRequest) -> str:
    named = request.loaded.chain.workdir if request.repo is None else request.repo
    if not named:
        raise UsageError("--repo is empty. Give a repository's URL or path.")
    local = request.started_in / os.path.expanduser(named)
    is_url = request.repo is not None and ":" in os.path.splitdrive(named)[1] and not os.path.exists(local)
    return named if is_url else str(local)


def _refuse_chain_inside(chain_file: Path, source: str) -> None:
    from urllib.request import url2pathname

    if source.startswith("file://"):
        source = url2pathname(source.removeprefix("file://"))
    if not os.path.isabs(source):
        return
    spellings = (
        chain_file.resolve(),
        *(folder.resolve() for folder in Path(os.path.abspath(chain_file)).parents),
    )
    if any(path.is_relative_to(Path(source).resolve()) for path in spellings):
        raise UsageError(
            f"The chain file {chain_file} lies inside the untrusted repository, and running a chain file is "
            "running a script. Read it, then copy it outside the repository and run the copy."
        )


def _steps(
    state: RunState, profile_of: Callable[[int], Profile], where: Callable[[int, str], str]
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
                profile = profile_of(index)
                steps[index] = AgentStep(segment, paths, profile.qualified, connect(profile))
            else:
                key = "run"
                steps[index] = step = CommandStep(segment, paths)
                check_command(step, state)
        except REFUSALS as error:
            problems.setdefault(str(error), where(index, key))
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
