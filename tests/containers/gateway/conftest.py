import os
from contextlib import ExitStack

import pytest

from containers.gateway import Gateway, GatewayConfig
from tests.helpers.servers import Server, write_certificate


@pytest.fixture(autouse=True)
def _no_network_settings_of_this_machine(monkeypatch):
    for name in list(os.environ):
        if name.upper().endswith(("_PROXY", "_CA_BUNDLE", "_CA_CERTS", "SSL_CERT_FILE")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", "unused.test")  # with none set, macOS and Windows ask the system


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def seen():
    return []


@pytest.fixture
def open_gateway(stack, seen):
    def open_gateway(network=None, **config):
        return stack.enter_context(Gateway(GatewayConfig(observe=seen.append, **config), network=network))

    return open_gateway


@pytest.fixture
def serve(stack):
    return lambda *args, **options: stack.enter_context(Server(*args, **options))


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    return write_certificate(tmp_path_factory.mktemp("tls") / "private.pem")
