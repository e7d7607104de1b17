"""Counts the tokens that a provider reports in its responses. `executor.run.cost` enforces the caps."""

from containers.gateway.observations import Usage
from containers.gateway.responses import parse_event

_COUNTS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class TokenCounter:
    """The tokens of one answer. A stream gives its counts more than once, each time as a total."""

    def __init__(self) -> None:
        self._counts = [0] * len(_COUNTS)

    def read(self, data: bytes) -> Usage:
        """Return the tokens that `data`, an event's line or a whole response, adds to those already read."""
        event = parse_event(data)
        message = event.get("message")
        usage = (message if isinstance(message, dict) else event).get("usage")
        before = self._counts
        if isinstance(usage, dict):
            given = [usage.get(name) for name in _COUNTS]
            self._counts = [
                max(a, b) if isinstance(b, int) else a for a, b in zip(before, given, strict=True)
            ]
        return Usage(*(now - then for now, then in zip(self._counts, before, strict=True)))
