"""What a gateway reports: tokens used, hosts tried, requests refused, and waits."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Usage:
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input + other.input,
            self.output + other.output,
            self.cache_read + other.cache_read,
            self.cache_write + other.cache_write,
        )


@dataclass(frozen=True)
class Egress:
    """One attempt to reach a host through the proxy."""

    host: str
    port: int
    allowed: bool
    reason: str
    rule: str | None
    """The `allow_hosts` entry that would allow a denied attempt, if any could."""


@dataclass(frozen=True)
class TokensCounted:
    usage: Usage
    """The running total, after an answer."""
    cost_usd: float = 0


@dataclass(frozen=True)
class Refused:
    """A model request that was not forwarded."""

    reason: str
    limit: bool
    """True when the cause is `max_requests` or the cap on cost."""


@dataclass(frozen=True)
class Trouble:
    reason: str
    """In ccr's own words, such as "is overloaded (529)"."""
    seconds: float | None = None
    """How long the provider says that it will last."""


@dataclass(frozen=True)
class Waiting:
    """Requests are held back until a time or, with no trouble, no longer."""

    trouble: Trouble | None
    until: float


@dataclass(frozen=True)
class GaveUp:
    """The provider's trouble lasts too long to keep the segment running."""


Observation = Egress | TokensCounted | Refused | Waiting | GaveUp
