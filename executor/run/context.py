"""What all the attempts of one run share: its plan, backend, workspace and the route that events take."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from executor.agent.binary import ClaudeBinary
from executor.backends.protocol import Backend, BackendConfig
from executor.backends.table import make_backend
from executor.run.plan import Plan
from executor.run.record import events
from executor.run.record.private_files import private_folder
from executor.run.record.state import RunState
from executor.run.record.store import Record
from executor.run.stop import Stop
from executor.workspace.kinds.table import workspace_at
from executor.workspace.protocol import Workspace
from executor.workspace.safe_files import remove_tree


@dataclass
class RunContext:
    plan: Plan
    backend: Backend
    workspace: Workspace
    stop: Stop
    _show: events.Emit
    _is_prepared: bool = False

    @property
    def record(self) -> Record:
        return self.plan.record

    @property
    def state(self) -> RunState:
        return self.plan.record.state

    def emit(self, event: events.Event) -> None:
        """Give an event to the record, and then to the view."""
        self.record.add(event)
        self._show(event)

    def prepare_backend(self) -> None:
        """Start the backend, unless that is done. A run that has only its merge left may never need it."""
        if not self._is_prepared:
            self.backend.prepare(lambda text: self.emit(events.Progress(text)))
            self._is_prepared = True


@contextmanager
def open_run_context(plan: Plan, show: events.Emit, stop: Stop) -> Iterator[RunContext]:
    """Begin to carry a plan out. The caller holds its record, which takes the plan's state from here on."""
    plan.record.state = plan.state
    with open_backend(plan, plan.record.cache) as backend:
        yield RunContext(plan, backend, workspace_at(plan.state.location), stop, show)


@contextmanager
def open_backend(plan: Plan, cache: Path) -> Iterator[Backend]:
    """Make the plan's backend and the run's temporary folder, and remove both on leaving."""
    record, state = plan.record, plan.state
    try:
        config = BackendConfig(
            run_id=state.id,
            home=record.home,
            folder=private_folder(record.temporary),
            cache=cache,
            agent=ClaudeBinary(plan.claude, record.home),
            limits=state.chain.container.limits,
        )
        with closing(make_backend(state.backend, config)) as backend:
            yield backend
    finally:
        remove_tree(record.temporary)
