"""Turns what the user asked for into a new run's state: its backend, its workspace and what is detected."""

import os
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from executor.backends.table import BACKENDS, choose_backend
from executor.chain.load import LoadedChain
from executor.errors import UsageError
from executor.project.files import ProjectFiles
from executor.run.record.amendments import amended
from executor.run.record.redaction import original_chain
from executor.run.record.state import Amendment, FollowUp, RunState
from executor.run.record.store import Record
from executor.run.setup.contents import builds_from_commit, check_contents
from executor.run.setup.detection import awaits_detection, detect_for
from executor.run.setup.secrets import secrets_for
from executor.run.setup.store import size_limit
from executor.wording import listed
from executor.workspace.locate import plan_location
from executor.workspace.mount_path import mount_path
from executor.workspace.starting_files import starting_files

NOTHING_TO_KEEP = "--keep has nothing to keep when segments work in place. Set `isolate: true`."
_FOLLOWS = "\n\nThat follows up on this task, whose work is merged already:\n"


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
    fresh: bool = False
    max_wait: float | None = None
    pr: bool = False
    follows: RunState | None = None
    """The merged run that this one continues."""
    note: str | None = None
    """What the user adds, where the chain takes no input."""


def request_after_merge(record: Record, note: str, amendment: Amendment | None) -> RunRequest:
    """Ask for a new run of a merged run's chain, from the user's HEAD."""
    if not note.strip():
        raise UsageError(f"Run {record.state.id} is merged. Say with -i what a new run should do.")
    state = record.state.model_copy(
        update={"amendments": [*record.state.amendments, *filter(None, [amendment])]}
    )
    chain = amended(original_chain(record), state.amendments)
    loaded = LoadedChain(chain, [], Path(state.chain_file) if state.chain_file else None)
    request = RunRequest(
        loaded,
        Path(state.started_in),
        backend=state.backend,
        follows=state,
        profile=amendment.profile if amendment else None,
    )
    if (task := record.input) is None:
        return replace(request, note=note)
    earlier = task.rpartition(_FOLLOWS)[2].strip()
    return replace(request, input=f"{note.strip()}{_FOLLOWS}{earlier}")


def new_state(request: RunRequest, home: Path) -> tuple[RunState, list[str]]:
    chain, untrusted = request.loaded.chain, request.untrusted or request.repo is not None
    backend = choose_backend(request.backend)
    if untrusted and not BACKENDS[backend].traits.contained:
        raise UsageError(
            f"An untrusted repository needs a container, and the {backend} backend has none. Use "
            "--backend container; on Windows, run ccr in WSL 2, or see `ccr devcontainer init`."
        )
    isolate = untrusted or bool(chain.isolate)
    if request.keep and not isolate:
        raise UsageError(NOTHING_TO_KEEP)
    run_id, chain_file = (
        secrets.token_hex(4),
        request.loaded.path and request.started_in / request.loaded.path,
    )
    location, warnings = plan_location(
        _source(request),
        isolate=isolate,
        untrusted=untrusted,
        chain_name=chain.name,
        run_id=run_id,
        home=home,
        chain_file=chain_file,
    )
    if BACKENDS[backend].traits.contained:
        location = replace(location, mount=mount_path(location, _granted(request)))
    if untrusted and chain_file:
        _refuse_chain_inside(chain_file, location.source)
    if request.repo is not None and chain.workdir != ".":
        warnings.append(f"--repo names the source, so the chain's workdir ({chain.workdir}) is not used.")
    state = RunState(
        id=run_id,
        chain=chain,
        chain_file=str(chain_file or ""),
        started_in=str(request.started_in),
        backend=backend,
        keep=request.keep or request.pr or untrusted,
        publishes=request.pr,
        untrusted=untrusted,
        fresh=request.fresh,
        place=location,
        redacted=[],
    )
    if earlier := request.follows:
        state.follows, state.recipe, state.amendments = earlier.id, earlier.recipe, earlier.amendments
    if request.note:
        state.follow_ups = [FollowUp(after=0, index=0, note=request.note)]
    if request.max_wait is not None:
        state.max_wait = request.max_wait
    return state, warnings + _look_at_project(state)


def _look_at_project(state: RunState) -> list[str]:
    """Detect what the chain leaves open, and check what it asks of the sandbox. Returns warnings."""
    found = starting_files(state.location) if awaits_detection(state) or builds_from_commit(state) else None
    files = ProjectFiles(*found) if found else None
    warnings = check_contents(state, files)
    if not (setup := state.chain.setup):
        return warnings
    secrets_for(state)
    size_limit()
    if setup.secrets and state.untrusted:
        warnings.append(f"An untrusted run gets no secret, so set-up runs without {listed(setup.secrets)}.")
    return warnings + (detect_for(state, files) if files else [])


def _granted(request: RunRequest) -> Iterator[Path]:
    """Yield each of the chain's `allow_paths`, as it is written and as it resolves."""
    for entry in (entry for segment in request.loaded.chain.segments for entry in segment.allow_paths):
        path = request.started_in / os.path.expanduser(entry.path)
        yield from (Path(os.path.abspath(path)), Path(os.path.realpath(path)))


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
