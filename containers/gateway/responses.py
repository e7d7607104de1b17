"""Reads a provider's responses as they pass, in pieces that can be checked before they are sent on."""

import json
import zlib
from collections.abc import AsyncIterator
from contextlib import suppress

from containers.gateway.wire import HttpError

MAX_HELD = 16 * 1024 * 1024
"""The most that is held back: a plain answer, or one line of a streamed one."""


def parse_event(data: bytes) -> dict[str, object]:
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
