"""Holds one segment's model requests back while its provider is in trouble."""

import asyncio
import time
from collections.abc import Callable

from containers.gateway.health import Patience
from containers.gateway.observations import GaveUp, Observation, Trouble, Waiting

_TICK = 0.05
_TIME_TO_SAVE = 0.3
"""The agent writes its conversation down a moment after it has sent the request."""


class Waiter:
    def __init__(self, patience: Patience, observe: Callable[[Observation], None]) -> None:
        self.patience, self._health, self._observe = patience, patience.health, observe
        self.waited = 0.0
        self.in_trouble = False
        """Whether the latest request ended in trouble that a wait may cure."""
        self._counted_until = 0.0

    async def take_turn(self) -> None:
        """Return when the provider may be tried. After `GaveUp`, it waits for the segment's end."""
        health, reported = self._health, None
        while not health.take_turn():
            self.in_trouble = True
            left = self.patience.allowance - self.waited
            if health.outlasts(self.patience.longest_outage) or health.delay > left:
                await asyncio.sleep(_TIME_TO_SAVE)
                self._observe(GaveUp())
                await asyncio.Future[None]()
            self._count(time.time(), max(health.until, time.time() + _TICK))
            if (trouble := health.trouble) and health.delay and reported != health.until:
                self._observe(Waiting(trouble, reported := health.until))
            await asyncio.sleep(_TICK)
        if reported:
            self._observe(Waiting(None, 0))

    def failed(self, trouble: Trouble, since: float) -> None:
        """Note a try that was of no use. The time `since` it began, or fell silent, counts as waiting."""
        self.in_trouble = True
        self._health.note_trouble(trouble)
        self._count(since, time.time())

    def answered(self, *, is_whole: bool) -> None:
        self.in_trouble = False
        self._health.note_answer(is_whole=is_whole)

    def _count(self, start: float, end: float) -> None:
        """Requests that wait side by side count once."""
        self.waited += max(end - max(start, self._counted_until), 0)
        self._counted_until = max(end, self._counted_until)
