"""Reads a provider's responses as they pass, in pieces that can be checked before they are sent on."""

import json
import zlib
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Protocol

from containers.gateway.wire import HttpError

MAX_HELD = 16 * 1024 * 1024
"""The most that is held back: a plain answer, or one line of a streamed one."""


def parse_event(data: bytes) -> dict[str, object]:
    with suppress(ValueError, RecursionError):
        if isinstance(event := json.loads(data.removeprefix(b"data:")), dict):
            return event
    return {}


class Framing(Protocol):
    """How a streamed answer is divided into pieces, each with at most one event."""

    def take(self, held: bytearray, new: bytes) -> list[bytes]:
        """Cut the whole pieces off the front of `held`, which ends with `new`."""

    def rest(self, held: bytearray) -> list[bytes]:
        """What is passed on of an unfinished piece at the stream's end."""

    def event(self, piece: bytes) -> bytes: ...

    def masked(self, piece: bytes, event: bytes, mask: Callable[[bytes], bytes]) -> bytes: ...


class Lines:
    """Server-sent events."""

    def take(self, held: bytearray, new: bytes) -> list[bytes]:
        end = held.rindex(b"\n") + 1 if b"\n" in new else 0
        lines = bytes(held[:end]).splitlines(keepends=True)
        del held[:end]
        return lines

    def rest(self, held: bytearray) -> list[bytes]:
        return [bytes(held)]

    def event(self, piece: bytes) -> bytes:
        return piece

    def masked(self, piece: bytes, event: bytes, mask: Callable[[bytes], bytes]) -> bytes:
        return mask(piece)


async def pieces(
    body: AsyncIterator[bytes], encoding: bytes, framing: Framing | None
) -> AsyncIterator[list[bytes]]:
    """The body as soon as it can be judged: whole pieces as they come, or else all of it at the end."""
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
        if framing and (whole := framing.take(held, data)):
            yield whole
    if held:
        yield framing.rest(held) if framing else [bytes(held)]
