"""Where a batch's jobs run."""

from collections.abc import Callable
from typing import Protocol, TypeVar

from executor.batch.job import Job, Report
from executor.batch.state import JobResult
from executor.errors import CcrError
from executor.run.stop import Stop

Given = TypeVar("Given")
Answer = TypeVar("Answer")


class Unavailable(CcrError):
    """The job did not start, and no other can."""


class JobRunner(Protocol):
    slots: int
    """How many jobs run at once, unless the user says."""

    def call_everywhere(self, question: Callable[[Given], Answer], given: Given) -> list[Answer]:
        """Call a module's function wherever jobs may run. Raises if any call does."""

    def run(self, job: Job, report: Report, stop: Stop) -> JobResult:
        """Run a job at most once, and return when its patch is on this machine. Called from many threads."""
