"""A sandbox's only way out: the guard route, the model routes and the egress proxy, on one endpoint."""

from typing import TYPE_CHECKING

from containers.gateway.allow_hosts import ANY_PUBLIC_HOST, HostRule, parse_host_rule
from containers.gateway.config import GatewayConfig, Provider
from containers.gateway.health import Patience, ProviderHealth
from containers.gateway.observations import (
    Egress,
    GaveUp,
    Observation,
    Refused,
    TokensCounted,
    Trouble,
    Usage,
    Waiting,
)

if TYPE_CHECKING:
    from containers.gateway.server import Gateway
else:

    def __getattr__(name: str) -> object:
        # The server brings in asyncio, which a command that only reads a chain file should not wait for.
        if name != "Gateway":
            raise AttributeError(name)
        from containers.gateway.server import Gateway

        return Gateway


__all__ = [
    "ANY_PUBLIC_HOST",
    "Egress",
    "Gateway",
    "GatewayConfig",
    "GaveUp",
    "HostRule",
    "Observation",
    "Patience",
    "Provider",
    "ProviderHealth",
    "Refused",
    "TokensCounted",
    "Trouble",
    "Usage",
    "Waiting",
    "parse_host_rule",
]
