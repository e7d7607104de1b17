"""What all the attempts of one run share."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from containers.docker.sandbox import Limits
from executor.backends.protocol import Backend, BackendConfig
from executor.backends.table import make_backend
from executor.run.plan import Plan
from executor.run.record import events
from executor.run.record.private_files import private_folder
from executor.run.stop import Stop
from executor.workspace.protocol import Workspace
from executor.workspace.safe_files import remove_tree


@dataclass
class RunContext:
    """What the attempts of one run share."""

    plan: Plan
    backend: Backend
    workspace: Workspace
    emit: events.Emit
    stop: Stop
    _is_prepared: bool = False

    def prepare_backend(self) -> None:
        """Start the backend, unless that is done. A run that has only its merge left may never need it."""
        if not self._is_prepared:
            self.backend.prepare(lambda text: self.emit(events.Progress(text)))
            self._is_prepared = True


@contextmanager
def backend_for(plan: Plan, cache: Path) -> Iterator[Backend]:
    record, container = plan.record, plan.record.state.chain.container
    limits = Limits(container.image, container.memory, container.cpus, container.pids)
    try:
        config = BackendConfig(
            record.state.id, record.home, private_folder(record.temporary), cache, plan.claude, limits
        )
        with closing(make_backend(record.state.backend, config)) as backend:
            yield backend
    finally:
        remove_tree(record.temporary)
