"""Runs in the gateway service: the chains' gateway on a socket, made anew when its key or hosts change."""

import json
import logging
import socket
import time
from contextlib import suppress
from pathlib import Path

from containers.devcontainer.link import HANDOVER_FILE, PLACEHOLDER, SOCKET, unix_socket
from containers.gateway import (
    Egress,
    GatewayConfig,
    HostRule,
    Observation,
    Provider,
    Refused,
    parse_host_rule,
)
from containers.gateway.allow_hosts import authority
from containers.gateway.server import Gateway

_HANDOVER = Path("/etc/ccr/handover", HANDOVER_FILE)
_HOSTS = Path("/etc/ccr/recipe/allow_hosts.txt")
_AGENT_SETTINGS = Path("/run/ccr/settings/profile.json")

log = logging.getLogger("ccr.gateway")


def main() -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    while True:
        handover, hosts = inputs = _read_inputs()
        config = GatewayConfig(provider=_apply_handover(handover), hosts=read_hosts(hosts), observe=_report)
        with Gateway(config, placeholder=PLACEHOLDER) as gateway:
            gateway.accept_from(_listen())
            log.info("Ready. Allowed hosts: %s", ", ".join(map(str, config.hosts)) or "none")
            while _read_inputs() == inputs:
                time.sleep(0.5)


def _read_inputs() -> list[str | None]:
    return [_read(_HANDOVER), _read(_HOSTS)]


def _read(path: Path) -> str | None:
    with suppress(OSError):
        return path.read_text(encoding="utf-8-sig", errors="replace")
    return None


def read_hosts(text: str | None) -> list[HostRule]:
    """Parse allow_hosts.txt. A bad line is logged and left out, so that it stops nothing else."""
    if text is None:
        log.warning("allow_hosts.txt is missing, or not readable by everyone, so no host is allowed.")
    rules = []
    for number, line in enumerate((text or "").splitlines(), start=1):
        try:
            if entry := line.partition("#")[0].strip():
                rules.append(parse_host_rule(entry))
        except ValueError as error:
            log.warning("Ignored line %d of allow_hosts.txt: %s", number, error)
    return list(dict.fromkeys(rules))


def _apply_handover(text: str | None) -> Provider:
    """Return the provider, and write the profile's other settings as a drop-in for Claude Code."""
    if text is None:
        raise SystemExit("No key was handed over. Start with `devcontainer up`, or from your editor.")
    handover = json.loads(text)
    _AGENT_SETTINGS.parent.mkdir(exist_ok=True)
    draft = _AGENT_SETTINGS.with_suffix(".draft")
    draft.write_text(json.dumps({"env": handover["agent_env"]}), encoding="utf-8")
    draft.replace(_AGENT_SETTINGS)
    return Provider(**handover["provider"])


def _listen() -> socket.socket:
    Path(SOCKET).unlink(missing_ok=True)
    listener = unix_socket()
    listener.bind(SOCKET)
    Path(SOCKET).chmod(0o666)  # dev's uid follows the user's
    listener.listen(128)
    return listener


def _report(observation: Observation) -> None:
    match observation:
        case Egress(host, port, allowed=True):
            log.info("Allowed %s", authority(host, port))
        case Egress(host, port, reason=reason, rule=rule):
            advice = f" To allow it, add {rule} to .devcontainer/allow_hosts.txt." if rule else ""
            log.warning("Denied %s: %s.%s", authority(host, port), reason, advice)
        case Refused(reason):
            log.warning("Refused a model request: %s", reason)


if __name__ == "__main__":
    main()
