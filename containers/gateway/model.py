"""The model routes: check the placeholder and the request, put the real key in, stream the answer back."""

import asyncio
import hmac
import time
from contextlib import ExitStack

import h11

from containers.gateway.bodies import BodyReader, parse_json, without_attachments
from containers.gateway.config import GatewayConfig, Provider
from containers.gateway.fetching import find_fetch
from containers.gateway.network import CONNECT_SECONDS, Endpoint, Network, parse_proxy, start_tls, unreachable
from containers.gateway.observations import Refused, TokensCounted, Usage
from containers.gateway.responses import pieces
from containers.gateway.secret_mask import SecretMask
from containers.gateway.token_count import TokenCounter
from containers.gateway.wire import Headers, HttpError, Peer, end_to_end, header

MODEL_PATHS = (b"/v1/messages", b"/v1/messages/count_tokens")

# Only these pass: some providers take a header as an order to send the request, with its key, elsewhere.
_PASSED_HEADERS = (b"accept", b"user-agent", b"x-app", b"x-client-request-id")
_PASSED_PREFIXES = (b"anthropic-", b"x-anthropic-", b"x-claude-", b"x-stainless-")
_IDLE_SECONDS = 50
_MAX_IDLE_CONNECTIONS = 8


class Upstream:
    """The provider, and the open connections to it."""

    def __init__(self, provider: Provider, network: Network) -> None:
        self._network = network
        self._url = url = Endpoint.parse(provider.url, "The profile's ANTHROPIC_BASE_URL")
        own_proxy = parse_proxy(provider.proxy) if provider.proxy else None
        self._proxy = own_proxy or network.proxy_for(url.host, url.port, tls=url.tls)
        self._headers = {name.lower().encode(): value.encode() for name, value in provider.headers.items()}
        if self._proxy and not url.tls:
            self._headers |= self._proxy.proxy_login()
        self.mask = SecretMask(self._headers, [each.url for each in (url, self._proxy) if each])
        self._idle: list[tuple[float, Peer]] = []

    def head(self, request: h11.Request, length: int) -> h11.Request:
        path, _, query = request.target.decode().partition("?")
        target = self._url.url.path.rstrip("/") + path + ("?beta=true" if "beta=true" in query else "")
        if self._proxy and not self._url.tls:
            target = f"http://{self._url.authority}{target}"
        own = {b"host": self._url.authority.encode(), b"content-type": b"application/json"} | self._headers
        own |= {b"accept-encoding": b"identity", b"content-length": b"%d" % length}
        passed = [(name, value) for name, value in request.headers if _passes(name) and name not in own]
        if b"anthropic-beta" in own and (betas := header(request, b"anthropic-beta")):
            own[b"anthropic-beta"] += b"," + betas
        try:
            return h11.Request(method="POST", target=target.encode(), headers=[*own.items(), *passed])
        except h11.LocalProtocolError:  # its text quotes the header
            raise HttpError(400, "The profile's URL, key or a header has an illegal character.") from None

    async def take(self) -> Peer:
        while self._idle:
            since, server = self._idle.pop()
            ended = server.reader.at_eof() or server.writer.is_closing()
            if not ended and time.monotonic() - since < _IDLE_SECONDS:
                return server
            server.close()
        async with asyncio.timeout(CONNECT_SECONDS):
            if self._proxy and self._url.tls:
                tunnel = await self._network.tunnel(self._proxy, self._url.host, self._url.port)
                return await start_tls(tunnel, self._url.host)
            return await self._network.connect(self._proxy or self._url)

    def give_back(self, server: Peer) -> None:
        if len(self._idle) < _MAX_IDLE_CONNECTIONS and server.start_next_cycle():
            self._idle.append((time.monotonic(), server))
        else:
            server.close()

    def unreachable(self, error: Exception) -> HttpError:
        return unreachable(f"the provider at {self._url.authority}", self._proxy, error)

    def close(self) -> None:
        for _, server in self._idle:
            server.close()


def _passes(name: bytes) -> bool:
    return name in _PASSED_HEADERS or name.startswith(_PASSED_PREFIXES)


class ModelRoute:
    def __init__(self, config: GatewayConfig, placeholder: str, network: Network) -> None:
        self._config = config
        self._placeholder = placeholder.encode()
        self._network = network
        self._bodies = BodyReader()
        self._upstream: Upstream | None = None
        self.usage = Usage()
        self.requests = 0

    def close(self) -> None:
        if self._upstream:
            self._upstream.close()

    async def serve(self, client: Peer, request: h11.Request) -> None:
        upstream = self._authorize(request)
        with ExitStack() as cleanup:
            try:
                async with self._bodies.read(client) as body:
                    self._admit(body)
                    head = upstream.head(request, len(body))
                    server = await upstream.take()
                    cleanup.callback(upstream.give_back, server)
                    await server.send(head)
                    await server.send_whole(body)
                await self._relay(server, client, upstream.mask)
            except (OSError, h11.RemoteProtocolError) as error:
                if client.http.their_state is h11.ERROR:
                    raise
                raise upstream.unreachable(error) from None

    def _authorize(self, request: h11.Request) -> Upstream:
        offered = (header(request, b"x-api-key"), header(request, b"authorization").rpartition(b" ")[2])
        if not self._config.provider:
            raise self._refusal(403, "This segment has no model.")
        if not any(hmac.compare_digest(credential, self._placeholder) for credential in offered):
            raise self._refusal(401, "The request does not carry this segment's placeholder key.")
        self._upstream = self._upstream or Upstream(self._config.provider, self._network)
        return self._upstream

    def _admit(self, body: bytearray) -> None:
        try:
            content = parse_json(without_attachments(body))
        except HttpError as error:
            raise self._refusal(error.status, str(error)) from None
        if not isinstance(content, dict):
            raise self._refusal(400, "The request is not a JSON object.")
        if not self._config.web_tools and (found := find_fetch(content)):
            advice = "To allow that, list WebSearch or WebFetch in allow_tools."
            raise self._refusal(403, f"The request has {found}, which makes the provider fetch. {advice}")
        if self._config.max_requests is not None and self.requests >= self._config.max_requests:
            raise self._refusal(403, f"The segment reached max_requests ({self.requests}).", limit=True)
        self.requests += 1

    def _refusal(self, status: int, reason: str, *, limit: bool = False) -> HttpError:
        self._config.observe(Refused(reason, limit))
        return HttpError(status, reason)

    async def _relay(self, server: Peer, client: Peer, mask: SecretMask) -> None:
        answer = await server.response()
        status, headers = answer.status_code, _answer_headers(answer, mask)
        if 300 <= status < 400:
            advice = "Put the final address in the profile's ANTHROPIC_BASE_URL."
            raise HttpError(502, f"The provider redirects ({status}), which ccr never follows. {advice}")
        streamed = status == 200 and b"event-stream" in header(answer, b"content-type").lower()
        body = pieces(server.body(), header(answer, b"content-encoding"), lines=streamed)
        counter, before = TokenCounter(), self.usage
        try:
            if streamed:
                await client.send(h11.Response(status_code=status, reason="OK", headers=headers))
                async for lines in body:
                    await client.send(h11.Data(data=b"".join(self._pass(x, counter, mask) for x in lines)))
            else:
                whole = b"".join([piece async for (piece,) in body])
                whole = self._pass(whole, counter, mask) if status < 300 else mask.everywhere(whole)
        finally:
            if self.usage != before:
                self._config.observe(TokensCounted(self.usage))
        await (client.send(h11.EndOfMessage()) if streamed else client.answer(status, headers, whole))

    def _pass(self, piece: bytes, counter: TokenCounter, mask: SecretMask) -> bytes:
        if b'"usage"' in piece:
            self.usage += counter.read(piece)
        return mask.outside_model_text(piece)


def _answer_headers(answer: h11.Response, mask: SecretMask) -> Headers:
    final = answer.status_code in (401, 403)
    dropped = [b"content-length", b"content-encoding", b"set-cookie", *([b"x-should-retry"] if final else [])]
    kept = end_to_end(answer.headers, without=dropped)
    headers = [(name, value if name == b"content-type" else mask.everywhere(value)) for name, value in kept]
    return [*headers, (b"x-should-retry", b"false")] if final else headers
