"""How a host is allowed: the entries of `allow_hosts`, and which addresses each may lead to.

`egress` applies them to each connection.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Literal

WEB_PORTS = (80, 443)
"""What an entry without a port allows."""

Scope = Literal["public", "private", "loopback", "forbidden"]

_ENTRY = re.compile(r"(?P<wildcard>\*\.)?(?P<host>\[[^\]]*\]|[^:]*)(?::(?P<port>[0-9]{1,5}))?")
# Resolvers read a name that ends in a number, such as 2130706433 or 0x7f.1, as an address.
_NAME = re.compile(r"([a-z0-9_-]{1,63}\.)*(?!([0-9]+|0x[0-9a-f]*)$)[a-z0-9_-]{1,63}")
_NAT64 = ip_network("64:ff9b::/96")
_CLOUD_METADATA = {"100.100.100.200", "168.63.129.16", "192.0.0.192", "fd00:ec2::254", "fd20:ce::254"}


@dataclass(frozen=True)
class HostRule:
    host: str
    port: int | None = None
    wildcard: bool = False
    """It stands for every name below `host`, and not for `host` itself."""

    public_only: bool = False
    """It reaches no private address, as a wildcard never does."""

    def __str__(self) -> str:
        if not self.host:
            return "network: public"
        return ("*." if self.wildcard else "") + authority(self.host, self.port)

    def matches(self, host: str, port: int) -> bool:
        if not self.host:
            return True
        named = host.endswith(f".{self.host}") if self.wildcard else host == self.host
        return named and port in (WEB_PORTS if self.port is None else (self.port,))

    def reaches(self, scope: Scope) -> bool:
        if self.wildcard or self.public_only:
            return scope == "public"
        if scope == "loopback":
            return self.port is not None and literal_scope(self.host) == "loopback"
        return scope != "forbidden"


ANY_PUBLIC_HOST = HostRule("", public_only=True)
"""Every name and port, as long as the address is a public one."""


def parse_host_rule(text: str) -> HostRule:
    """Read `name`, `*.name` or `name:port`. A name may be an address; an IPv6 one goes in brackets."""
    if "/" in text or "@" in text:
        raise ValueError("A host is a name alone, with no scheme, user or path. Write it as example.com.")
    parts = _ENTRY.fullmatch(text.strip())
    host = canonical_host(parts["host"]) if parts else None
    if not parts or host is None or (parts["wildcard"] and _address(host)):
        raise ValueError(f"{text!r} is not a host. Write example.com, *.example.com or example.com:8443.")
    rule = HostRule(host, int(parts["port"]) if parts["port"] else None, bool(parts["wildcard"]))
    if rule.port is not None and not 0 < rule.port < 65536:
        raise ValueError(f"The port in {text!r} must be from 1 to 65535.")
    return rule


def canonical_host(text: str) -> str | None:
    """The one spelling of a name or an address, or None if `text` is neither."""
    if address := _address(text[1:-1] if text.startswith("[") and text.endswith("]") else text):
        return None if "%" in text else str(address)
    with suppress(UnicodeError):
        name = (text if text.isascii() else text.encode("idna").decode()).lower().removesuffix(".")
        if len(name) <= 253 and _NAME.fullmatch(name):
            return name
    return None


def authority(host: str, port: int | None) -> str:
    return (f"[{host}]" if ":" in host else host) + ("" if port is None else f":{port}")


def literal_scope(host: str) -> Scope | None:
    """The scope of a host that needs no resolver to tell it: an address, or `localhost`."""
    if host == "localhost":
        return "loopback"
    return scope_of(host) if _address(host) else None


def scope_of(text: str) -> Scope:
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    if address.is_loopback:
        return "loopback"
    # Connecting to 0.0.0.0 or :: reaches this machine.
    special = address.is_link_local or address.is_unspecified or address.is_multicast
    if special or str(address) in _CLOUD_METADATA:
        return "forbidden"
    old_private = address.is_reserved or (isinstance(address, IPv6Address) and address.is_site_local)
    return "public" if address.is_global and not old_private else "private"


def _address(text: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(text)
    except ValueError:
        return None
