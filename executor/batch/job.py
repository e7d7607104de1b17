"""One repository's job, on the machine that runs it. It is an ordinary unattended run."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from executor.batch.cost_cap import ROUNDING_ERROR
from executor.batch.record import folder_of, keep_patch, patch_file
from executor.batch.state import STOPPED_BEFORE_START, JobResult, JobStatus, is_due
from executor.chain.schema import Chain
from executor.crash_log import report_crash
from executor.errors import EXPECTED_ERRORS
from executor.run import loop, recovery
from executor.run.context import open_backend
from executor.run.kept_work import final_outcome, patch_of
from executor.run.plan import Plan, plan_resume, plan_run
from executor.run.record import events
from executor.run.record.private_files import private_folder
from executor.run.record.store import Record
from executor.run.request import RunRequest
from executor.run.stop import Stop
from executor.run.summary import summarize
from executor.workspace.safe_files import write_atomically
from profiles.locations import ccr_home

Report = Callable[[JobResult], None]
"""Is told how the job stands while it runs."""

_WIND_DOWN = 30
"""How many seconds to wait for a run whose submitter was killed to seal its work and release its record."""


@dataclass(frozen=True)
class Job:
    """One repository's job, as it is sent to a worker.

    It holds the names of profiles, and never their keys.
    """

    batch: str
    number: int
    repo: str
    request: RunRequest
    share: float | None = None
    """What it may spend of the batch's cap."""
    retry_failed: bool = False
    earlier_run: str | None = None

    @property
    def patch(self) -> Path:
        """Where the patch is kept on this machine."""
        return patch_file(folder_of(ccr_home(), self.batch), self.number, self.repo)


def plan_for_any_repo(request: RunRequest) -> Plan:
    """Plan the run that every repository will get, with a stand-in URL that is never opened."""
    plan = plan_run(replace(request, repo="https://repository.invalid/any"))
    location = replace(plan.state.location, source="each repository")
    return replace(plan, state=plan.state.model_copy(update={"location": location}))


def check_sandbox(request: RunRequest) -> None:
    """Start an empty sandbox, so that an unfit engine fails once and an image is pulled once."""
    plan = plan_for_any_repo(request)
    with open_backend(plan, plan.record.temporary / "cache") as backend:
        backend.prepare(lambda _: None)


def runs_begun(batch: str) -> dict[int, str]:
    """Return the id of the run that this machine began for each job of the batch, by the job's number."""
    return {int(path.stem): path.read_text("ascii") for path in _run_id_folder(batch).glob("*.run")}


def run_job(job: Job, report: Report, stop: Stop) -> JobResult:
    """Resume the job's run if this machine has one, or else start it. Never raises: a failure is a result."""
    try:
        record = _continue_earlier_run(job, report, stop) or _start(job, report, stop)
        result = _result(record, _job_status(job, record))
        report(result.model_copy(update={"outcome": "running"}))  # its cost counts, even if no patch follows
        keep_patch(job.patch, patch_of(record))
    except KeyboardInterrupt:
        return STOPPED_BEFORE_START
    except EXPECTED_ERRORS as error:
        return JobResult(outcome="error", message=str(error))
    except Exception as error:  # one repository's surprise must not end the others
        return JobResult(outcome="error", message=report_crash(error))
    return result


def _start(job: Job, report: Report, stop: Stop) -> Record:
    stop.check()
    loaded = replace(job.request.loaded, chain=_within_share(job, spent=0))
    plan = plan_run(replace(job.request, loaded=loaded, repo=job.repo))
    private_folder(_run_id_folder(job.batch))
    write_atomically(_run_id_file(job), plan.state.id)
    loop.start_run(plan, _reporting(plan.record, report), None, stop)
    return plan.record


def _continue_earlier_run(job: Job, report: Report, stop: Stop) -> Record | None:
    home, id_file = ccr_home(), _run_id_file(job)
    run_id = id_file.read_text("ascii") if id_file.exists() else None
    if run_id is None or not (home / "runs" / run_id / "run.json").exists():
        return None
    record = Record.load(home, run_id)
    with record.held(_WIND_DOWN):
        if record.state.discarded:
            return None
    with recovery.hold_stopped_run(record):
        if is_due(_job_status(job, record), job.retry_failed) and not final_outcome(record):
            record.state.chain = _within_share(job, spent=record.state.cost_usd or 0)
            # The job carries the chain with its secrets, so the record's redacted copy is not needed.
            record.state.redacted = [part for part in record.state.redacted or ["input"] if part != "chain"]
            plan = plan_resume(
                record, auto=True, keep=True, input=job.request.input, max_wait=job.request.max_wait
            )
            loop.continue_run(plan, _reporting(record, report), None, stop)
    return record


def _run_id_folder(batch: str) -> Path:
    """The folder with a file for each job that this machine began, which holds the id of its run."""
    return folder_of(ccr_home(), batch) / "begun"


def _run_id_file(job: Job) -> Path:
    return _run_id_folder(job.batch) / f"{job.number}.run"


def _within_share(job: Job, spent: float) -> Chain:
    """Return the job's chain, with its cap lowered so that it spends at most its share beyond `spent`."""
    chain = job.request.loaded.chain
    if job.share is None or (chain.max_cost_usd is not None and chain.max_cost_usd <= spent + job.share):
        return chain
    return chain.model_copy(update={"max_cost_usd": spent + job.share})


def _job_status(job: Job, record: Record) -> JobStatus:
    state, cap = record.state, record.state.chain.max_cost_usd
    if state.outcome is None or state.outcome.reason == "signal" or state.resume_after:
        return "interrupted"
    if state.outcome.exit_code == 0:
        return "passed"
    used_up = (
        cap is not None
        and cap != job.request.loaded.chain.max_cost_usd
        and (state.cost_usd or 0) + ROUNDING_ERROR >= cap
    )
    return "capped" if state.outcome.reason == "limit" and used_up else "failed"


def _reporting(record: Record, report: Report) -> events.Emit:
    def emit(event: events.Event) -> None:
        if isinstance(event, events.Started | events.Ended | events.TokensUsed | events.Waiting):
            report(_result(record, "running"))

    return emit


def _result(record: Record, outcome: JobStatus) -> JobResult:
    summary = summarize(record)
    summary["message"] = record.scrub(summary["message"])
    message = "It used up its share of the batch's cap." if outcome == "capped" else summary["message"]
    return JobResult(outcome=outcome, message=message, summary=summary)
