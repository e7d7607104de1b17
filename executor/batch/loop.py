"""The batch loop: keep so many jobs going, within the cap, until none is left or the batch is stopped."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass

from executor.batch.cost_cap import Purse
from executor.batch.job import Job
from executor.batch.job_runner import Crew, Unavailable
from executor.batch.record import Batch
from executor.batch.state import Result
from executor.run.plan import Request
from executor.run.stop import Halt, Stop

Show = Callable[[int, Result], None]
"""Is told, from any thread, how the job of that number now stands."""

_TICK = 0.1


@dataclass(frozen=True)
class _Going:
    job: Job
    before: Result
    stop: Stop


class BatchLoop:
    def __init__(self, batch: Batch, request: Request, crew: Crew, *, retry_failed: bool) -> None:
        self._batch, self._request, self._crew, self._retry_failed = batch, request, crew, retry_failed
        state, results = batch.state, batch.results
        self.waiting = deque(batch.due(retry_failed))
        self.slots = state.jobs or crew.slots
        self.going: dict[Future[Result], _Going] = {}
        cap = state.max_cost_usd
        self._purse = None if cap is None else Purse(cap, state.chain.max_cost_usd, results.values())
        self._interrupts = 0
        self._halt: Halt | None = None

    def interrupt(self) -> None:
        """Safe in a signal handler. The first call stops the jobs; the second stops waiting for them."""
        self._interrupts += 1

    @property
    def interrupted(self) -> bool:
        return self._interrupts > 0

    def run(self, show: Show) -> Halt | None:
        """Returns what cut the batch short, if anything did."""
        pool = ThreadPoolExecutor(self.slots, "job")
        try:
            while self._interrupts < 2:
                self._start_jobs(pool, show)
                if not self.going:
                    break
                for future in wait(self.going, _TICK, FIRST_COMPLETED).done:
                    self._end(future, show)
                if self.interrupted:
                    self._stop_jobs()
        finally:
            self._stop_jobs()
            pool.shutdown(wait=self._interrupts < 2)
        for going in self.going.values():
            self._batch.note(
                going.job.number, Result(outcome="interrupted", message="ccr did not wait for it.")
            )
        return self._why_short()

    def _start_jobs(self, pool: ThreadPoolExecutor, show: Show) -> None:
        while (room := min(self.slots - len(self.going), len(self.waiting))) and not self.interrupted:
            share = None
            if self._halt or (self._purse and not (share := self._purse.take(room, alone=not self.going))):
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
            going = _Going(job, before, Stop())
            self.going[pool.submit(self._run_job, going, show)] = going

    def _run_job(self, going: _Going, show: Show) -> Result:
        def report(news: Result) -> None:
            with suppress(OSError):  # a full disk must not reach into the run
                show(going.job.number, self._batch.note(going.job.number, news))

        report(Result(outcome="running"))
        return self._crew.run(going.job, report, going.stop)

    def _end(self, future: Future[Result], show: Show) -> None:
        going = self.going.pop(future)
        try:
            news = future.result()
        except Unavailable as error:
            self._halt, news = Halt("error", str(error)), going.before
        result = self._batch.note(going.job.number, news)
        if self._purse and going.job.share:
            self._purse.settle(going.job.share, going.before, result)
        show(going.job.number, result)

    def _stop_jobs(self) -> None:
        for going in self.going.values():
            if not going.stop.requested:
                going.stop.request()

    def _why_short(self) -> Halt | None:
        outcomes = {result.outcome for result in self._batch.results.values()}
        if self.interrupted and outcomes != {"passed"}:
            return Halt("signal", "The batch was interrupted.")
        cap = self._batch.state.max_cost_usd
        if not self._halt and cap and (self.waiting or "capped" in outcomes):
            return Halt("limit", f"The cap of ${cap:g} did not stretch to every repository.")
        return self._halt
