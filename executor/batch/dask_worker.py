"""What runs on a Dask worker."""

# mypy: allow-untyped-calls

import asyncio
import json
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

from distributed import Client, Queue, Worker, get_client, get_worker

from executor import __version__
from executor.batch.dask_address import checked_address
from executor.batch.job import Job, run_job
from executor.batch.state import JobResult
from executor.errors import EXPECTED_ERRORS, UsageError
from executor.run.stop import Stop

TICK = 0.5
_CHUNK = 4 << 20


class JobQueues:
    """Three queues on the scheduler, between a job and its submitter.

    Dask runs a dead worker's task again whatever its settings, even one that had finished. So the submitter
    puts one ticket in, and only whoever takes it may start the job.
    """

    def __init__(self, key: str, client: Client) -> None:
        self.tickets, self.news, self.stops = (
            Queue(f"{key}-{name}", client) for name in ("tickets", "news", "stops")
        )

    def take_ticket(self) -> bool:
        return bool(self.tickets.get(batch=True))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for queue in (self.tickets, self.news, self.stops):
            queue.close()


def work(job: Job, key: str, version: str) -> str | None:
    """Run a job on this worker. Returns its result as JSON, or None if it was started before."""
    worker = get_worker()
    check_version(version)  # a worker may join after the others were checked
    checked_address(worker.address)
    with JobQueues(key, get_client()) as queues:
        if not queues.take_ticket():
            return None
        latest, stop, over = [JobResult(outcome="running")], Stop(), threading.Event()

        def report(result: JobResult) -> None:
            latest[0] = result

        def keep_in_touch() -> None:
            sent = None
            with suppress(Exception):  # however the scheduler is lost, nobody is left to stop the job
                while not over.is_set() and _is_wanted(worker, key):
                    if latest[0] is not sent:
                        queues.news.put(_encoded(sent := latest[0], worker))
                    if queues.stops.qsize():
                        break
                    over.wait(TICK)
            if not over.is_set():
                stop.request()

        threading.Thread(target=keep_in_touch, daemon=True).start()
        try:
            result = run_job(job, report, stop)
        finally:
            over.set()
        return _encoded(result.model_copy(update={"summary": result.summary or latest[0].summary}), worker)


def _is_wanted(worker: Worker, key: str) -> bool:
    """Whether the job should go on.

    When a submitter dies, Dask marks its tasks as cancelled, and lets them run.
    """
    task = worker.state.tasks.get(key)
    closing = worker.status.name in ("closing", "closed", "failed")
    return task is not None and task.state != "cancelled" and not closing


def _encoded(result: JobResult, worker: Worker) -> str:
    return json.dumps(result.model_dump() | {"worker": worker.address})


async def answer(question: Callable[..., Any], *given: object) -> Any:
    """Call `question` in a thread.

    `Client.run` calls this on the event loop that sends the worker's heartbeats.
    """
    try:
        return await asyncio.to_thread(question, *given)
    except EXPECTED_ERRORS as error:
        return UsageError(str(error))  # raised here, it would be a traceback in the worker's log


def check_version(version: str) -> None:
    if version != __version__:
        raise UsageError(
            f"It has ccr {__version__}, and the submitter {version}. Install one version on both."
        )


def read_patch(job: Job, offset: int) -> bytes:
    if not job.patch.exists():
        return b""
    with job.patch.open("rb") as file:
        file.seek(offset)
        return file.read(_CHUNK)
