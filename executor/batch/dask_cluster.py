"""The submitter's side of a Dask cluster. Dask picks the worker; this follows each job and brings it back."""

# mypy: allow-untyped-calls

import json
import logging
import secrets
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any

import dask.config
from dask.utils import parse_timedelta
from distributed import Client, Future, KilledWorker, Security

from executor import __version__
from executor.batch import dask_worker
from executor.batch.dask_address import checked_address
from executor.batch.job import Job, Report, runs_begun
from executor.batch.job_runner import Answer, Given, Unavailable
from executor.batch.record import keep_patch
from executor.batch.state import STOPPED_BEFORE_START, JobResult
from executor.debug_log import is_debugging
from executor.errors import UsageError
from executor.run.stop import Stop

_TLS_VARIABLES = ", ".join(
    f"DASK_DISTRIBUTED__COMM__TLS__{name}" for name in ("CA_FILE", "CLIENT__CERT", "CLIENT__KEY")
)
_LOST = JobResult(
    outcome="lost",
    message="Its worker or the scheduler died. It may have cost money, so it was not started again.",
)
_NO_WORKER = "The scheduler has no worker. Start one with `dask worker`, where ccr is installed."


@contextmanager
def open_cluster(address: str, batch: str) -> Iterator["Cluster"]:
    if not is_debugging():
        logging.disable()  # Dask logs a traceback for each failure that it also raises.
    warnings.filterwarnings("ignore", module="distributed")
    with _connect(address) as client:
        yield Cluster(client, batch)


def _connect(address: str) -> Client:
    tls = address.startswith("tls:")
    security = Security(require_encryption=tls)
    files = security.get_tls_config_for_role("client")
    if tls and not (files["ca_file"] and files["cert"]):
        raise UsageError(f"A tls:// scheduler needs your certificates. Set {_TLS_VARIABLES}.")
    try:
        return Client(address, security=security, set_as_default=False, direct_to_workers=False)
    except OSError as error:
        advice = f"that it is running, and the files in {_TLS_VARIABLES}" if tls else "that it is running"
        raise UsageError(
            f"Cannot reach the scheduler at {address}: {error.__cause__ or error}. Check {advice}."
        ) from None


class Cluster:
    """A `JobRunner` that runs jobs on Dask's workers."""

    def __init__(self, client: Client, batch: str) -> None:
        self._client = client
        self._timeout: float = parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))
        try:
            client.wait_for_workers(1, self._timeout)
        except TimeoutError:
            raise UsageError(_NO_WORKER) from None
        threads = client.nthreads()
        for address in threads:
            checked_address(address)
        self.slots: int = sum(threads.values())
        self._call(dask_worker.check_version, __version__)
        self._begun: dict[str, dict[int, str]] = self._call(runs_begun, batch)

    def call_everywhere(self, question: Callable[[Given], Answer], given: Given) -> list[Answer]:
        return list(self._call(question, given).values())

    def _call(self, question: Callable[..., Any], *given: object, on: str | None = None) -> dict[str, Any]:
        answers = self._client.run(
            dask_worker.answer, question, *given, workers=[on] if on else None, on_error="return"
        )
        for address, answer in answers.items():
            if isinstance(answer, ImportError):
                raise UsageError(
                    f"The worker {address} lacks ccr {__version__} ({answer}). Install it there."
                )
            if isinstance(answer, Exception):
                raise UsageError(f"On the worker {address}: {answer}")
        return dict(answers)

    def run(self, job: Job, report: Report, stop: Stop) -> JobResult:
        key, sent = f"ccr-{secrets.token_hex(16)}", False
        try:
            if self._client.status != "running":
                raise ConnectionError
            with dask_worker.JobQueues(key, self._client) as queues:
                queues.tickets.put(True)
                future, sent = self._submit(job, key), True
                try:
                    result = self._follow(future, queues, report, stop)
                finally:
                    future.release()
        except Unavailable:
            raise
        except (OSError, CancelledError, RuntimeError):
            if not sent:
                raise Unavailable("The scheduler is gone. Start it again, and resume the batch.") from None
            result = _LOST
        except Exception as error:  # whatever a worker raised before it could take the ticket
            result = JobResult(outcome="error", message=f"Its worker could not run it: {error}")
        return self._with_patch(job, result) if result.run and result.outcome != "error" else result

    def _submit(self, job: Job, key: str) -> "Future[str | None]":
        """Submit the job, preferring the worker that has its earlier run, so that none is paid for twice."""
        holders = [
            address
            for address, runs in self._begun.items()
            if job.number in runs and job.earlier_run in (None, runs[job.number])
        ]
        where = {"workers": holders, "allow_other_workers": True} if holders else {}
        future: Future[str | None] = self._client.submit(
            dask_worker.work, job, key, __version__, key=key, **where
        )
        return future

    def _follow(
        self, future: "Future[str | None]", queues: dask_worker.JobQueues, report: Report, stop: Stop
    ) -> JobResult:
        address, told, deadline = None, False, time.monotonic() + self._timeout
        while True:
            try:
                with suppress(TimeoutError):
                    text = future.result(dask_worker.TICK)
                    return _decoded(text) if text else _LOST
            except KilledWorker:
                return _LOST
            for news in map(_decoded, queues.news.get(batch=True)):
                address = news.worker
                report(news)
            if stop.requested and not told:
                if queues.take_ticket():
                    return STOPPED_BEFORE_START
                queues.stops.put(told := True)
            # With no other worker to try the task on, Dask would wait for ever.
            if self._client.nthreads(address and [address]):
                deadline = time.monotonic() + self._timeout
            elif address or time.monotonic() > deadline:
                if queues.take_ticket():
                    raise Unavailable(_NO_WORKER)
                return _LOST

    def _with_patch(self, job: Job, result: JobResult) -> JobResult:
        try:
            keep_patch(job.patch, self._patch(job, str(result.worker)))
        except (UsageError, OSError, KeyError, CancelledError, RuntimeError) as error:
            message = f"Its run ended, but its patch did not arrive. {error}"
            return result.model_copy(update={"outcome": "error", "message": message})
        return result

    def _patch(self, job: Job, address: str) -> Iterator[bytes]:
        offset = 0
        while chunk := self._call(dask_worker.read_patch, job, offset, on=address)[address]:
            offset += len(chunk)
            yield chunk


def _decoded(text: str) -> JobResult:
    return JobResult.model_validate(json.loads(text))
