"""HTTP/1.1 on one connection, towards the sandbox or away from it."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from http import HTTPStatus
from typing import IO

import h11

CHUNK = 64 * 1024
Headers = list[tuple[bytes, bytes]]

_HOP_BY_HOP = {
    b"connection",
    b"expect",
    b"keep-alive",
    b"proxy-authenticate",
    b"proxy-authorization",
    b"proxy-connection",
    b"te",
    b"trailer",
    b"transfer-encoding",
    b"upgrade",
}
_REASONS = {status.value: status.phrase for status in HTTPStatus}
_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
}


class HttpError(Exception):
    """An answer of the gateway's own. Claude Code retries for minutes unless it is told not to."""

    def __init__(self, status: int, message: str, *, retry: bool = False) -> None:
        super().__init__(message)
        self.status = status
        self.retry = retry


def end_to_end(headers: Iterable[tuple[bytes, bytes]], *, without: Iterable[bytes] = ()) -> Headers:
    """The headers that a proxy passes on."""
    dropped = _HOP_BY_HOP.union(without)
    return [(name, value) for name, value in headers if name.lower() not in dropped]


def header(message: h11.Request | h11.Response, name: bytes) -> bytes:
    return next((value for found, value in message.headers if found == name), b"")


class Peer:
    def __init__(
        self, role: type[h11.CLIENT | h11.SERVER], reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self.http = h11.Connection(role, max_incomplete_event_size=64 * 1024)
        self.reader = reader
        self.writer = writer

    def close(self) -> None:
        self.writer.transport.abort()

    async def receive(self) -> object:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(await self.reader.read(CHUNK))
        return event

    async def response(self) -> h11.Response:
        while isinstance(event := await self.receive(), h11.InformationalResponse):
            pass
        if not isinstance(event, h11.Response):
            raise ConnectionError("the connection was closed with no answer")
        return event

    async def body(self) -> AsyncIterator[bytes]:
        if self.http.they_are_waiting_for_100_continue:
            await self.send(h11.InformationalResponse(status_code=100, headers=[]))
        while isinstance(event := await self.receive(), h11.Data):
            yield event.data

    def write(self, *events: h11.Event) -> None:
        self.writer.write(b"".join(self.http.send(event) or b"" for event in events))

    async def send(self, *events: h11.Event) -> None:
        self.write(*events)
        await self.writer.drain()

    async def send_whole(self, head: h11.Request, body: IO[bytes]) -> None:
        body.seek(0)
        await self.send(head, h11.Data(data=body.read(CHUNK)))
        while piece := body.read(CHUNK):
            await self.send(h11.Data(data=piece))
        await self.send(h11.EndOfMessage())

    async def until_gone(self) -> None:
        """Return once the peer, whose request has been read, hangs up."""
        with suppress(OSError):
            if data := await self.reader.read(CHUNK):  # It has sent its next request already.
                self.http.receive_data(data)
                await asyncio.Future[None]()

    async def answer(self, status: int, headers: Headers, body: bytes) -> None:
        reason = _REASONS.get(status, "")
        sized = [*headers, (b"content-length", b"%d" % len(body))]
        data = [h11.Data(data=body)] if body else []
        await self.send(
            h11.Response(status_code=status, reason=reason, headers=sized), *data, h11.EndOfMessage()
        )

    async def refuse(self, error: HttpError, *, with_body: bool = True) -> None:
        """Answer in the shape of the model API, whose errors Claude Code shows to the user."""
        detail = {"type": _ERROR_TYPES.get(error.status, "api_error"), "message": f"ccr gateway: {error}"}
        body = json.dumps({"type": "error", "error": detail}).encode() + b"\n"
        retry = b"true" if error.retry else b"false"
        headers = [(b"content-type", b"application/json"), (b"x-should-retry", retry)]
        await self.answer(error.status, headers, body if with_body else b"")

    def start_next_cycle(self) -> bool:
        """Get ready for another request, if the connection can carry one."""
        if reusable := self.http.our_state is self.http.their_state is h11.DONE:
            self.http.start_next_cycle()
        return reusable
