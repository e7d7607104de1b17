"""What all the attempts of one run share: its plan, backend, workspace and the route that events take."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from executor.agent.binary import ClaudeBinary
from executor.backends.protocol import Backend, BackendConfig
from executor.backends.table import make_backend
from executor.run.plan import Plan
from executor.run.record import events, live_status
from executor.run.record.private_files import private_folder
from executor.run.record.state import RunState
from executor.run.record.store import Record
from executor.run.setup.contents import builds_from_commit, contents_of, with_image_from_commit
from executor.run.stop import Stop
from executor.workspace.isolated_protocol import IsolatedWorkspace
from executor.workspace.kinds.table import workspace_at
from executor.workspace.protocol import Workspace
from executor.workspace.safe_files import remove_tree


@dataclass
class RunContext:
    plan: Plan
    workspace: Workspace
    stop: Stop
    _show: events.Emit
    _cleanup: ExitStack
    _backend: Backend | None = None
    _backend_config: BackendConfig | None = None
    _is_prepared: bool = False
    waited: float = 0
    """The seconds that this start of the run has waited for providers."""

    @property
    def record(self) -> Record:
        return self.plan.record

    @property
    def state(self) -> RunState:
        return self.plan.record.state

    @property
    def isolated_workspace(self) -> IsolatedWorkspace:
        """The workspace of a chain that was only accepted because it has `isolate: true`."""
        return cast(IsolatedWorkspace, self.workspace)

    @property
    def setup_is_due(self) -> bool:
        setup = self.state.chain.setup
        return bool(setup and setup.command) and self.isolated_workspace.setup_files is None

    @property
    def backend(self) -> Backend:
        """It is made when it is first needed, since its image may depend on the workspace's files."""
        if self._backend is None:
            workspace = self.isolated_workspace if builds_from_commit(self.state) else None
            self._backend_config = self._backend_config or _config_for(
                self.plan, self.record.cache, workspace
            )
            self._backend = make_backend(self.state.backend, self._backend_config)
            self._cleanup.callback(self.release_backend)
        return self._backend

    def release_backend(self) -> None:
        """End the run's containers, services included, until the backend is next prepared."""
        if backend := self._take_backend():
            backend.close()

    def release_backend_meanwhile(self) -> None:
        """Like `release_backend`, but in a thread, which only the end of the run waits for."""
        if backend := self._take_backend():
            self._cleanup.callback(ThreadPoolExecutor(1).submit(backend.close).result)

    def _take_backend(self) -> Backend | None:
        backend, self._backend, self._is_prepared = self._backend, None, False
        return backend

    def emit(self, event: events.Event) -> None:
        """Give an event to the record, and then to the view."""
        self.record.add(event)
        self._show(event)

    def prepare_backend(self) -> None:
        """Start the backend, unless that is done. A run that has only its merge left may never need it."""
        if not self._is_prepared:
            self.backend.prepare(lambda text: self.emit(events.Progress(text)))
            self._is_prepared = True

    def waiting_for(self, what: str) -> Callable[[], None]:
        """Return a callback for a wait. It reports `what` once, and lets a signal end the wait."""
        unsaid = [what]

        def waiting() -> None:
            self.stop.check()
            if unsaid:
                self.emit(events.Progress(unsaid.pop()))

        return waiting


@contextmanager
def open_run_context(plan: Plan, show: events.Emit, stop: Stop) -> Iterator[RunContext]:
    """Begin to carry a plan out. The caller holds its record, which takes the plan's state from here on."""
    plan.record.state = plan.state
    with (
        _temporary_folder(plan.record),
        stop.requested_by_file(plan.record.temporary / live_status.STOP_REQUEST),
        ExitStack() as cleanup,
    ):
        yield RunContext(plan, workspace_at(plan.state.location), stop, show, cleanup)


@contextmanager
def open_backend(plan: Plan, cache: Path) -> Iterator[Backend]:
    """Make the plan's backend with no workspace, to see whether it starts."""
    with (
        _temporary_folder(plan.record),
        closing(make_backend(plan.state.backend, _config_for(plan, cache, None))) as backend,
    ):
        yield backend


@contextmanager
def _temporary_folder(record: Record) -> Iterator[None]:
    try:
        private_folder(record.temporary)
        yield
    finally:
        remove_tree(record.temporary)


def _config_for(plan: Plan, cache: Path, builds_from: IsolatedWorkspace | None) -> BackendConfig:
    record, state = plan.record, plan.state
    limits, contents = state.chain.container.limits, contents_of(state)
    if builds_from:
        limits, contents = with_image_from_commit(state, builds_from, record.temporary / "build")
    agent = ClaudeBinary(plan.claude, record.home)
    return BackendConfig(state.id, record.home, record.temporary, cache, agent, limits, contents)
