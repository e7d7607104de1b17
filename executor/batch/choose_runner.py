"""Chooses where a batch's jobs run: in this process, or on a Dask cluster."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from executor.batch.dask_address import checked_address
from executor.batch.job import Job, Report, run_job
from executor.batch.job_runner import Answer, Given, JobRunner
from executor.batch.state import JobResult
from executor.errors import UsageError
from executor.run.stop import Stop

LOCAL_JOBS = 4


class LocalJobRunner:
    slots = LOCAL_JOBS

    def call_everywhere(self, question: Callable[[Given], Answer], given: Given) -> list[Answer]:
        return [question(given)]

    def run(self, job: Job, report: Report, stop: Stop) -> JobResult:
        return run_job(job, report, stop)


@contextmanager
def open_job_runner(scheduler: str | None, batch: str) -> Iterator[JobRunner]:
    if scheduler is None:
        yield LocalJobRunner()
        return
    address = checked_address(scheduler)
    if not find_spec("distributed"):
        raise UsageError(
            "--scheduler needs Dask, which is not installed beside ccr. Install ccr with its extra "
            "`cluster`, as in: pipx install --force '.[cluster]'"
        )
    from executor.batch.dask_cluster import open_cluster

    with open_cluster(address, batch) as cluster:
        yield cluster
