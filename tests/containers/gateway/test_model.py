import gzip
import http.client
import json
import threading
from contextlib import closing, suppress

import pytest

from containers.gateway import GatewayConfig, Provider, Refused, TokensCounted, Usage
from containers.gateway.bodies import MAX_BYTES, MAX_TEXT, MAX_VALUES
from tests.helpers.servers import MESSAGE, FakeNetwork, ask, client, send
from tests.helpers.support import WINE, wait_until

KEY = "sk-real/0f3b9c7e5a1d"
COUNTS = {"input_tokens": 7, "cache_read_input_tokens": 50, "cache_creation_input_tokens": 3}


def event(**fields):
    return f"event: {fields['type']}\r\ndata: {json.dumps(fields)}\r\n\r\n".encode()


START = event(type="message_start", message={"usage": {**COUNTS, "output_tokens": 1}})
END = event(type="message_delta", usage={"input_tokens": None, "output_tokens": 20})


def streaming(data, size=5):
    def answer(handler):
        handler.start_stream()
        for start in range(0, len(data), size):
            handler.chunk(data[start : start + size])
        handler.chunk(b"")

    return answer


def start_asking(gateway):
    connection = client(gateway)
    connection.request("POST", "/v1/messages", json.dumps(MESSAGE), {"x-api-key": gateway.placeholder})
    return closing(connection)


@pytest.fixture
def gateway_to(open_gateway):
    def gateway_to(server, **config):
        return open_gateway(provider=Provider(server.url, {"Authorization": f"Bearer {KEY}"}), **config)

    return gateway_to


def test_the_provider_gets_the_real_credential_and_none_that_came(open_gateway, serve):
    server = serve()
    gateway = open_gateway(provider=Provider(f"{server.url}/api/", {"X-Api-Key": KEY, "X-Team": "blue"}))
    sent = {"authorization": "Bearer mine", "x-team": "red", "x-target-url": "x", "anthropic-beta": "b"}
    assert ask(gateway, headers=sent, path="/v1/messages?beta=true&url=x").text == "hello"
    (request,) = server.requests
    assert request.target == "/api/v1/messages?beta=true"
    assert json.loads(request.body) == MESSAGE
    assert [request.headers[name] for name in sent] == [None, "blue", None, "b"]
    assert request.headers.get_all("x-api-key") == [KEY]


def test_a_grant_shows_no_secret():
    assert KEY not in repr(GatewayConfig(provider=Provider(f"http://{KEY}@x", {"k": KEY}, f"http://{KEY}@y")))


def test_only_this_gateways_placeholder_opens_the_model_routes(gateway_to, open_gateway, serve):
    server = serve()
    gateway = gateway_to(server)
    for credential in ("", "wrong", KEY, gateway_to(server).placeholder):
        answer = ask(gateway, headers={"x-api-key": credential})
        assert (answer.status, answer.headers["x-should-retry"]) == (401, "false")
    assert ask(open_gateway()).status == 403
    assert server.requests == []
    assert ask(gateway).status == 200


def test_the_placeholder_is_good_for_no_other_route(gateway_to, serve):
    server = serve()
    gateway = gateway_to(server)
    paths = ("/v1/files", "/v1/messages/batches", "/v1/messages/../files", "/v1/messages/", "//v1/messages")
    assert {ask(gateway, path=path).status for path in paths} == {404}
    assert send(gateway, "GET", "/v1/messages", None, {"x-api-key": gateway.placeholder}).status == 404
    assert ask(gateway, path=f"{server.url}/v1/messages").status == 403
    assert server.requests == []


def test_an_event_reaches_the_agent_before_the_answer_ends(gateway_to, serve):
    received = threading.Event()

    def answer(handler):
        handler.start_stream()
        handler.chunk(START)
        handler.chunk(END if received.wait(20) else b"too late")
        handler.chunk(b"")

    with start_asking(gateway_to(serve(answer))) as connection:
        response = connection.getresponse()
        assert response.read(len(START)) == START
        received.set()
        assert response.read() == END


@pytest.mark.parametrize("has_begun", [False, True])
def test_a_request_that_the_agent_gives_up_is_closed_at_the_provider(gateway_to, serve, has_begun):
    asked, closed = threading.Event(), threading.Event()

    def answer(handler):
        if has_begun:
            handler.start_stream()
            handler.chunk(START)
        asked.set()
        with suppress(OSError):
            handler.connection.recv(1)
        closed.set()

    with start_asking(gateway_to(serve(answer))):
        assert asked.wait(20) and not closed.wait(0.2)
    assert closed.wait(20)


def test_tokens_add_up_over_streamed_and_plain_answers(gateway_to, serve, seen):
    text = event(type="content_block_delta", delta={"text": '"usage"', "usage": {"output_tokens": 999}})
    server = serve(streaming(START + text + END))
    gateway = gateway_to(server)
    assert ask(gateway).text.encode() == START + text + END
    plain = json.dumps({"type": "message", "usage": {**COUNTS, "output_tokens": 5}}, indent=1).encode()
    server.answer = lambda handler: handler.reply(200, plain)
    ask(gateway)
    server.answer = lambda handler: handler.reply(200, b'{"input_tokens": 1000}')
    ask(gateway, path="/v1/messages/count_tokens")
    assert seen == [TokensCounted(Usage(7, 20, 50, 3)), TokensCounted(Usage(14, 25, 100, 6))]
    assert (gateway.usage, gateway.requests) == (Usage(14, 25, 100, 6), 3)


def test_a_stream_that_breaks_off_is_counted_and_does_not_look_whole(gateway_to, serve, seen):
    def answer(handler):
        handler.start_stream()
        handler.chunk(START)
        handler.close_connection = True

    with pytest.raises(http.client.IncompleteRead):
        ask(gateway_to(serve(answer)))
    assert seen == [TokensCounted(Usage(7, 1, 50, 3))]


def test_max_requests_holds_for_requests_sent_at_once(gateway_to, serve, seen, stack):
    server = serve()
    gateway = gateway_to(server, max_requests=3)
    connections = [stack.enter_context(start_asking(gateway)) for _ in range(8)]
    assert sorted(connection.getresponse().status for connection in connections) == [200] * 3 + [403] * 5
    assert len(server.requests) == gateway.requests == 3
    assert seen == [Refused("The segment reached max_requests (3).", limit=True)] * 5


def test_the_connection_to_the_provider_is_kept_until_the_provider_drops_it(gateway_to, serve):
    handlers = []

    def answer_three(handler):
        handlers.append(handler)
        streaming(START + END)(handler)
        handler.close_connection = len(handlers) == 3

    server = serve(answer_three)
    gateway = gateway_to(server)
    assert [ask(gateway).status for _ in range(3)] == [200] * 3
    assert len({request.peer for request in server.requests}) == 1
    wait_until(lambda: handlers[0].connection.fileno() == -1)
    assert ask(gateway).status == 200


@pytest.mark.parametrize(("status", "retry"), [(401, "false"), (403, "false"), (429, "true"), (529, "true")])
def test_an_error_passes_in_the_providers_words(gateway_to, serve, status, retry):
    headers = {"retry-after": "7", "x-should-retry": "true"}
    answer = ask(gateway_to(serve(lambda handler: handler.reply(status, "余额不足".encode(), headers))))
    assert (answer.status, answer.text, answer.headers["retry-after"]) == (status, "余额不足", "7")
    assert answer.headers.get_all("x-should-retry") == [retry]


ECHO = json.dumps({"type": "error", "error": {"message": f"Bad key {KEY}."}}).encode()


@pytest.mark.parametrize(
    "answer",
    [
        lambda handler: handler.reply(401, ECHO, {"x-echo": KEY}),
        lambda handler: handler.reply(400, ECHO.replace(b"/", b"\\/")),
        lambda handler: handler.reply(400, ECHO.replace(b"/", b"%2F")),
        lambda handler: handler.reply(500, gzip.compress(ECHO), {"content-encoding": "gzip"}),
        lambda handler: handler.reply(200, ECHO),
        streaming(START + b"event: error\ndata: " + ECHO + b"\n\n"),
    ],
    ids=["plain", "escaped", "quoted", "gzip", "status 200", "streamed"],
)
def test_a_key_that_an_error_echoes_does_not_reach_the_agent(gateway_to, serve, answer):
    received = ask(gateway_to(serve(answer)))
    assert "Bad key [hidden]." in received.text
    assert KEY[-12:] not in received.text + str(received.headers)


def test_the_model_may_write_a_word_that_is_also_the_key(open_gateway, serve):
    text = event(type="content_block_delta", delta={"text": "import ollama"})
    gateway = open_gateway(provider=Provider(serve(streaming(text)).url, {"x-api-key": "ollama"}))
    assert ask(gateway).text.encode() == text


def test_a_redirect_is_neither_followed_nor_passed_on(gateway_to, serve):
    elsewhere = serve()
    answer = ask(gateway_to(serve(lambda handler: handler.reply(307, b"", {"location": elsewhere.url}))))
    assert (answer.status, answer.headers["location"], elsewhere.requests) == (502, None, [])
    assert "redirects" in answer.text


@pytest.mark.parametrize(
    ("provider", "message", "retry"),
    [
        (
            Provider("http://dead.test", {}),
            "Cannot reach the provider at dead.test: connection refused",
            "true",
        ),
        (Provider("https://typo.test", {}), "typo.test: Name or service not known", "true"),
        (Provider("dead.test", {}), "ANTHROPIC_BASE_URL is not an http", "false"),
        (Provider("http://dead.test", {}, f"socks5://{KEY}@p.test"), "proxy setting is not an http", "false"),
        (Provider("http://dead.test", {"x-api-key": f"{KEY}\nx"}), "illegal character", "false"),
    ],
)
def test_a_provider_out_of_reach_gives_an_api_error_with_the_cause(open_gateway, provider, message, retry):
    answer = ask(open_gateway(FakeNetwork({"dead.test": ["10.0.0.5"]}), provider=provider))
    assert message in json.loads(answer.text)["error"]["message"]
    assert answer.headers["x-should-retry"] == retry
    assert KEY not in answer.text


def test_a_large_request_passes_and_one_past_the_limits_is_refused(gateway_to, serve):
    server = serve()
    gateway = gateway_to(server)
    assert ask(gateway, b" " * (MAX_BYTES + 1)).status == 413
    assert ask(gateway, {"messages": [0] * MAX_VALUES}).status == 413
    assert ask(gateway, {"system": "a " * (MAX_TEXT // 2)}).status == 413
    image = {"source": {"type": "base64", "data": "A" * MAX_TEXT}}
    assert ask(gateway, {"system": [image], "mcp_servers": [{}]}).status == 403
    large = json.dumps({"system": [image]}).encode()
    assert ask(gateway, large).status == 200
    assert [request.body for request in server.requests] == [large]


names_a_ca = pytest.mark.skipif(WINE, reason="Wine refuses the call with which truststore adds an authority")


@names_a_ca
@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"])
def test_a_private_ca_is_trusted_once_it_is_named(open_gateway, serve, certificate, monkeypatch, variable):
    server = serve(certificate=certificate)
    network = FakeNetwork({"provider.test": ["10.0.0.5"], "other.test": ["10.0.0.5"]}, server.port)
    gateway = open_gateway(network, provider=Provider("https://provider.test", {}))
    assert "is not trusted" in ask(gateway).text
    monkeypatch.setenv(variable, str(certificate.parent / "missing.pem"))
    assert f"{variable} is " in ask(gateway).text
    monkeypatch.setenv(variable, str(certificate))
    assert "is not trusted" in ask(open_gateway(network, provider=Provider("https://other.test", {}))).text
    assert server.requests == []
    assert ask(gateway).text == "hello"


@names_a_ca
@pytest.mark.parametrize("source", ["host", "profile"])
@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_provider_is_reached_through_a_proxy(
    open_gateway, serve, certificate, monkeypatch, source, scheme
):
    server = serve(certificate=certificate)
    proxy = serve(certificate=certificate if scheme == "https" else None, tunnel_to=server.port)
    url = f"{scheme}://me:secret@proxy.test:{proxy.port}"
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    monkeypatch.setenv("https_proxy", url if source == "host" else "http://unused.test")
    provider = Provider("https://provider.test", {"x-api-key": KEY}, url if source == "profile" else None)
    assert ask(open_gateway(FakeNetwork({"proxy.test": ["127.0.0.1"]}), provider=provider)).text == "hello"
    (outer,), (inner,) = proxy.requests, server.requests
    assert (outer.target, outer.headers["x-api-key"]) == ("provider.test:443", None)
    assert outer.headers["proxy-authorization"].startswith("Basic ")
    assert (inner.headers["x-api-key"], inner.headers["proxy-authorization"]) == (KEY, None)


def test_a_plain_http_provider_is_asked_for_by_its_whole_url(open_gateway, serve):
    proxy = serve()
    assert (
        ask(open_gateway(FakeNetwork({}), provider=Provider("http://p.test/a", {}, proxy.url))).status == 200
    )
    assert proxy.requests[0].target == "http://p.test/a/v1/messages"
