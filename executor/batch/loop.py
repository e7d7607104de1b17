"""The batch loop: keeps `--jobs` jobs going, within the cap, until none is left or the batch is stopped."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass

from executor.batch.cost_cap import CostCap
from executor.batch.job import Job
from executor.batch.job_runner import JobRunner, Unavailable
from executor.batch.record import Batch
from executor.batch.state import JobResult
from executor.run.request import RunRequest
from executor.run.stop import Halt, Stop

Show = Callable[[int, JobResult], None]
"""Is told, from any thread, how the job of that number now stands."""

_TICK = 0.1


@dataclass(frozen=True)
class _RunningJob:
    job: Job
    before: JobResult
    stop: Stop


class BatchLoop:
    def __init__(self, batch: Batch, request: RunRequest, runner: JobRunner, *, retry_failed: bool) -> None:
        self._batch, self._request, self._runner, self._retry_failed = batch, request, runner, retry_failed
        state, results = batch.state, batch.results
        self.waiting = deque(batch.due(retry_failed))
        self.slots = state.jobs or runner.slots
        self.running: dict[Future[JobResult], _RunningJob] = {}
        cap = state.max_cost_usd
        self._cost_cap = None if cap is None else CostCap(cap, state.chain.max_cost_usd, results.values())
        self._interrupts = 0
        self._halt: Halt | None = None

    def interrupt(self) -> None:
        """Stop the jobs or, on a second call, stop waiting for them. This is safe in a signal handler."""
        self._interrupts += 1

    @property
    def interrupted(self) -> bool:
        return self._interrupts > 0

    def run(self, show: Show) -> Halt | None:
        """Run the waiting jobs. Returns what cut the batch short, if anything did."""
        pool = ThreadPoolExecutor(self.slots, "job")
        try:
            while self._interrupts < 2:
                self._start_jobs(pool, show)
                if not self.running:
                    break
                for future in wait(self.running, _TICK, FIRST_COMPLETED).done:
                    self._end(future, show)
                if self.interrupted:
                    self._stop_jobs()
        finally:
            self._stop_jobs()
            pool.shutdown(wait=self._interrupts < 2)
        for running in self.running.values():
            self._batch.note(
                running.job.number, JobResult(outcome="interrupted", message="ccr did not wait for it.")
            )
        return self._why_cut_short()

    def _start_jobs(self, pool: ThreadPoolExecutor, show: Show) -> None:
        while (room := min(self.slots - len(self.running), len(self.waiting))) and not self.interrupted:
            share = None
            if self._halt or (
                self._cost_cap and not (share := self._cost_cap.reserve_budget(room, alone=not self.running))
            ):
                return
            batch, number = self._batch, self.waiting.popleft()
            before = batch.results[number]
            job = Job(
                batch.state.id,
                number,
                batch.repo(number),
                self._request,
                share,
                self._retry_failed,
                before.run,
            )
            running = _RunningJob(job, before, Stop())
            self.running[pool.submit(self._run_job, running, show)] = running

    def _run_job(self, running: _RunningJob, show: Show) -> JobResult:
        def report(news: JobResult) -> None:
            with suppress(OSError):  # a full disk must not reach into the run
                show(running.job.number, self._batch.note(running.job.number, news))

        report(JobResult(outcome="running"))
        return self._runner.run(running.job, report, running.stop)

    def _end(self, future: Future[JobResult], show: Show) -> None:
        running = self.running.pop(future)
        try:
            news = future.result()
        except Unavailable as error:
            self._halt, news = Halt("error", str(error)), running.before
        result = self._batch.note(running.job.number, news)
        if self._cost_cap and running.job.share:
            self._cost_cap.settle(running.job.share, running.before, result)
        show(running.job.number, result)

    def _stop_jobs(self) -> None:
        for running in self.running.values():
            if not running.stop.requested:
                running.stop.request()

    def _why_cut_short(self) -> Halt | None:
        outcomes = {result.outcome for result in self._batch.results.values()}
        if self.interrupted and outcomes != {"passed"}:
            return Halt("signal", "The batch was interrupted.")
        cap = self._batch.state.max_cost_usd
        if not self._halt and cap and (self.waiting or "capped" in outcomes):
            return Halt("limit", f"The cap of ${cap:g} did not stretch to every repository.")
        return self._halt
