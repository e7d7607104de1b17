"""What is known about a batch: what was asked for, and how each job stands."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from executor.chain.schema import Chain
from executor.run.record.state import Stored, Tokens, now

FORMAT = 1

JobStatus = Literal["waiting", "running", "passed", "failed", "error", "interrupted", "capped", "lost"]


class BatchState(Stored):
    format: int = FORMAT
    id: str
    started: datetime = Field(default_factory=now)
    chain: Chain
    chain_file: str
    started_in: str
    input: str | None = None
    profile: str | None = None
    repos: list[str]
    jobs: int | None = None
    scheduler: str | None = None
    max_cost_usd: float | None = None
    max_wait: float | None = None


class JobResult(Stored):
    """The status of one repository's job. It is all that a worker sends back, besides the patch."""

    outcome: JobStatus = "waiting"
    message: str = ""
    summary: dict[str, Any] = Field(default_factory=dict)
    """The `--json` summary of the job's run, once it has one."""
    worker: str | None = None
    earlier_cost_usd: float = 0
    """The cost of earlier runs of this job, which were lost with the machine that held them."""

    @property
    def run(self) -> str | None:
        return self.summary.get("id")

    @property
    def segments(self) -> list[dict[str, Any]]:
        return list(self.summary.get("segments", ()))

    @property
    def tokens(self) -> Tokens:
        return Tokens.sum(Tokens(**segment["tokens"]) for segment in self.segments)

    @property
    def cost_usd(self) -> float:
        return self.earlier_cost_usd + sum(float(segment["cost_usd"] or 0) for segment in self.segments)

    @property
    def seconds(self) -> float:
        return sum(float(segment["seconds"]) for segment in self.segments)


STOPPED_BEFORE_START = JobResult(outcome="interrupted", message="The batch was stopped before its run began.")


def is_due(outcome: JobStatus, retry_failed: bool) -> bool:
    """Whether a job with this status has anything left to run."""
    return retry_failed if outcome == "failed" else outcome != "passed"
