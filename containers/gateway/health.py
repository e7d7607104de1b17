"""Whether a provider is in service, and when to try it again. Gateways that share one wait together."""

import threading
import time
from dataclasses import dataclass

from containers.gateway.observations import Trouble

_FIRST_DELAY, _LONGEST_DELAY = 0.5, 300.0
_TURN_SECONDS = 30
"""How long the others wait for the result of the one request that tries the provider again."""


class ProviderHealth:
    """Any thread may use it. Its times are the wall clock's, which goes on while a laptop sleeps."""

    def __init__(self) -> None:
        self.has_answered = False
        self.trouble: Trouble | None = None
        self.until = 0.0
        self._since = self._turn_ends = 0.0
        self._failures = 0
        self._lock = threading.Lock()

    @property
    def delay(self) -> float:
        return max(self.until - time.time(), 0)

    def outlasts(self, seconds: float) -> bool:
        """Whether the next try is not yet due, and comes more than `seconds` after the trouble began."""
        return self.delay > 0 and self.until - self._since > seconds

    def take_turn(self) -> bool:
        """Whether a request may be sent now. After trouble, only one is until the provider has answered."""
        with self._lock:
            if self.trouble is None:
                return True
            if is_free := time.time() >= max(self.until, self._turn_ends):
                self._turn_ends = time.time() + _TURN_SECONDS
            return is_free

    def note_trouble(self, trouble: Trouble) -> None:
        with self._lock:
            now, self._turn_ends = time.time(), 0
            if now < self.until and (trouble.seconds or 0) <= self.until - now:
                return  # This request was on its way when another met the trouble.
            self._since = self._since if self._failures else now
            delay = trouble.seconds or min(_FIRST_DELAY * 2 ** min(self._failures, 20), _LONGEST_DELAY)
            self.trouble, self.until, self._failures = trouble, now + delay, self._failures + 1

    def note_answer(self, *, is_whole: bool) -> None:
        """A stream may still break off, so only a whole answer resets the delays."""
        with self._lock:
            if not self.delay:
                self.trouble, self._turn_ends = None, 0
                self._failures = 0 if is_whole else self._failures


@dataclass(frozen=True)
class Patience:
    """How a gateway bears with its provider. Without one, it passes every error on."""

    health: ProviderHealth
    longest_outage: float
    """Past this, it reports `GaveUp`."""
    allowance: float
    """The most seconds that it may wait in all."""
    longest_silence: float
    """A stream that is silent for this long is cut."""
