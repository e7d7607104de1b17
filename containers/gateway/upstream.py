"""The way to a provider: its connections, and the head of a request with the real key in it."""

import asyncio
import time
from typing import IO

import h11

from containers.gateway.config import Provider
from containers.gateway.network import CONNECT_SECONDS, Endpoint, Network, parse_proxy, start_tls, unreachable
from containers.gateway.secret_mask import SecretMask
from containers.gateway.wire import Headers, HttpError, Peer, header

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
        self.signer, self.refusal_status = provider.signer, provider.refusal_status
        self.mask = self._mask_with({})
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
        return _request(target.encode(), [*own.items(), *passed])

    async def signed(self, head: h11.Request, body: IO[bytes]) -> tuple[h11.Request, SecretMask]:
        """Add a cloud's credential of the moment. The mask hides that too."""
        if not self.signer:
            return head, self.mask
        target = head.target.decode()
        url = f"{self._url.url.scheme}://{self._url.authority}{target}" if target.startswith("/") else target
        signed = await asyncio.to_thread(self.signer.headers, url, body)
        added = {name.lower().encode(): value.encode() for name, value in signed.items()}
        kept = [(name, value) for name, value in head.headers if name not in added]
        return _request(head.target, [*kept, *added.items()]), self._mask_with(added)

    def _mask_with(self, headers: dict[bytes, bytes]) -> SecretMask:
        return SecretMask(self._headers | headers, [each.url for each in (self._url, self._proxy) if each])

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


def _request(target: bytes, headers: Headers) -> h11.Request:
    try:
        return h11.Request(method="POST", target=target, headers=headers)
    except h11.LocalProtocolError:  # its text quotes the header
        raise HttpError(400, "The profile's URL, key or a header has an illegal character.") from None


def _passes(name: bytes) -> bool:
    return name in _PASSED_HEADERS or name.startswith(_PASSED_PREFIXES)
