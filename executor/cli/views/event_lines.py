"""Shows a run's events as plain lines on stderr."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Self

import click

from executor.cli.terminal.output import Verbosity, say, warning
from executor.cli.views import wording
from executor.cli.views.attempt import ignored_lines
from executor.escaping import one_line, plain
from executor.run.record import events
from executor.run.record.state import RunState

MAX_NOTICES = 1000
"""Blocks and denials shown for one attempt. The record has the rest."""


class LineView:
    shows_calls = True
    """Whether progress and each allowed tool call get a line. The live view has them in its table."""

    def __init__(self, state: RunState, verbosity: Verbosity) -> None:
        self.state, self._verbosity = state, verbosity
        self._lock = threading.Lock()
        self._noticed: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Printed lines need no clearing up."""

    def suspended(self) -> AbstractContextManager[None]:
        """Stop drawing while a question uses the terminal."""
        return nullcontext()

    def show(self, event: events.Event) -> None:
        if self._verbosity != "quiet" or isinstance(event, events.Warned):
            with self._lock:
                if lines := list(self._lines(event)):
                    self.write("\n".join(lines))

    def write(self, text: str) -> None:
        say(text)

    def _lines(self, event: events.Event) -> Iterator[str]:
        verbose = self._verbosity == "verbose"
        match event:
            case events.Warned():
                yield warning(event.text)
            case events.Progress() if self.shows_calls:
                yield one_line(event.text)
            case events.Started(attempt=attempt):
                self._noticed.clear()
                number = 0 if attempt.kind in ("setup", "baseline") else attempt.index + 1
                position = f"[{number}/{len(self.state.chain.segments)}]"
                what = attempt.profile or self.state.segment_of(attempt).command
                name = click.style(wording.title(attempt), bold=True)
                yield f"{position} {name}  {wording.clipped(what.strip())}"
            case events.Ended():
                yield f"  {wording.attempt_line(event.attempt)}"
                yield from ignored_lines(event.attempt)
            case events.Output():
                yield "  | " + plain(event.text).removesuffix("\n").replace("\n", "\n  | ")
            case events.Said() if verbose:
                yield from wording.quoted(event.text)
            case events.ToolJudged(allowed=True) if verbose or self.shows_calls:
                yield f"  {one_line(event.tool)} {wording.clipped(event.subject, 2000 if verbose else 200)}"
            case events.ToolJudged(allowed=False):
                call = f"{wording.clipped(event.tool)} {wording.clipped(event.subject)}"
                yield from self._notice(
                    "BLOCKED", f"{call}\n    {wording.clipped(event.reason, 500)}", once=False
                )
            case events.HostTried(allowed=False):
                yield from self._notice("DENIED", wording.denial(event, self.state))
            case events.HostTried() if verbose:
                yield f"  reached {wording.clipped(event.host)}:{event.port}"
            case events.RequestRefused():
                yield from self._notice("REFUSED", wording.clipped(event.reason, 500))
            case events.Waiting(until=float(until)):
                yield f"  {click.style('Waiting', fg='yellow')} {wording.waiting(event.reason, until)}"
            case events.ApiRetried():
                yield f"  {click.style('API error', fg='yellow')} {wording.clipped(event.text)}"

    def _notice(self, label: str, text: str, *, once: bool = True) -> Iterator[str]:
        if len(self._noticed) < MAX_NOTICES and not (once and text in self._noticed):
            self._noticed.add(text)
            yield f"  {click.style(label, fg='red', bold=True)} {text}"
