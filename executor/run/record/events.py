"""What happens during a run. Each event goes to `Record.add` and to the view."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from executor.run.record.state import Attempt, Tokens


@dataclass(frozen=True)
class Event:
    attempt: Attempt | None = field(default=None, kw_only=True, compare=False, repr=False)
    """The attempt that it belongs to. None for what happens outside any, such as pulling an image."""


@dataclass(frozen=True)
class Progress(Event):
    """A slow step outside any segment: a pull, a clone, a large copy."""

    text: str


@dataclass(frozen=True)
class Warned(Event):
    text: str


@dataclass(frozen=True)
class Started(Event):
    attempt: Attempt = field(kw_only=True)


@dataclass(frozen=True)
class Ended(Event):
    attempt: Attempt = field(kw_only=True)


@dataclass(frozen=True)
class Output(Event):
    """A piece of what a `run:` segment printed."""

    text: str


@dataclass(frozen=True)
class TokensUsed(Event):
    """The attempt's total so far."""

    tokens: Tokens
    cost_usd: float | None = None


@dataclass(frozen=True)
class Waiting(Event):
    """What the run waits for: a provider until a time, or a person. With no reason, the wait is over."""

    reason: str = ""
    until: float | None = None


@dataclass(frozen=True)
class Logged(Event):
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


Emit = Callable[[Event], None]
