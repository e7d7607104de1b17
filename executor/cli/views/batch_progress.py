"""A batch while it runs: a line for each job that starts or ends and, on a terminal, the jobs at work."""

import threading
import time
from contextlib import suppress
from typing import Self

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Column, Table
from rich.text import Text

from executor.batch.loop import BatchLoop
from executor.batch.record import Batch
from executor.batch.state import JobResult
from executor.cli.terminal.output import can_redraw, say
from executor.cli.views import wording
from executor.cli.views.batch_results import coloured
from executor.cli.views.live_table import MAX_ROWS
from executor.escaping import one_line
from executor.wording import counted, duration, money


def make_progress(batch: Batch, loop: BatchLoop) -> "LineProgress":
    return (LiveProgress if can_redraw() else LineProgress)(batch, loop)


class LineProgress:
    """Prints a line when a job starts or ends."""

    shows_starts = True

    def __init__(self, batch: Batch, loop: BatchLoop) -> None:
        self._batch, self._loop, self._due = batch, loop, len(loop.waiting)
        self._lock = threading.Lock()
        self._since: dict[int, float] = {}
        self._waiting: object = None
        self._ended = self._not_passed = 0
        self._costs = {number: result.cost_usd for number, result in batch.results.items()}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Printed lines need no clearing up."""

    def show(self, number: int, result: JobResult) -> None:
        repo = one_line(self._batch.repo(number))
        with self._lock:
            self._costs[number] = result.cost_usd
            if result.outcome != "running":
                self._since.pop(number, None)
                self._ended += 1
                self._not_passed += result.outcome != "passed"
                self.write(f"[{self._ended}/{self._due}] {_ending(repo, result)}")
            elif number not in self._since:
                self._since[number] = time.monotonic()
                if self.shows_starts:
                    self.write(f"started {repo}")
            elif (waiting := result.summary.get("waiting")) and waiting != self._waiting:
                self._waiting = waiting
                self.write(wording.waiting_in(result.summary))

    def write(self, text: str) -> None:
        say(text)


def _ending(repo: str, result: JobResult) -> str:
    facts = wording.spending(result.tokens, result.cost_usd or None)
    blocked = sum(segment["blocked"] for segment in result.segments)
    line = ", ".join([f"{coloured(result.outcome, result.outcome)} {repo}", *facts])
    if blocked:
        line += f", {blocked} blocked"
    why = "" if result.outcome == "passed" else wording.clipped(result.message.partition("\n")[0])
    return f"{line}\n  {why}" if why else line


class LiveProgress(LineProgress):
    """Also keeps a table of the running jobs at the bottom of the terminal."""

    shows_starts = False

    def __init__(self, batch: Batch, loop: BatchLoop) -> None:
        super().__init__(batch, loop)
        self._console = Console(stderr=True, highlight=False)
        self._spinner = Spinner("line" if self._console.legacy_windows else "dots", style="cyan")
        self._live = Live(
            console=self._console,
            get_renderable=self._render,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )

    def __enter__(self) -> Self:
        self._live.start(refresh=True)
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self._live.stop()

    def write(self, text: str) -> None:
        with suppress(OSError):
            self._console.print(Text.from_ansi(text), soft_wrap=True)

    def _render(self) -> RenderableType:
        running = list(self._since.copy().items())
        table = Table.grid(
            Column(width=1),
            Column(no_wrap=True, ratio=1),
            Column(no_wrap=True, max_width=16),
            *(Column(no_wrap=True, justify="right", min_width=6) for _ in range(2)),
            padding=(0, 2),
            expand=True,
        )
        for number, since in running[:MAX_ROWS]:
            table.add_row(*self._row(number, since))
        notes = []
        if len(running) > MAX_ROWS:
            notes.append(f"… and {len(running) - MAX_ROWS} more")
        if self._loop.interrupted:
            notes.append("Stopping, and sealing the work. Ctrl-C again quits at once.")
        return Group("", table, *(Text(note, "yellow") for note in notes), self._bar())

    def _row(self, number: int, since: float) -> list[RenderableType]:
        result, repo = self._batch.results[number], one_line(self._batch.repo(number))
        room = max(self._console.width - 46, 10)
        segment = one_line(result.segments[-1]["name"]) if result.segments else "starting"
        return [
            self._spinner,
            Text(repo if len(repo) <= room else f"…{repo[1 - room :]}", "bold"),  # its end tells it apart
            Text(segment),
            duration(time.monotonic() - since),
            counted(result.tokens.total, "token"),
        ]

    def _bar(self) -> RenderableType:
        cap = self._batch.state.max_cost_usd
        facts = [f"{self._ended} of {self._due} done"]
        if self._not_passed:
            facts.append(f"{self._not_passed} not passed")
        facts.append(money(sum(self._costs.values())) + (f" of ${cap:g}" if cap else ""))
        line = Table.grid(Column(ratio=1), Column(no_wrap=True), padding=(0, 2), expand=True)
        line.add_row(ProgressBar(self._due, self._ended), ", ".join(facts))
        return line
