"""Bedrock's binary stream. A frame is two lengths, a checksum, headers, a payload and another checksum."""

import base64
import json
import struct
import zlib
from collections.abc import Callable

from containers.gateway.responses import parse_event
from containers.gateway.wire import HttpError

_LENGTHS = struct.Struct(">II")
_PRELUDE, _CHECKSUM = 12, 4


class EventStream:
    def take(self, held: bytearray, new: bytes) -> list[bytes]:
        frames = []
        while len(held) >= _PRELUDE:
            total, headers = _LENGTHS.unpack_from(held)
            if total < _PRELUDE + headers + _CHECKSUM or held[:_PRELUDE] != _with_checksum(
                held[: _LENGTHS.size]
            ):
                raise HttpError(502, "The provider's stream of events is damaged.")
            if len(held) < total:
                break
            frames.append(bytes(held[:total]))
            del held[:total]
        return frames

    def rest(self, held: bytearray) -> list[bytes]:
        return []

    def event(self, piece: bytes) -> bytes:
        headers, payload = _parts(piece)
        if b":exception-type" in headers or b":error-code" in headers:
            return json.dumps({"type": "error", "error": (headers + payload).decode("latin-1")}).encode()
        try:
            return base64.b64decode(str(parse_event(payload).get("bytes", "")))
        except ValueError:
            return b""

    def masked(self, piece: bytes, event: bytes, mask: Callable[[bytes], bytes]) -> bytes:
        if (hidden := mask(event)) == event:
            return piece
        headers, payload = _parts(piece)
        if "bytes" in parse_event(payload):
            return frame(headers, json.dumps({"bytes": base64.b64encode(hidden).decode()}).encode())
        return frame(headers, mask(payload))


def frame(headers: bytes, payload: bytes) -> bytes:
    total = _PRELUDE + len(headers) + len(payload) + _CHECKSUM
    return _with_checksum(_with_checksum(_LENGTHS.pack(total, len(headers))) + headers + payload)


def _parts(piece: bytes) -> tuple[bytes, bytes]:
    end = _PRELUDE + _LENGTHS.unpack_from(piece)[1]
    return piece[_PRELUDE:end], piece[end:-_CHECKSUM]


def _with_checksum(data: bytes | bytearray) -> bytes:
    return bytes(data) + zlib.crc32(data).to_bytes(_CHECKSUM)
