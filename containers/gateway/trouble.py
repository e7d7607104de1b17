"""Tells a provider's passing trouble, which is worth waiting for, from an error that will stay."""

import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

import h11

from containers.gateway.observations import Trouble
from containers.gateway.wire import header

_UNAVAILABLE = (408, 502, 503, 504, 520, 521, 522, 523, 524)
_OVERLOADED = re.compile(rb"overloaded|rate_limit_error|throttling|serviceUnavailable", re.IGNORECASE)
# Several providers answer 429 for these, though no wait will help.
_HOPELESS = re.compile(
    rb"insufficient[_ ](?:quota|balance|credit|funds)|credit balance|current[_ ]quota|spend[_ ]limit|recharge"
    rb"|budget[_ ](?:has been )?exceeded|request too large|(?:extra usage|usage credits) (?:is|are) required",
    re.IGNORECASE,
)
_LONGEST_WAIT = 366 * 86400


def trouble_in_answer(answer: h11.Response, body: bytes) -> Trouble | None:
    status, seconds = answer.status_code, _retry_after(answer)
    if status == 429:
        if (reset := _subscription_reset(answer)) is not None:
            return Trouble("says that the subscription's limit is reached (429)", reset)
        return (
            None if seconds is None and _HOPELESS.search(body) else Trouble("limits the rate (429)", seconds)
        )
    if status == 529 or (status >= 500 and _OVERLOADED.search(body)):
        return Trouble(f"is overloaded ({status})", seconds)
    if status in _UNAVAILABLE and header(answer, b"x-should-retry") != b"false":
        return Trouble(f"is unavailable ({status})", seconds)
    return None


def trouble_in_event(error: bytes) -> Trouble | None:
    """Judge an error that came in the middle of a streamed answer."""
    return Trouble("is overloaded") if _OVERLOADED.search(error) else None


def _subscription_reset(answer: h11.Response) -> float | None:
    if not header(answer, b"anthropic-ratelimit-unified-status").startswith(b"allowed"):
        with suppress(ValueError):
            return _plausible(float(header(answer, b"anthropic-ratelimit-unified-reset")) - time.time())
    return None


def _retry_after(answer: h11.Response) -> float | None:
    text = header(answer, b"retry-after").decode("latin-1")
    with suppress(ValueError):
        return _plausible(float(header(answer, b"retry-after-ms")) / 1000)
    with suppress(ValueError):
        return _plausible(float(text))
    with suppress(ValueError, OverflowError):
        return _plausible(parsedate_to_datetime(text).timestamp() - time.time())
    return None


def _plausible(seconds: float) -> float | None:
    return min(seconds, _LONGEST_WAIT) if seconds > 0 else None
