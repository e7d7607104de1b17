"""What a gateway is allowed to do for its segment."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import IO, Protocol

from containers.gateway.allow_hosts import HostRule
from containers.gateway.health import Patience
from containers.gateway.observations import Observation, Usage

ANTHROPIC_ROUTES = "/v1/messages(?:/count_tokens)?"


class Signer(Protocol):
    def headers(self, url: str, body: IO[bytes]) -> dict[str, str]:
        """Return the credential's headers for one request. It may block."""

    def forget(self) -> None:
        """Drop a credential that the provider has refused."""


@dataclass(frozen=True, repr=False)
class Provider:
    """Where model requests go. Each field can hold a secret, so none is in the repr."""

    url: str
    headers: Mapping[str, str]
    """The real credential, and the profile's custom headers."""
    proxy: str | None = None
    """Used in place of the host's proxy settings."""
    routes: str = ANTHROPIC_ROUTES
    """A pattern for the paths that are forwarded. If the path names the model, that is its group `model`."""
    signer: Signer | None = None
    refusal_status: int | None = None
    """Given in place of 401 and 403. On a cloud, Claude Code retries one of the two for over a minute."""


@dataclass(frozen=True)
class GatewayConfig:
    judge: Callable[[object], object] | None = None
    """Answers a hook's decoded JSON, or with None for an empty body. It may block, and runs one at a time."""
    provider: Provider | None = None
    hosts: Sequence[HostRule] = ()
    carries_localhost: bool = False
    """Whether the sandbox sends its own `localhost` here too, once a port of the host's is granted."""
    web_tools: bool = False
    """Whether a request may make the provider fetch something."""
    max_requests: int | None = None
    price: Callable[[str, Usage, int], float] | None = None
    """Takes a model, one answer's tokens, and how many of its cache writes last an hour. Returns dollars."""
    max_cost_usd: float | None = None
    patience: Patience | None = None
    observe: Callable[[Observation], None] = field(default=lambda _: None)
    """Called on the gateway's own thread, where all traffic waits for it."""

    @property
    def reaches_host(self) -> bool:
        """Whether a port on the host's loopback is granted."""
        return any(rule.reaches("loopback") for rule in self.hosts)
