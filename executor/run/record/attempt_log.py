"""An attempt's two logs: `events.jsonl`, with one event a line, and `transcript.log`, its raw output."""

import json
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path

from executor.run.record.events import LogFull, Logged
from executor.run.record.private_files import CappedLog
from executor.run.record.state import Attempt

TRANSCRIPT = "transcript.log"
_EVENTS = "events.jsonl"
_TYPES = {kind.__name__: kind for kind in Logged.__subclasses__()}


class AttemptLog:
    """The open logs of an attempt that is running. Any thread may write to them."""

    def __init__(self, folder: Path, attempt: Attempt) -> None:
        self._events = CappedLog(folder / _EVENTS, _line(LogFull(attempt=attempt)))
        self.transcript = CappedLog(folder / TRANSCRIPT, "\n[ccr: the rest was not kept]\n")

    def add(self, event: Logged) -> None:
        self._events.write(_line(event))

    def close(self) -> None:
        self._events.close()
        self.transcript.close()


def read_events(folder: Path, attempt: Attempt) -> Iterator[Logged]:
    """Yield an attempt's events, without the types and the fields that only a later version knows."""
    if not (folder / _EVENTS).exists():
        return
    with (folder / _EVENTS).open("rb") as lines:
        for line in lines:
            try:
                stored = json.loads(line)
            except ValueError:  # A kill or a full disk cut the line short.
                continue
            if kind := _TYPES.get(stored["type"]):
                known = {each.name: stored[each.name] for each in fields(kind) if each.name in stored}
                known["attempt"] = attempt
                yield kind(**known)


def _line(event: Logged) -> str:
    number = event.attempt.number if event.attempt else None
    return json.dumps({"type": type(event).__name__, **vars(event), "attempt": number}) + "\n"
