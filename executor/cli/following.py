"""Follows a run that another ccr is carrying out."""

import time
from collections.abc import Iterator

from executor.cli.notify import is_attended
from executor.cli.views.runs import recover
from executor.run.record.lookup import is_live
from executor.run.record.store import Record


def while_live(record: Record) -> Iterator[None]:
    """Yield a few times a second until the run is over. `record` then shows how it ended."""
    while is_attended(record) or is_live(record):
        yield
        time.sleep(0.1)
    recover(record)
