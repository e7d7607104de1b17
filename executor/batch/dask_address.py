"""Which addresses of a cluster ccr will use. Whoever can reach a Dask port can run code behind it."""

import re

from containers.gateway.allow_hosts import literal_scope
from executor.errors import UsageError

_ADDRESS = re.compile(r"(?:(tcp|tls)://)?([\w.-]+|\[[0-9a-f:.]+\]):(\d{1,5})/?", re.ASCII | re.IGNORECASE)


def checked_address(address: str) -> str:
    """Return the address with its scheme. Raises UsageError if it is off loopback and has no TLS."""
    match = _ADDRESS.fullmatch(address)
    if not match or not 0 < int(match[3]) < 65536:
        raise UsageError("A Dask address is tls://HOST:PORT, or tcp://HOST:PORT on loopback. Correct it.")
    scheme, host, port = (match[1] or "tcp").lower(), match[2].lower(), match[3]
    if scheme != "tls" and literal_scope(host.strip("[]")) != "loopback":
        raise UsageError(
            f"tcp://{host}:{port} is not on loopback, so TLS is required. Start the scheduler and its "
            "workers with certificates, and give a tls:// address. docs/batch.md shows how."
        )
    return f"{scheme}://{host}:{port}"
