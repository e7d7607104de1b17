"""The egress proxy: CONNECT and plain HTTP, to the hosts in `allow_hosts` only."""

import asyncio
import re
from contextlib import closing, suppress
from typing import NoReturn

import h11

from containers.gateway.allow_hosts import (
    WEB_PORTS,
    HostRule,
    Scope,
    authority,
    canonical_host,
    literal_scope,
    scope_of,
)
from containers.gateway.config import GatewayConfig
from containers.gateway.network import CONNECT_SECONDS, Endpoint, Network, unreachable
from containers.gateway.observations import Egress
from containers.gateway.wire import CHUNK, HttpError, Peer, end_to_end, header

_RESOLVE_BEHIND_PROXY_SECONDS = 2
_OUT_OF_REACH: dict[Scope, str] = {
    "private": "it has a private address, which a wildcard never reaches, nor `network: public`",
    "loopback": "it is on loopback, which needs a literal entry with its port",
    "forbidden": "it has a link-local or other special address, which is never reached",
}


class EgressRoute:
    def __init__(self, config: GatewayConfig, network: Network) -> None:
        self._config = config
        self._network = network

    async def serve(self, client: Peer, request: h11.Request) -> None:
        tunnel, target = request.method == b"CONNECT", request.target.decode()
        try:
            url = Endpoint.parse(f"https://{target}" if tunnel else target, "The request's target")
        except HttpError:
            self._deny(_site_in(target), 0, "it is not the host of an http:// URL or a CONNECT", None, 400)
        host, rules = self._match(url.host, url.port)
        if url.tls and not tunnel:
            self._deny(host, url.port, "an https:// URL needs CONNECT", None, 400)
        proxy = self._network.proxy_for(host, url.port, tls=tunnel)
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                addresses = await self._check(host, url.port, rules, proxied=proxy is not None)
                if proxy is None:
                    server = await self._network.connect_first(addresses, url.port)
                elif tunnel:
                    server = await self._network.tunnel(proxy, host, url.port)
                else:
                    server = await self._network.connect(proxy)
            with closing(server):
                await (_splice(client, server) if tunnel else _forward(client, request, url, server, proxy))
        except (OSError, h11.RemoteProtocolError) as error:
            raise unreachable(authority(host, url.port), proxy, error) from None

    def _match(self, name: str, port: int) -> tuple[str, list[HostRule]]:
        """Judge the name alone. A denied one is never resolved, since a DNS query can carry data out."""
        host = canonical_host(name)
        if host is None:
            self._deny(name[:253], port, "it is not a valid host name", None)
        scope = literal_scope(host)
        rules = [rule for rule in self._config.hosts if rule.matches(host, port)]
        if scope == "forbidden" or (rules and scope and not any(rule.reaches(scope) for rule in rules)):
            self._deny(host, port, _OUT_OF_REACH[scope], _entry_for(host, port, scope))
        if not rules and scope == "loopback" and self._config.carries_localhost and self._config.reaches_host:
            # The sandbox's own `localhost` comes this way too, and there a closed port gives no answer.
            raise ConnectionRefusedError
        if not rules:
            self._deny(host, port, "it is not in allow_hosts", _entry_for(host, port, scope))
        return host, rules

    async def _check(self, host: str, port: int, rules: list[HostRule], *, proxied: bool) -> list[str]:
        """The addresses of `host` that its rules reach."""
        allowed = Egress(host, port, True, f"allowed by {rules[0]}", None)
        try:
            async with asyncio.timeout(_RESOLVE_BEHIND_PROXY_SECONDS if proxied else CONNECT_SECONDS - 1):
                found = await self._network.resolve(host, port)
        except OSError:
            if proxied and all(rule.public_only for rule in rules):
                reason = "only the proxy can resolve it, so nothing shows that its address is public"
                self._deny(host, port, reason, _entry_for(host, port, None))
            self._config.observe(allowed)
            if proxied:  # often only the company's proxy can resolve outside names
                return []
            raise
        reached = [address for address in found if any(rule.reaches(scope_of(address)) for rule in rules)]
        # A proxy is given the name, and may pick any of its addresses.
        if not reached or (proxied and reached != found):
            scope = scope_of(next(address for address in found if address not in reached))
            self._deny(host, port, _OUT_OF_REACH[scope], _entry_for(host, port, scope))
        self._config.observe(allowed)
        return reached

    def _deny(self, host: str, port: int, reason: str, entry: str | None, status: int = 403) -> NoReturn:
        self._config.observe(Egress(host, port, False, reason, entry))
        advice = f" To allow it, add {entry} to allow_hosts." if entry else ""
        raise HttpError(status, f"{authority(host, port)} is denied: {reason}.{advice}")


def _site_in(target: str) -> str:
    """What stands for the host in a target that cannot be parsed, without its password or its path."""
    return re.split("[/?#]", target.rpartition("@")[2].split("://", 1)[-1])[0][:253]


def _entry_for(host: str, port: int, scope: Scope | None) -> str | None:
    rule = HostRule(host, None if port in WEB_PORTS and scope != "loopback" else port)
    return str(rule) if rule.reaches(scope or "public") else None


async def _splice(client: Peer, server: Peer) -> None:
    async for _ in client.body():
        pass
    await client.send(h11.Response(status_code=200, reason="Connection established", headers=[]))
    upload = asyncio.create_task(_pump(client, server))
    try:
        await _pump(server, client)
    finally:
        upload.cancel()


async def _pump(source: Peer, sink: Peer) -> None:
    with suppress(OSError):
        sink.writer.write(source.http.trailing_data[0])
        while data := await source.reader.read(CHUNK):
            sink.writer.write(data)
            await sink.writer.drain()
        if sink.writer.can_write_eof():
            sink.writer.write_eof()
            return
    sink.close()


async def _forward(
    client: Peer, request: h11.Request, url: Endpoint, server: Peer, proxy: Endpoint | None
) -> None:
    target = (url.url.path or "/") + (f"?{url.url.query}" if url.url.query else "")
    chunked = [(b"Transfer-Encoding", b"chunked")] if header(request, b"transfer-encoding") else []
    # The Host that came could name another site on the allowed one's server.
    passed = end_to_end(
        request.headers.raw_items(), without=[b"host", b"content-length"] if chunked else [b"host"]
    )
    headers = [(b"Host", url.authority.encode()), *passed, *chunked, (b"Connection", b"close")]
    if proxy:
        target = f"http://{url.authority}{target}"
        headers += proxy.proxy_login()
    await server.send(h11.Request(method=request.method, target=target, headers=headers))
    await _copy_body(client, server)
    answer = await server.response()
    stale_length = [b"content-length"] if header(answer, b"transfer-encoding") else []
    headers = end_to_end(answer.headers.raw_items(), without=stale_length)
    await client.send(h11.Response(status_code=answer.status_code, reason=answer.reason, headers=headers))
    await _copy_body(server, client)


async def _copy_body(source: Peer, sink: Peer) -> None:
    async for chunk in source.body():
        await sink.send(h11.Data(data=chunk))
    await sink.send(h11.EndOfMessage())
