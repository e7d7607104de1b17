"""Reads a provider's answers as they pass: counts their tokens, and masks a secret that an error echoes."""

import json
import re
import zlib
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import suppress
from urllib.parse import SplitResult, quote, unquote_to_bytes

from containers.gateway.grant import Usage
from containers.gateway.wire import HttpError

MAX_HELD = 16 * 1024 * 1024
"""The most that is held back: a plain answer, or one line of a streamed one."""

_COUNTS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_CREDENTIALS = (b"authorization", b"x-api-key")
_SECRET_HEADER = re.compile(rb"auth|key$|token|secret|pass|cookie")
_WORDS = re.compile(rb"[A-Za-z][a-z]{0,11}([-_/ ][a-z]{1,12})?")
_MODEL_NAME = re.compile(
    rb"(?i)([a-z-]+[/.])*(claude|gpt|gemini|glm|kimi|deepseek|qwen|minimax|llama|mistral|grok)\d?"
    rb"([-.:]([a-z]{1,10}|[a-z]?\d{1,4}[a-z]?|20\d{6}))+"
)


class Mask:
    """Hides what a provider's error may echo of a request: its headers, and the secrets in its URLs."""

    def __init__(self, headers: Mapping[bytes, bytes], urls: Iterable[SplitResult] = ()) -> None:
        spellings: set[bytes] = set()
        for url in urls:
            for part in filter(_may_be_token, f"{url.password or ''}/{url.path}".encode().split(b"/")):
                spellings |= _spellings(part) | _spellings(unquote_to_bytes(part))
        for name, value in headers.items():
            secret = re.sub(rb"(?i)^(bearer|basic) +", b"", value)
            # Masking a custom header's `1` or `true` would only garble the provider's words.
            shortest = 4 if name in _CREDENTIALS else 8
            if _may_be_token(secret) or (_SECRET_HEADER.search(name) and len(secret) >= shortest):
                spellings |= _spellings(secret)
            for part in filter(_may_be_token, re.split(rb"""[\s,;=:"]""", value)):
                spellings |= _spellings(part)
        self._spellings = sorted(spellings, key=len, reverse=True)

    def everywhere(self, data: bytes) -> bytes:
        for spelling in self._spellings:
            data = data.replace(spelling, b"[hidden]")
        return data

    def outside_model_text(self, data: bytes) -> bytes:
        """Local providers take keys such as `ollama`, a word that the model must be able to write."""
        masked = self.everywhere(data)
        if masked != data and str(_event(data).get("type")).startswith(("message", "content_block")):
            return data
        return masked


def _may_be_token(part: bytes) -> bool:
    """Whether it is more than a model's name or a word or two, such as `compatible-mode`."""
    return len(part) >= 8 and not (_WORDS.fullmatch(part) or _MODEL_NAME.fullmatch(part))


def _spellings(secret: bytes) -> set[bytes]:
    in_json = json.dumps(secret.decode(errors="replace"))[1:-1].encode()
    in_urls = [quote(secret, safe=safe).encode() for safe in ("", "/")]
    in_urls += [re.sub(rb"%..", lambda code: code[0].lower(), spelling) for spelling in in_urls]
    return {secret, in_json, in_json.replace(b"/", b"\\/"), *in_urls}


class Meter:
    """The tokens of one answer. A stream gives its counts more than once, each time as a total."""

    def __init__(self) -> None:
        self._counts = [0] * len(_COUNTS)

    def read(self, data: bytes) -> Usage:
        """What `data`, an event's line or a plain answer, adds."""
        event = _event(data)
        message = event.get("message")
        usage = (message if isinstance(message, dict) else event).get("usage")
        before = self._counts
        if isinstance(usage, dict):
            given = [usage.get(name) for name in _COUNTS]
            self._counts = [
                max(a, b) if isinstance(b, int) else a for a, b in zip(before, given, strict=True)
            ]
        return Usage(*(now - then for now, then in zip(self._counts, before, strict=True)))


def _event(data: bytes) -> dict[str, object]:
    with suppress(ValueError, RecursionError):
        if isinstance(event := json.loads(data.removeprefix(b"data:")), dict):
            return event
    return {}


async def pieces(body: AsyncIterator[bytes], encoding: bytes, *, lines: bool) -> AsyncIterator[list[bytes]]:
    """The body as soon as it can be judged: whole lines as they come, or else all of it at the end."""
    # The gateway asks for no compression, but not every server listens.
    inflater = None if encoding.lower() in (b"", b"identity") else zlib.decompressobj(zlib.MAX_WBITS | 32)
    held = bytearray()
    async for chunk in body:
        try:
            data = inflater.decompress(chunk, MAX_HELD + 1) if inflater else chunk
        except zlib.error:
            raise HttpError(
                502, "The provider's answer is compressed in a way that ccr cannot read."
            ) from None
        held += data
        if len(held) > MAX_HELD:
            raise HttpError(502, f"The provider's answer is larger than {MAX_HELD >> 20} MB.")
        if lines and b"\n" in data:
            end = held.rindex(b"\n") + 1
            yield bytes(held[:end]).splitlines(keepends=True)
            del held[:end]
    if held:
        yield [bytes(held)]
