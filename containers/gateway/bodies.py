"""Reads request bodies whole, in bounded memory, whatever the sandbox sends."""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from containers.gateway.wire import HttpError, Peer

MAX_BYTES = 32 * 1024 * 1024
"""The model API's own limit."""
MAX_TEXT = 12 * 1024 * 1024
"""The most that is decoded: some three million tokens. One emoji makes text take eight times its size."""
MAX_VALUES = 500_000
"""Decoded, `[[],[],…]` takes twenty times its size."""
_LONG_BASE64 = re.compile(rb"(?<![\w+/])([\w+/]{1024})[\w+/]+")
SMALL = 128 * 1024


class BodyReader:
    """Any number of small bodies may be held at once, but only one large one."""

    def __init__(self) -> None:
        self._large = asyncio.Lock()

    @asynccontextmanager
    async def read(self, client: Peer) -> AsyncIterator[bytearray]:
        body = bytearray()
        async with AsyncExitStack() as held:
            held.callback(body.clear)
            async for chunk in client.body():
                if len(body) <= SMALL < len(body) + len(chunk):
                    await held.enter_async_context(self._large)
                body += chunk
                if len(body) > MAX_BYTES:
                    raise HttpError(413, f"The request is larger than {MAX_BYTES >> 20} MB.")
            yield body


def without_attachments(body: bytearray) -> bytes | bytearray:
    """A body small enough to check, if images are what makes it large. Cutting base64 keeps the structure."""
    return body if len(body) <= MAX_TEXT else _LONG_BASE64.sub(rb"\1", body)


def parse_json(body: bytes | bytearray) -> object:
    if len(body) > MAX_TEXT:
        raise HttpError(413, f"The request holds more than {MAX_TEXT >> 20} MB of text.")
    if len(body) > MAX_VALUES and sum(map(body.count, b",[{")) > MAX_VALUES:
        raise HttpError(413, f"The request holds more than {MAX_VALUES:,} values.")
    try:
        return json.loads(body.decode(), object_pairs_hook=_unambiguous)
    except (ValueError, RecursionError):
        raise HttpError(400, "The request is not valid JSON.") from None


def _unambiguous(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """Refuse an object with a repeated key.

    The provider's parser might take the other value than ours did.
    """
    if len(found := dict(pairs)) < len(pairs):
        raise HttpError(400, "The request repeats a key in a JSON object.")
    return found
