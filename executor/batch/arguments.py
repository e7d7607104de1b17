"""Turns the arguments of `ccr batch` into a new batch, or into a recorded one that they must agree with."""

import secrets
from dataclasses import dataclass
from pathlib import Path

from executor.batch.record import Batch, find_batch
from executor.batch.state import BatchState
from executor.chain.load import LoadedChain, check_input
from executor.errors import UsageError
from executor.run.request import RunRequest
from profiles.locations import ccr_home


@dataclass(frozen=True)
class BatchArguments:
    """The arguments of `ccr batch`. None stands for one that was not given."""

    loaded: LoadedChain | None
    repos: list[str] | None
    input: str | None
    profile: str | None
    jobs: int | None
    scheduler: str | None
    max_cost_usd: float | None
    max_wait: float | None

    @property
    def settings(self) -> dict[str, object]:
        """The given arguments among those that may change when a batch is resumed."""
        given = {
            "jobs": self.jobs,
            "scheduler": self.scheduler,
            "max_cost_usd": self.max_cost_usd,
            "max_wait": self.max_wait,
        }
        return {name: value for name, value in given.items() if value is not None}


def new_batch(arguments: BatchArguments, started_in: Path) -> tuple[Batch, RunRequest]:
    if arguments.loaded is None or arguments.repos is None:
        raise UsageError("Give a chain FILE and --repos LIST, or --resume ID.")
    check_input(arguments.loaded.chain, arguments.input)
    state = BatchState(
        id=secrets.token_hex(4),
        chain=arguments.loaded.chain,
        chain_file=str(arguments.loaded.path),
        started_in=str(started_in),
        input=arguments.input,
        profile=arguments.profile,
        repos=arguments.repos,
    ).model_copy(update=arguments.settings)
    return Batch(ccr_home(), state), _request(state, arguments.loaded)


def resumed_batch(arguments: BatchArguments, name: str) -> tuple[Batch, RunRequest]:
    batch = find_batch(ccr_home(), name)
    state = batch.state = batch.state.model_copy(update=arguments.settings)
    for what, given, recorded in (
        ("chain", arguments.loaded and arguments.loaded.chain, state.chain),
        ("list of repositories", arguments.repos, state.repos),
        ("input", arguments.input, state.input),
        ("profile", arguments.profile, state.profile),
    ):
        if given is not None and given != recorded:
            raise UsageError(
                f"Batch {state.id} was started with another {what}. "
                "Leave it out to go on with the recorded one, or start a new batch."
            )
    return batch, _request(state, LoadedChain(state.chain, [], Path(state.chain_file)))


def _request(state: BatchState, loaded: LoadedChain) -> RunRequest:
    return RunRequest(
        loaded, Path(state.started_in), state.input, auto=True, profile=state.profile, max_wait=state.max_wait
    )
