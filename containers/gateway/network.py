"""Connections out of the gateway: direct or through the company's proxy, trusting the host's CAs."""

import asyncio
import base64
import functools
import os
import socket
import ssl
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import SplitResult, unquote, urlsplit

import h11

from containers import ca_variables
from containers.gateway.allow_hosts import authority, literal_scope
from containers.gateway.wire import Headers, HttpError, Peer

CONNECT_SECONDS = 30
_NEXT_ADDRESS_SECONDS = 3

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


@dataclass(frozen=True, repr=False)
class Endpoint:
    """A parsed http or https URL."""

    url: SplitResult
    host: str
    port: int

    @classmethod
    def parse(cls, text: str, what: str) -> "Endpoint":
        try:
            url = urlsplit(text.strip())
            default_port = {"http": 80, "https": 443}[url.scheme]
            if url.hostname:
                return cls(url, url.hostname.encode("idna").decode(), url.port or default_port)
        except (KeyError, ValueError):
            pass
        # The text is not quoted, since it may hold a password.
        raise HttpError(400, f"{what} is not an http:// or https:// URL.")

    @property
    def tls(self) -> bool:
        return self.url.scheme == "https"

    @property
    def authority(self) -> str:
        return authority(self.host, None if self.port == (443 if self.tls else 80) else self.port)

    def proxy_login(self) -> Headers:
        """The URL's user and password, as a header."""
        if not self.url.username:
            return []
        pair = unquote(f"{self.url.username}:{self.url.password or ''}")
        return [(b"Proxy-Authorization", b"Basic " + base64.b64encode(pair.encode()))]


def parse_proxy(text: str) -> Endpoint:
    return Endpoint.parse(text if "://" in text else f"http://{text}", "The proxy setting")


class Network:
    """Tests supply their own `resolve` and `dial`."""

    async def resolve(self, host: str, port: int) -> list[str]:
        found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        return list(dict.fromkeys(str(address[0]) for *_, address in found))

    async def dial(self, address: str, port: int) -> Streams:
        return await asyncio.open_connection(address, port)

    def proxy_for(self, host: str, port: int, *, tls: bool) -> Endpoint | None:
        """The proxy that the host's settings name for this destination. Loopback never has one."""
        if literal_scope(host) == "loopback":
            return None
        from urllib.request import getproxies, proxy_bypass

        proxies = getproxies()
        proxy = proxies.get("https" if tls else "http") or proxies.get("all")
        return parse_proxy(proxy) if proxy and not proxy_bypass(authority(host, port)) else None

    async def connect_first(self, addresses: Sequence[str], port: int) -> Peer:
        for address in addresses[:-1]:
            try:
                async with asyncio.timeout(_NEXT_ADDRESS_SECONDS):
                    return Peer(h11.CLIENT, *await self.dial(address, port))
            except OSError:
                continue
        return Peer(h11.CLIENT, *await self.dial(addresses[-1], port))

    async def connect(self, endpoint: Endpoint) -> Peer:
        """Connect to a provider or a proxy, whose address the user chose and no rule limits."""
        peer = await self.connect_first(await self.resolve(endpoint.host, endpoint.port), endpoint.port)
        return await start_tls(peer, endpoint.host) if endpoint.tls else peer

    async def tunnel(self, proxy: Endpoint, host: str, port: int) -> Peer:
        """A raw connection through `proxy`. What came early is in the result's `http.trailing_data`."""
        peer, target = await self.connect(proxy), authority(host, port).encode()
        try:
            headers = [(b"Host", target), *proxy.proxy_login()]
            await peer.send(h11.Request(method="CONNECT", target=target, headers=headers), h11.EndOfMessage())
            if (status := (await peer.response()).status_code) >= 300:
                message = f"The proxy {proxy.authority} answered {status} when asked for {target.decode()}."
                raise HttpError(502, message, retry=status >= 500)
        except BaseException:
            peer.close()
            raise
        return peer


async def start_tls(peer: Peer, host: str) -> Peer:
    try:
        await peer.writer.start_tls(
            _tls_context(*map(os.environ.get, ca_variables.COMMON)), server_hostname=host
        )
    except BaseException:
        peer.close()
        raise
    return Peer(h11.CLIENT, peer.reader, peer.writer)


@functools.cache
def _tls_context(*ca_files: str | None) -> ssl.SSLContext:
    import truststore

    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    for variable, file in zip(ca_variables.COMMON, ca_files, strict=True):
        try:
            if file:
                context.load_verify_locations(file)
        except OSError:
            message = f"{variable} is {file}, which is not a file of PEM certificates. Fix or unset it."
            raise HttpError(502, message) from None
    return context


def unreachable(what: str, proxy: Endpoint | None, error: Exception) -> HttpError:
    route = f"{what} through the proxy {proxy.authority}" if proxy else what
    if isinstance(error, ssl.SSLCertVerificationError):
        advice = "If a private CA signed it, name the CA's file in SSL_CERT_FILE."
        return HttpError(502, f"The certificate of {route} is not trusted: {error.verify_message}. {advice}")
    if isinstance(error, ConnectionRefusedError):
        cause = "connection refused"
    elif isinstance(error, h11.ProtocolError):  # its text quotes the answer, which may quote the key
        cause = "the answer broke off or was not HTTP"
    else:
        cause = getattr(error, "strerror", None) or str(error) or "timed out"
    return HttpError(502, f"Cannot reach {route}: {cause}.", retry=True)
