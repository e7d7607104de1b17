"""What the host, the gateway and dev agree on."""

import socket

PORT = 47800
"""Where the gateway answers on dev's loopback."""
SOCKET = "/run/ccr/gateway.sock"
PLACEHOLDER = "ccr-placeholder"
"""What the agent has in place of the key. It need not be secret, since only dev can reach the socket."""
HANDOVER_FILE = "provider.json"


def unix_socket() -> socket.socket:
    """Only the containers call this; on a Windows host the module must still import."""
    return socket.socket(socket.AddressFamily["AF_UNIX"])
