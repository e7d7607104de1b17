import json
import random
import socket
import threading
from contextlib import closing

import pytest

from containers.errors import SandboxError
from containers.gateway import Gateway, GatewayConfig, Provider, parse_host_rule
from containers.gateway.server import MAX_CONNECTIONS
from tests.helpers.servers import ask, client, exchange, send
from tests.helpers.support import WINDOWS


def is_cut(connection):
    connection.settimeout(20)
    try:
        return connection.recv(65536) == b"" or is_cut(connection)
    except OSError as error:
        return isinstance(error, ConnectionError)


def test_the_guard_route_answers_with_the_judges_decision(open_gateway):
    gateway = open_gateway(judge=lambda call: {"judged": call})
    answer = send(gateway, "POST", gateway.guard_path, '{"command": "回声"}'.encode())
    assert (answer.status, json.loads(answer.text)) == (200, {"judged": {"command": "回声"}})


@pytest.mark.parametrize(
    ("judge", "body", "status"),
    [
        (lambda call: 1 / 0, b"{}", 500),
        (lambda call: object(), b"{}", 500),
        (lambda call: {}, b"{not json", 400),
        (None, b"{}", 404),
    ],
)
def test_the_guard_route_fails_closed(open_gateway, judge, body, status):
    gateway = open_gateway(judge=judge)
    assert send(gateway, "POST", gateway.guard_path, body).status == status


def test_each_gateway_has_its_own_guard_path(open_gateway):
    first, second = open_gateway(judge=str), open_gateway(judge=str)
    assert send(first, "POST", second.guard_path, b"{}").status == 404


def test_a_judge_that_hangs_holds_up_neither_the_model_nor_the_exit(serve):
    entered, released = threading.Event(), threading.Event()
    config = GatewayConfig(lambda call: (entered.set(), released.wait(60)), Provider(serve().url, {}))
    with Gateway(config) as gateway:
        hook = client(gateway)
        hook.request("POST", gateway.guard_path, b"{}")
        assert entered.wait(20)
        assert ask(gateway).status == 200
    with closing(hook), pytest.raises(ConnectionError):
        hook.getresponse()
    released.set()


def test_leaving_cuts_every_connection_and_closes_the_port(stack):
    far_end = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
    target = f"127.0.0.1:{far_end.getsockname()[1]}"
    with Gateway(
        GatewayConfig(provider=Provider(f"http://{target}", {}), hosts=[parse_host_rule(target)])
    ) as gateway:
        port = gateway.listen()
        tunnel, asking = gateway.connect(), socket.create_connection(("127.0.0.1", port))
        tunnel.sendall(f"CONNECT {target} HTTP/1.1\r\nHost: x\r\n\r\n".encode())
        head = f"POST /v1/messages HTTP/1.1\r\nHost: x\r\nx-api-key: {gateway.placeholder}\r\n"
        asking.sendall(f"{head}content-length: 2\r\n\r\n{{}}".encode())
        connections = [tunnel, asking, far_end.accept()[0], far_end.accept()[0], gateway.connect()]
    for connection in [*connections, gateway.connect()]:
        assert is_cut(stack.enter_context(connection))
    assert all(listener.fileno() == -1 for listener in gateway._listeners)


def test_a_port_in_use_is_a_clear_error(open_gateway):
    with pytest.raises(SandboxError, match="cannot listen"):
        open_gateway().listen(port=open_gateway().listen())


def test_a_client_that_waits_for_100_continue_is_served(open_gateway):
    gateway = open_gateway(judge=str)
    head = (
        f"POST {gateway.guard_path} HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: 1\r\n\r\n"
    )
    with gateway.connect() as connection:
        connection.sendall(head.encode())
        assert connection.recv(1000).startswith(b"HTTP/1.1 100")
        connection.sendall(b"1")
        assert connection.recv(1000).startswith(b"HTTP/1.1 200")


def test_damaged_requests_reach_nobody_and_leave_the_gateway_serving(open_gateway, serve, capfd):
    server, chance = serve(), random.Random(0)
    gateway = open_gateway(provider=Provider(server.url, {}))
    starts = [b"POST /v1/messages", b"HEAD /", f"GET {server.url}/".encode(), b"CONNECT 127.0.0.1:1"]
    for _ in range(300):
        raw = bytearray(chance.choice(starts) + b" HTTP/1.1\r\nHost: x\r\nContent-Length: 2\r\n\r\n{}")
        for _ in range(chance.randrange(4)):
            raw[chance.randrange(len(raw))] = chance.randrange(256)
        assert exchange(gateway, raw).startswith((b"HTTP/1.1 4", b"HTTP/1.1 501"))
    assert server.requests == []
    assert ask(gateway).status == 200
    assert capfd.readouterr() == ("", "")


def test_an_endless_header_is_cut(open_gateway):
    with open_gateway().connect() as connection, pytest.raises(ConnectionError):
        connection.sendall(b"GET / HTTP/1.1\r\nx: ")
        for _ in range(10_000):
            connection.sendall(b"x" * 10_000)


def test_connections_past_the_limit_are_cut_and_the_earlier_ones_still_work(open_gateway, stack):
    if not WINDOWS:
        import resource

        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))  # as on macOS
    gateway = open_gateway()
    held = [stack.enter_context(gateway.connect()) for _ in range(MAX_CONNECTIONS + 1)]
    assert is_cut(held[-1])
    held[-2].sendall(b"GET / HTTP/1.1\r\nHost: x\r\n\r\n")
    assert held[-2].recv(1000).startswith(b"HTTP/1.1 404")
