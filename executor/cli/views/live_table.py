"""On a terminal, keeps a table of the segments below the lines that scroll by."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Self

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Column, Table
from rich.text import Text

from executor.chain.schema import SETUP_INDEX
from executor.cli.terminal.output import Verbosity
from executor.cli.terminal.wrapping import print_folded
from executor.cli.views import wording
from executor.cli.views.event_lines import LineView
from executor.escaping import one_line
from executor.run.record import events
from executor.run.record.state import Attempt, RunState
from executor.wording import counted, duration

MAX_ROWS = 12


class LiveView(LineView):
    shows_calls = False

    def __init__(self, state: RunState, verbosity: Verbosity) -> None:
        super().__init__(state, verbosity)
        self._console = Console(stderr=True, highlight=False)
        self._spinner = Spinner("line" if self._console.legacy_windows else "dots", style="cyan")
        self._doing, self._since = "", time.monotonic()
        self._live: Live | None = None

    def __enter__(self) -> Self:
        self._live = Live(
            console=self._console,
            get_renderable=self._render,
            transient=True,
            refresh_per_second=8,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._live.start(refresh=True)
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            with suppress(OSError):
                self._live.stop()

    @contextmanager
    def suspended(self) -> Iterator[None]:
        self.__exit__()
        try:
            yield
        finally:
            with suppress(OSError):
                self.__enter__()

    def show(self, event: events.Event) -> None:
        match event:
            case events.Started() | events.Ended():
                self._doing, self._since = "", time.monotonic()
            case events.Waiting():
                self._doing = f"Waiting {wording.waiting(event.reason, event.until)}" if event.until else ""
            case events.Progress():
                self._doing = event.text
            case events.ToolJudged():
                self._doing = f"{event.tool} {event.subject}"
        super().show(event)

    def write(self, text: str) -> None:
        with suppress(OSError):
            print_folded(self._console, text)

    def _render(self) -> RenderableType:
        segments, attempts = self.state.chain.segments, self.state.attempts
        # A baseline or a comparison has a row only while it runs.
        shown = (
            each
            for each in attempts
            if each.kind in ("segment", "recheck", "setup") or each.status == "running"
        )
        latest = {attempt.index: attempt for attempt in shown}
        first = max(0, min((attempts[-1].index if attempts else 0) - 3, len(segments) - MAX_ROWS))
        columns = [Column(no_wrap=True, width=1), Column(no_wrap=True, max_width=32)]
        columns += [Column(no_wrap=True), *(Column(no_wrap=True, justify="right") for _ in range(2))]
        table = Table.grid(*columns, Column(no_wrap=True, ratio=1), padding=(0, 2), expand=True)
        if first == 0 and SETUP_INDEX in latest:
            table.add_row(*self._row(latest[SETUP_INDEX]))
        for index in range(first, min(first + MAX_ROWS, len(segments))):
            if attempt := latest.get(index):
                table.add_row(*self._row(attempt))
            else:
                table.add_row("", Text(one_line(segments[index].name), "dim"), Text("waiting", "dim"))
        idle = not attempts or attempts[-1].status != "running"
        return Group("", table, *([Text(wording.clipped(self._doing), "dim", no_wrap=True)] if idle else []))

    def _row(self, attempt: Attempt) -> list[RenderableType]:
        running = attempt.status == "running"
        return [
            self._spinner if running else "",
            Text(wording.title(attempt), "bold"),
            Text.from_ansi(wording.coloured_status(attempt)),
            duration(time.monotonic() - self._since if running else attempt.seconds),
            counted(attempt.tokens.total, "token") if attempt.used_model else "",
            Text(wording.clipped(self._doing) if running else "", "dim"),
        ]
