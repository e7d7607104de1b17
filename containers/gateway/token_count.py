"""Counts the tokens that a provider reports in its responses."""

from containers.gateway.observations import Usage
from containers.gateway.responses import parse_event

_COUNTS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class TokenCounter:
    """The tokens of one answer. A stream gives its counts more than once, each time as a total."""

    def __init__(self) -> None:
        self._counts = [0] * len(_COUNTS)
        self.cached_for_an_hour = 0

    @property
    def usage(self) -> Usage:
        return Usage(*self._counts)

    def read(self, data: bytes) -> None:
        """Take in an event's line, or a whole response."""
        event = parse_event(data) if b'"usage"' in data else {}
        message = event.get("message")
        usage = (message if isinstance(message, dict) else event).get("usage")
        if isinstance(usage, dict):
            given = zip(self._counts, map(usage.get, _COUNTS), strict=True)
            self._counts = [max(a, b) if isinstance(b, int) else a for a, b in given]
            match usage.get("cache_creation"):
                case {"ephemeral_1h_input_tokens": int(count)}:
                    self.cached_for_an_hour = min(max(count, self.cached_for_an_hour), self.usage.cache_write)
