"""The protocol for whatever runs a batch's jobs."""

from collections.abc import Callable
from typing import Protocol, TypeVar

from executor.batch.job import Job, Report
from executor.batch.state import JobResult
from executor.errors import CcrError
from executor.run.stop import Stop

Given = TypeVar("Given")
Answer = TypeVar("Answer")


class Unavailable(CcrError):
    """The job could not be started, and neither can any other, as when the scheduler is gone."""


class JobRunner(Protocol):
    slots: int
    """How many jobs run at once, unless the user says."""

    def call_everywhere(self, question: Callable[[Given], Answer], given: Given) -> list[Answer]:
        """Call a module-level function on each machine that may run jobs. Raises if any call does."""

    def run(self, job: Job, report: Report, stop: Stop) -> JobResult:
        """Run a job at most once, and return when its patch is on this machine. Called from many threads."""
