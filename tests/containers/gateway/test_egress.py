import base64
import hashlib
import random
import socket
from contextlib import closing

import pytest

from containers.gateway import Egress, parse_host_rule
from tests.helpers.servers import FakeNetwork, client, exchange, get_through_tunnel, send

PUBLIC = "93.184.216.34"


def rules(*entries):
    return [parse_host_rule(entry) for entry in entries]


def get_plainly(gateway, target):
    return send(gateway, "GET", f"http://{target}/inner").text


@pytest.fixture(params=[get_plainly, get_through_tunnel])
def get(request):
    return request.param


def test_a_server_answers_only_when_it_is_listed(open_gateway, serve, seen, get):
    server = serve()
    target = f"127.0.0.1:{server.port}"
    assert f"add {target} to allow_hosts" in get(open_gateway(), target)
    assert server.requests == []
    assert get(open_gateway(hosts=rules(target)), target).endswith("hello")
    assert seen == [
        Egress("127.0.0.1", server.port, False, "it is not in allow_hosts", target),
        Egress("127.0.0.1", server.port, True, f"allowed by {target}", None),
    ]


@pytest.mark.parametrize(
    ("entry", "target", "address", "suggestion"),
    [
        ("*.a.test", "b.a.test:443", "10.0.0.5", "b.a.test"),
        ("*.a.test", "b.a.test:443", "::ffff:10.0.0.5", "b.a.test"),
        ("*.a.test:81", "b.a.test:81", "127.0.0.1", None),
        ("b.a.test:81", "b.a.test:81", "127.0.0.1", None),
        ("b.a.test", "b.a.test:80", "169.254.1.1", None),
        ("b.a.test", "b.a.test:80", "0.0.0.0", None),
        ("b.a.test", "b.a.test:22", PUBLIC, "b.a.test:22"),
        ("169.254.1.1:80", "169.254.1.1:80", "169.254.1.1", None),
        ("127.0.0.1", "127.0.0.1:80", "127.0.0.1", "127.0.0.1:80"),
        ("localhost", "localhost:443", "127.0.0.1", "localhost:443"),
        ("127.0.0.1:81", "2130706433:81", "127.0.0.1", None),
    ],
)
def test_a_denied_address_is_never_dialled(
    open_gateway, serve, seen, get, entry, target, address, suggestion
):
    network = FakeNetwork({target.partition(":")[0]: [address]}, serve().port)
    assert "is denied" in get(open_gateway(network, hosts=rules(entry)), target)
    assert network.dialled == []
    assert [(attempt.allowed, attempt.rule) for attempt in seen] == [(False, suggestion)]
    if suggestion:
        assert get(open_gateway(network, hosts=rules(entry, suggestion)), target).endswith("hello")


def test_a_name_is_resolved_once_and_only_checked_addresses_are_dialled(open_gateway, serve, get):
    network = FakeNetwork({"b.a.test": ["10.0.0.5", "93.184.216.99", PUBLIC]}, serve().port)
    assert get(open_gateway(network, hosts=rules("*.a.test")), "B.a.test.:80").endswith("hello")
    assert network.resolved == ["b.a.test"]
    assert network.dialled == [("93.184.216.99", 80), (PUBLIC, 80)]


def test_a_denied_name_is_never_resolved(open_gateway, get):
    network = FakeNetwork({})
    assert "is denied" in get(open_gateway(network, hosts=rules("a.test")), "secret.b.test:443")
    assert network.resolved == []


@pytest.mark.parametrize("names", [{}, {"a.test": [PUBLIC]}])
def test_a_dead_host_is_recorded_and_named(open_gateway, seen, get, names):
    assert "Cannot reach a.test:80" in get(
        open_gateway(FakeNetwork(names), hosts=rules("a.test")), "a.test:80"
    )
    assert [attempt.allowed for attempt in seen] == [True]


def test_each_request_on_one_connection_is_judged(open_gateway, serve):
    allowed, other = serve(), serve()
    with closing(client(open_gateway(hosts=rules(f"127.0.0.1:{allowed.port}")))) as connection:
        for server, status in [(allowed, 200), (other, 403), (allowed, 200)]:
            connection.request("GET", server.url)
            with connection.getresponse() as response:
                assert (response.status, bool(response.read())) == (status, True)
    assert other.requests == []


def test_plain_http_goes_out_under_the_checked_name(open_gateway, serve):
    server = serve()
    gateway = open_gateway(FakeNetwork({"a.test": [PUBLIC]}, server.port), hosts=rules("a.test"))
    headers = {"Host": "other.test", "Proxy-Authorization": "x", "X-Kept": "1"}
    assert send(gateway, "POST", "http://a.test/p?q=1", iter([b"one", b"two"]), headers).text == "hello"
    (request,) = server.requests
    assert (request.target, request.body) == ("/p?q=1", b"onetwo")
    assert [request.headers[name] for name in headers] == ["a.test", None, "1"]


def test_a_tunnel_carries_a_large_stream_both_ways_and_its_half_close(open_gateway):
    data = random.Random(0).randbytes(100_000)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        target = f"127.0.0.1:{listener.getsockname()[1]}"
        with open_gateway(hosts=rules(target)).connect() as near:
            near.sendall(f"CONNECT {target} HTTP/1.1\r\nHost: x\r\n\r\n".encode())
            far, _ = listener.accept()
            assert near.recv(1000).startswith(b"HTTP/1.1 200")
            with far, near.makefile("rb") as down, far.makefile("rb") as up:
                for _ in range(30):
                    near.sendall(data)
                    far.sendall(up.read(len(data)))
                    assert down.read(len(data)) == data
                near.shutdown(socket.SHUT_WR)
                assert up.read() == b""
                far.sendall(hashlib.sha256(data).digest())
                far.shutdown(socket.SHUT_WR)
                assert down.read() == hashlib.sha256(data).digest()


@pytest.mark.parametrize(
    ("line", "host"),
    [
        ("GET ftp://me:password@a.test/path", "a.test"),
        ("GET https://a.test/", "a.test"),
        ("GET http://a.test:x/", "a.test:x"),
        ("GET *", "*"),
        ("GET http:///", ""),
        (f"CONNECT {'a' * 300}.test:443", "a" * 253),
    ],
)
def test_a_target_that_is_not_plain_http_is_refused_and_recorded(open_gateway, seen, line, host):
    network = FakeNetwork({"a.test": [PUBLIC]})
    gateway = open_gateway(network, hosts=rules("a.test"))
    assert exchange(gateway, f"{line} HTTP/1.1\r\nHost: x\r\n\r\n".encode()).startswith(b"HTTP/1.1 400")
    assert network.dialled == []
    assert [(each.host, each.allowed) for each in seen] == [(host, False)]


@pytest.fixture
def company_proxy(serve, monkeypatch):
    proxy = serve(tunnel_to=serve().port)
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, f"http://me:p%40ss@127.0.0.1:{proxy.port}")
    return proxy


def test_the_company_proxy_is_given_a_name_that_only_it_can_resolve(open_gateway, company_proxy, get):
    assert get(open_gateway(FakeNetwork({}), hosts=rules("a.test")), "a.test:80").endswith("hello")
    (request,) = company_proxy.requests
    assert request.target in ("a.test:80", "http://a.test/inner")
    assert request.headers["proxy-authorization"] == f"Basic {base64.b64encode(b'me:p@ss').decode()}"


@pytest.mark.parametrize("target", ["b.test:80", "mixed.a.test:80", "169.254.1.1:80"])
def test_the_company_proxy_is_no_way_round_the_rules(open_gateway, company_proxy, get, target):
    network = FakeNetwork({"mixed.a.test": [PUBLIC, "10.0.0.5"]})
    assert "is denied" in get(open_gateway(network, hosts=rules("*.a.test", "169.254.1.1")), target)
    assert network.dialled == []


def test_no_proxy_and_loopback_go_direct(open_gateway, serve, company_proxy, monkeypatch, get):
    monkeypatch.setenv("no_proxy", ".a.test")
    network = FakeNetwork({"b.a.test": [PUBLIC]}, serve().port)
    gateway = open_gateway(network, hosts=rules("b.a.test", "127.0.0.1:81"))
    assert get(gateway, "b.a.test:80").endswith("hello")
    assert get(gateway, "127.0.0.1:81").endswith("hello")
    assert network.dialled == [(PUBLIC, 80), ("127.0.0.1", 81)]


def test_a_proxy_that_refuses_is_named_without_its_password(open_gateway, company_proxy):
    company_proxy.tunnel_to = None
    answer = get_through_tunnel(open_gateway(FakeNetwork({}), hosts=rules("a.test")), "a.test:443")
    assert f"The proxy 127.0.0.1:{company_proxy.port} answered 407" in answer
    assert "p%40ss" not in answer
