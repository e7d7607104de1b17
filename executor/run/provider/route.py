"""Turns a profile's connection into the provider that a gateway forwards to."""

import functools
from dataclasses import replace

from containers.gateway import Provider
from containers.gateway.clouds.routes import bedrock_routes, vertex_routes
from containers.gateway.config import Signer
from profiles.connection import Connection


def provider_for(connection: Connection) -> Provider:
    provider, cloud = Provider(connection.url, connection.headers, connection.proxy), connection.cloud
    if cloud is None or cloud.name == "foundry":
        return provider
    on_aws, env = cloud.name == "bedrock", cloud.sign_in_env
    return replace(
        provider,
        routes=bedrock_routes(cloud.region) if on_aws else vertex_routes(cloud.project, cloud.region),
        refusal_status=401 if on_aws else 403,
        signer=None if env is None else _signer(on_aws, frozenset(env.items()), cloud.region),
    )


@functools.cache
def _signer(on_aws: bool, env: frozenset[tuple[str, str]], region: str) -> Signer:
    """Segments and a batch's jobs share a sign-in, so that each does not ask for a credential of its own."""
    from containers.gateway.clouds.sign_in import AwsSignIn, GoogleSignIn

    return (AwsSignIn if on_aws else GoogleSignIn)(dict(env), region)
