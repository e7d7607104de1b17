"""Splits a profile, for a chain, into what stays in the gateway and what the agent may see."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import cast
from urllib.parse import urlsplit

from profiles.agent_variables import reaches_agent
from profiles.clouds import READ_ON_THE_HOST, Cloud, cloud_of
from profiles.errors import ProfileError
from profiles.profile import CLOUDS, CREDENTIALS, HEADERS, MODEL, URL, Profile

ANTHROPIC_URL = "https://api.anthropic.com"

_PROXIES = ("https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY")
_NO_PROXY = ("no_proxy", "NO_PROXY")
_PRICED = ("input", "output", "cache_read", "cache_write")
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_HEADER_VALUE = re.compile(r"[\t -~]*")


@dataclass(frozen=True)
class Connection:
    """How a chain reaches a profile's provider, and which of the profile's settings the agent gets."""

    url: str
    variable: str
    """Which of Claude Code's credential variables holds the key."""
    key: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    """The credential's header and the custom headers, with names in lower case."""
    proxy: str | None = field(repr=False)
    model: str | None
    agent_env: Mapping[str, str]
    """The profile's variables that `reaches_agent` lets through."""
    dropped: tuple[str, ...]
    """The names in the profile's `env` that a chain does not use."""
    prices: Mapping[str, float] | None = None
    """Dollars for a million tokens of each kind, if the profile gives them."""
    cloud: Cloud | None = None
    warnings: tuple[str, ...] = ()

    def route_to(self, gateway_url: str, placeholder: str) -> dict[str, str]:
        """Return the variables that send Claude Code's requests to the gateway."""
        # Claude Code picks its beta headers by which variable holds the credential.
        own = self.cloud.agent_env(gateway_url, placeholder) if self.cloud else {self.variable: placeholder}
        return {URL: gateway_url, **own}


def connect(profile: Profile) -> Connection:
    """Build the Connection for a profile. Nothing is sent over the network.

    Raises ProfileError if the profile has no key, or a missing or bad value.
    """
    if cloud := cloud_of(profile):
        variable, key, url = (
            cloud.key_variable,
            cloud.key,
            _checked_url(profile, cloud.url_variable, cloud.url),
        )
    else:
        (variable, key), url = _credential(profile), provider_url(profile)
    if key and (problem := key_problem(key)):
        raise ProfileError(f"Profile {profile.name!r}: {variable} {problem}. Paste the key again.")
    credential = {"x-api-key": key} if variable.endswith("_API_KEY") else {"authorization": f"Bearer {key}"}
    given = [name for name, value in profile.env.items() if value.strip()]
    agent_env = {name: profile.value(name) for name in given if reaches_agent(name)}
    used = {HEADERS, variable, *_PROXIES, *_NO_PROXY, *CLOUDS, *agent_env}
    used.update(filter(READ_ON_THE_HOST.fullmatch, given) if cloud else [URL])
    return Connection(
        url=url,
        variable=variable,
        key=key,
        headers=_custom_headers(profile) | (credential if key else {}),
        proxy=provider_proxy(profile, url),
        model=profile.value(MODEL) or profile.expand(profile.model) or None,
        agent_env=agent_env,
        dropped=tuple(name for name in given if name not in used),
        prices=_prices(profile),
        cloud=cloud,
        warnings=tuple(profile.warnings),
    )


def provider_url(profile: Profile) -> str:
    return _checked_url(profile, URL, profile.value(URL) or ANTHROPIC_URL)


def _checked_url(profile: Profile, variable: str, url: str) -> str:
    if problem := url_problem(url):
        raise ProfileError(f"Profile {profile.name!r}: {variable} {problem}. Correct it.")
    return url.rstrip("/")


def url_problem(url: str) -> str | None:
    """Return why `url` cannot be a provider's address, or None if it can.

    The answer never quotes the URL, which may be a misplaced key.
    """
    if not _is_http(url):
        return "must be http:// or https://, a host, and perhaps a port and a path"
    if "@" in urlsplit(url).netloc or "?" in url or "#" in url:
        return f"may hold no user, password, ? or # (extra credentials go in {HEADERS})"
    return None


def key_problem(key: str) -> str | None:
    if re.fullmatch("[ -~]+", key):
        return None
    return "holds a line break, or another character that is not plain ASCII and cannot be sent"


def provider_proxy(profile: Profile, url: str) -> str | None:
    """Return the proxy that the profile sets for `url`, or None if it sets none or exempts that host.

    As in Claude Code, the first proxy variable that is set serves both http and https.
    """
    name = next((name for name in _PROXIES if profile.value(name)), None)
    if name is None or _bypasses_proxy(profile, url):
        return None
    written = profile.value(name)
    proxy = written if "://" in written else f"http://{written}"
    if not _is_http(proxy):
        raise ProfileError(
            f"Profile {profile.name!r}: {name} must be an http:// or https:// URL. Correct it."
        )
    return proxy


def _bypasses_proxy(profile: Profile, url: str) -> bool:
    parts = urlsplit(url)
    listed = " ".join(profile.value(name) for name in _NO_PROXY).lower().replace(",", " ").split()
    hosts = (f".{parts.hostname}", f".{parts.netloc.lower()}")
    return any(entry == "*" or host.endswith(f".{entry.lstrip('*.')}") for entry in listed for host in hosts)


def _is_http(url: str) -> bool:
    try:
        parts = urlsplit(url)
        reachable = bool((parts.hostname or "").encode("idna")) and parts.port != 0
    except ValueError:
        return False
    return reachable and parts.scheme in ("http", "https") and bool(re.fullmatch("[!-~]+", url))


def _credential(profile: Profile) -> tuple[str, str]:
    for variable in CREDENTIALS:
        if key := profile.value(variable):
            return variable, key
    raise ProfileError(
        f"Profile {profile.name!r} has no key, and a chain never uses Claude Code's own login. Set "
        "ANTHROPIC_AUTH_TOKEN or ANTHROPIC_API_KEY in its env or, for a subscription, set "
        "CLAUDE_CODE_OAUTH_TOKEN to the token from `claude setup-token`."
    )


def _custom_headers(profile: Profile) -> dict[str, str]:
    headers = {}
    for number, line in enumerate(profile.value(HEADERS).split("\n"), start=1):
        if not line.strip():
            continue
        name, colon, value = (part.strip() for part in line.partition(":"))
        if not (colon and _HEADER_NAME.fullmatch(name) and _HEADER_VALUE.fullmatch(value)):
            raise ProfileError(
                f"Profile {profile.name!r}: line {number} of {HEADERS} is not `Name: value` in plain ASCII. "
                "Correct it."
            )
        headers[name.lower()] = value
    return headers


def _prices(profile: Profile) -> dict[str, float] | None:
    if profile.prices is None:
        return None
    with suppress(AttributeError, KeyError, TypeError, ValueError):
        given = {kind: float(price) for kind, price in cast(Mapping[str, str], profile.prices).items()}
        prices = {kind: given.get(kind, given["input"]) for kind in _PRICED}
        if (
            "output" in given
            and given.keys() <= prices.keys()
            and all(0 <= x < math.inf for x in given.values())
        ):
            return prices
    raise ProfileError(
        f"Profile {profile.name!r}: `prices` takes dollars a million tokens for `input` and `output`, and "
        'perhaps `cache_read` and `cache_write`. Write it as {"input": 3, "output": 15}.'
    )
