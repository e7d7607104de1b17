"""One try at a model request: send it, and pass the answer on, unless it is worth another try."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from typing import IO

import h11

from containers.gateway.clouds.event_stream import EventStream
from containers.gateway.observations import Trouble
from containers.gateway.responses import Framing, Lines, parse_event, pieces
from containers.gateway.secret_mask import SecretMask
from containers.gateway.token_count import TokenCounter
from containers.gateway.trouble import trouble_in_answer, trouble_in_event
from containers.gateway.upstream import Upstream
from containers.gateway.waiter import Waiter
from containers.gateway.wire import Headers, HttpError, Peer, end_to_end, header


class TryAgain(Exception):
    """Nothing has reached the agent yet. `error` is set if the address has never answered."""

    def __init__(self, error: HttpError | None = None) -> None:
        self.error = error


class CredentialRefused(Exception):
    """A cloud's credential may have expired early, so the request is worth one try with a new one."""


class _AgentGone(Exception):
    """This is no OSError, so that it is not blamed on the provider."""


class Exchange:
    def __init__(
        self, upstream: Upstream, client: Peer, waiter: Waiter | None, count: Callable[[TokenCounter], None]
    ) -> None:
        """`count` is given the tokens before the gateway reads another request."""
        self._upstream, self._client, self._waiter, self._count = upstream, client, waiter, count
        self._counter, self._heard = TokenCounter(), time.time()
        self.is_whole = False
        self.broke_off = False
        """The provider's trouble ended a stream that had begun. The agent then sends a new request."""

    async def run(self, head: h11.Request, body: IO[bytes], *, may_renew: bool) -> None:
        upstream, server = self._upstream, None
        try:
            head, self._mask = await upstream.signed(head, body)
            server = await upstream.take()
            await server.send_whole(head, body)
            answer = await server.response()
            if answer.status_code in (401, 403) and upstream.signer and may_renew:
                upstream.signer.forget()
                if self._waiter:
                    self._waiter.answered(is_whole=False)
                raise CredentialRefused
            await self._relay(server, answer)
        except (OSError, h11.RemoteProtocolError) as error:
            raise self._after_break(upstream.unreachable(error)) from None
        except _AgentGone:
            raise ConnectionAbortedError("the agent gave the request up") from None
        finally:
            self._report_tokens()
            if server:
                upstream.give_back(server)

    def _after_break(self, error: HttpError) -> Exception:
        if not (self._waiter and error.retry):
            return error
        if not self._waiter.patience.health.has_answered:
            return TryAgain(error)
        if self._client.http.our_state is h11.SEND_RESPONSE:
            self._waiter.failed(Trouble("cannot be reached"), self._heard)
            return TryAgain()
        self._break_off(Trouble("broke its answer off"))
        return error

    def _break_off(self, trouble: Trouble) -> None:
        if self._waiter and not self.broke_off:
            self.broke_off = True
            self._waiter.failed(trouble, self._heard)

    async def _relay(self, server: Peer, answer: h11.Response) -> None:
        status, waiter = answer.status_code, self._waiter
        if waiter:
            waiter.patience.health.has_answered = True
        if 300 <= status < 400:
            advice = "Put the final address in the profile's ANTHROPIC_BASE_URL."
            raise HttpError(502, f"The provider redirects ({status}), which ccr never follows. {advice}")
        framing = _framing_of(answer)
        body = pieces(server.body(), header(answer, b"content-encoding"), framing)
        if framing:
            return await self._relay_stream(answer, body, framing)
        whole = b"".join([piece async for (piece,) in body])
        if waiter and (trouble := trouble_in_answer(answer, whole)):
            waiter.failed(trouble, self._heard)
            raise TryAgain
        mask = self._mask
        if status < 300:
            self._counter.read(whole)
        whole = mask.outside_model_text(whole) if status < 300 else mask.everywhere(whole)
        self._finish(is_answer=status < 300)
        if status in (401, 403):
            status = self._upstream.refusal_status or status
        is_final = status in (401, 403) or (status == 429 and waiter is not None)
        try:
            await self._client.answer(status, _answer_headers(answer, mask, is_final), whole)
        except OSError:
            raise _AgentGone from None

    async def _relay_stream(
        self, answer: h11.Response, body: AsyncIterator[list[bytes]], framing: Framing
    ) -> None:
        waiter, headers = self._waiter, _answer_headers(answer, self._mask, False)
        if waiter:
            waiter.answered(is_whole=False)
        await self._send(h11.Response(status_code=200, reason="OK", headers=headers))
        ended = False
        while True:
            self._heard = time.time()
            async with asyncio.timeout(waiter.patience.longest_silence if waiter else None):
                if (lines := await anext(body, None)) is None:
                    break
            events = list(map(framing.event, lines))
            for event in events:
                self._counter.read(event)
            mask = self._mask.outside_model_text
            data = b"".join(framing.masked(*pair, mask) for pair in zip(lines, events, strict=True))
            if data:
                self._client.write(h11.Data(data=data))
            if not ended and any(map(self._ends_stream, events)):
                ended = True
                self._finish(is_answer=True)
            await self._send()
        if not ended:
            self._break_off(Trouble("broke its answer off"))
        await self._send(h11.EndOfMessage())

    def _ends_stream(self, line: bytes) -> bool:
        if b'"message_stop"' not in line and b'"error"' not in line:
            return False
        kind = parse_event(line).get("type")
        if kind == "error" and (trouble := trouble_in_event(line)):
            self._break_off(trouble)
        return kind in ("message_stop", "error")

    def _finish(self, *, is_answer: bool) -> None:
        self._report_tokens()
        if not self.broke_off:
            self.is_whole = is_answer
            if self._waiter:
                self._waiter.answered(is_whole=True)

    def _report_tokens(self) -> None:
        counter, self._counter = self._counter, TokenCounter()
        self._count(counter)

    async def _send(self, *events: h11.Event) -> None:
        try:
            await self._client.send(*events)
        except OSError:
            raise _AgentGone from None


def _framing_of(answer: h11.Response) -> Framing | None:
    kind = header(answer, b"content-type").lower() if answer.status_code == 200 else b""
    return Lines() if b"event-stream" in kind else EventStream() if b"amazon.eventstream" in kind else None


def _answer_headers(answer: h11.Response, mask: SecretMask, is_final: bool) -> Headers:
    dropped = [
        b"content-length",
        b"content-encoding",
        b"set-cookie",
        *([b"x-should-retry"] if is_final else []),
    ]
    kept = end_to_end(answer.headers, without=dropped)
    headers = [(name, value if name == b"content-type" else mask.everywhere(value)) for name, value in kept]
    return [*headers, (b"x-should-retry", b"false")] if is_final else headers
