"""`container.packages`: an image with more Debian packages, installed through the gateway and then kept."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import closing, suppress

from docker import APIClient

from containers.contents import Contents
from containers.docker import certificates
from containers.docker.container import Container
from containers.docker.engine import engine_errors
from containers.docker.relay_container import RelayContainer
from containers.docker.sandbox import Config, Image, Limits, writable_config
from containers.errors import SandboxError
from containers.gateway import Egress, Gateway, GatewayConfig, Observation
from containers.mounts import Share

_REPOSITORY = "ccr-packages"
# The proxy is an argument, since a variable would stay in the image.
_INSTALL = f"""
set -e
options="-qq -o Acquire::http::Proxy=$0 -o Acquire::https::Proxy=$0"
if [ -s {certificates.BUNDLE} ]; then options="$options -o Acquire::https::CAInfo={certificates.BUNDLE}"; fi
apt-get $options update
DEBIAN_FRONTEND=noninteractive apt-get $options install -y --no-install-recommends -- "$@"
apt-get clean
"""


def image_name(base: Image, packages: Sequence[str]) -> str:
    digest = hashlib.sha256(" ".join([base.id, *sorted(set(packages))]).encode()).hexdigest()
    return f"{_REPOSITORY}:{digest[:24]}"


def install_packages(
    api: APIClient,
    start: Callable[[Image, Config], Container],
    relay: RelayContainer,
    base: Image,
    contents: Contents,
    shares: Sequence[Share],
) -> None:
    """Make the image that `image_name` names. If apt fails, none is made."""
    seen: list[Observation] = []
    with (
        Gateway(GatewayConfig(hosts=contents.package_hosts, observe=seen.append)) as gateway,
        relay.link.route_to(gateway.connect) as proxy,
    ):
        config = writable_config(base, Limits(), relay=relay.id, env={}, shares=shares)
        config |= {
            "Entrypoint": ["/bin/sh"],
            "Cmd": ["-c", _INSTALL, proxy, *contents.packages],
            "User": "0:0",
        }
        config["HostConfig"]["AutoRemove"] = False
        with closing(start(base, config)) as container:
            container.feed(b"")
            output = b"".join(chunk for _, chunk in container.output())
            code, _ = container.wait()
    try:
        if code:
            raise _failure(base, output.decode(errors="replace"), seen)
        with engine_errors("save the image with `container.packages`"):
            tag = image_name(base, contents.packages).partition(":")[2]
            url = f"{api.base_url}/v{api.api_version}/commit"
            # The SDK's own call gives up after a minute, and a large image takes longer.
            api.post(
                url, params={"container": container.id, "repo": _REPOSITORY, "tag": tag}, json={}
            ).raise_for_status()
    finally:
        with suppress(OSError):
            api.remove_container(container.id, force=True, v=True)


def _failure(base: Image, output: str, seen: Sequence[Observation]) -> SandboxError:
    denied = dict.fromkeys(each.rule for each in seen if isinstance(each, Egress) and each.rule)
    advice = (
        f"Its mirror is not public, so add {', '.join(denied)} to `setup.allow_hosts`."
        if denied
        else "Check their names, and that the image is built on Debian or Ubuntu."
    )
    tail = "\n".join(output.strip().splitlines()[-10:])[-2000:]
    return SandboxError(
        f"`container.packages` cannot be installed in {base.name}. {advice} apt said:\n{tail}"
    )
