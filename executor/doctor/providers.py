"""Asks whether each profile's provider answers, by the route that a chain takes. No key is sent."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from http import HTTPStatus

import h11

from containers.docker.diagnosis import Diagnosis
from containers.gateway import Provider
from containers.gateway.network import Network
from containers.gateway.upstream import Upstream
from containers.gateway.wire import HttpError
from profiles.connection import connect, provider_proxy, provider_url
from profiles.errors import ProfileError
from profiles.profile import URL, Profile
from profiles.secrets import Hider, secrets_of

_SECONDS = 5


def check_providers(profiles: Sequence[Profile]) -> list[Diagnosis]:
    async def all_at_once() -> list[Diagnosis]:
        return await asyncio.gather(*map(_check_without_secrets, profiles))

    return asyncio.run(all_at_once())


async def _check_without_secrets(profile: Profile) -> Diagnosis:
    check = await _check(profile)
    detail = ". ".join([check.detail, *(f"Warning: {text}" for text in profile.warnings)])
    return replace(check, detail=Hider(secrets_of(profile), "…")(detail))


async def _check(profile: Profile) -> Diagnosis:
    name = profile.qualified
    try:
        if profile.cloud:
            return Diagnosis(name, True, f"uses {profile.cloud}: not contacted{_why_not_for_chains(profile)}")
        url = connect(profile).url if profile.has_key else provider_url(profile)
        status = await _status(Provider(url, {}, provider_proxy(profile, url)))
    except ProfileError as error:
        return Diagnosis.failed(name, error)
    except HttpError as error:
        return Diagnosis(name, False, str(error), f"Check the network, any proxy, and the profile's {URL}.")
    if status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
        return Diagnosis(
            name, False, "the proxy wants a sign-in", "Put the user and password in the proxy's URL."
        )
    answer = f"{url} answers with HTTP {status}"
    if status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return Diagnosis(name, False, answer, "Try again later, or ask the provider.")
    return Diagnosis(name, True, answer + ("" if profile.has_key else "; with no key, it is not for chains"))


def _why_not_for_chains(profile: Profile) -> str:
    try:
        connect(profile)
    except ProfileError as error:
        return f", and not ready for chains. {error}"
    return ""


async def _status(provider: Provider) -> int:
    """Return the status of a GET to the provider, with the target and headers that the gateway uses."""
    upstream = Upstream(provider, Network())
    post = upstream.head(h11.Request(method="POST", target="/", headers=[("host", "ccr")]), 0)
    try:
        async with asyncio.timeout(_SECONDS):
            server = await upstream.take()
            try:
                await server.send(h11.Request(method="GET", target=post.target, headers=post.headers))
                return (await server.response()).status_code
            finally:
                server.close()
    except (OSError, h11.RemoteProtocolError) as error:
        raise upstream.unreachable(error) from None
