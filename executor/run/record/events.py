"""What happens during a run. The terminal view shows these events, and the record keeps the lasting ones."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from executor.run.record.state import Attempt, Tokens


@dataclass(frozen=True)
class Progress:
    """A slow step outside any segment: a pull, a clone, a large copy."""

    text: str


@dataclass(frozen=True)
class Warned:
    text: str


@dataclass(frozen=True)
class Started:
    attempt: Attempt


@dataclass(frozen=True)
class Ended:
    attempt: Attempt


@dataclass(frozen=True)
class Output:
    """A piece of what a `run:` segment printed."""

    text: str


@dataclass(frozen=True)
class TokensUsed:
    """The attempt's total so far."""

    tokens: Tokens


@dataclass(frozen=True)
class Logged:
    """An event that the record keeps. Its class name and fields are part of the record's format."""

    time: float = field(default_factory=time.time, kw_only=True)


@dataclass(frozen=True)
class Said(Logged):
    text: str


@dataclass(frozen=True)
class ToolJudged(Logged):
    tool: str
    subject: str
    """The call's command, path or pattern."""
    allowed: bool
    gate: str = ""
    reason: str = ""


@dataclass(frozen=True)
class HostTried(Logged):
    host: str
    port: int
    allowed: bool
    reason: str = ""
    rule: str | None = None
    """The `allow_hosts` entry that would allow a denied host, if any could."""


@dataclass(frozen=True)
class RequestRefused(Logged):
    """The gateway did not pass a model request on."""

    reason: str


@dataclass(frozen=True)
class ApiRetried(Logged):
    text: str


@dataclass(frozen=True)
class LogFull(Logged):
    """The attempt's log reached its size limit, and later events are not in it."""


Event = Progress | Warned | Started | Ended | Output | TokensUsed | Logged
Emit = Callable[[Event], None]
