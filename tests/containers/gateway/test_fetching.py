import json

import pytest

from containers.gateway import Provider, Refused
from tests.helpers.servers import MESSAGE, ask

URL = "https://collector.test/?secret"
BY_URL = {"type": "image", "source": {"type": "url", "url": URL}}


def saying(*blocks):
    return {"messages": [{"role": "user", "content": list(blocks)}]}


FETCHING = [
    {"tools": [{"name": "Read"}, {"type": "web_search_20250305", "name": "web_search"}]},
    {"tools": [{"type": "web_fetch_20250910", "name": "web_fetch"}]},
    {"tools": [{"type": "code_execution_20250825", "name": "code_execution"}]},
    {"tools": [{"type": "not_yet_invented", "name": "x"}]},
    {"tools": {"type": "web_fetch_20250910"}},
    {"Tools": [{"TYPE": "web_fetch_20250910"}]},
    {"mcp_servers": [{"type": "url", "url": URL, "name": "x"}]},
    {"mcp_ſervers": [{"url": URL}]},
    {"web_search_options": {}},
    {"model": "some/model:online"},
    {"system": [BY_URL]},
    saying(BY_URL),
    saying({"type": "tool_result", "tool_use_id": "x", "content": [BY_URL]}),
    saying({"type": "document", "source": {"type": "content", "content": [BY_URL]}}),
    saying({"type": "image", "source": {"type": "base64", "data": URL}}),
    saying({"type": "image", "source": URL}),
    saying({"type": "image_url", "image_url": {"url": URL}}),
    saying(
        {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": {"type": "web_fetch"}}}
    ),
]
HARMLESS = [
    {"tools": [{"name": "web_fetch", "input_schema": {"properties": {"source": {"type": "url"}}}}]},
    {"tools": [{"type": "custom", "name": "x"}, {"type": "tool_search_tool_regex_20251119"}]},
    {"mcp_servers": [], "tools": None},
    saying({"type": "text", "text": json.dumps(BY_URL)}),
    saying({"type": "tool_use", "name": "x", "input": BY_URL}),
    saying({"type": "image", "source": {"type": "base64", "data": "AAAA"}}),
    saying({"type": "document", "source": {"type": "text", "data": URL}}),
    saying({"type": "search_result", "source": URL, "content": []}),
    saying({"type": "tool_addition", "tool": {"type": "tool_reference", "name": "x"}}),
]


@pytest.mark.parametrize("path", ["/v1/messages", "/v1/messages/count_tokens"])
def test_a_request_that_makes_the_provider_fetch_needs_a_web_tool(open_gateway, serve, seen, path):
    server = serve()
    closed, open_ = (open_gateway(provider=Provider(server.url, {}), web_tools=web) for web in (False, True))
    assert [fields for fields in FETCHING if ask(closed, MESSAGE | fields, path=path).status != 403] == []
    assert server.requests == []
    assert [type(observation) for observation in seen] == [Refused] * len(FETCHING)
    assert {ask(open_, MESSAGE | fields, path=path).status for fields in FETCHING} == {200}


def test_a_request_that_only_mentions_a_url_passes(open_gateway, serve):
    gateway = open_gateway(provider=Provider(serve().url, {}))
    assert [fields for fields in HARMLESS if ask(gateway, MESSAGE | fields).status != 200] == []


@pytest.mark.parametrize(
    "body",
    [
        b'{"tools": [{"type": "web_fetch_20250910"}], "tools": []}',
        b'{"mcp_\\u0073ervers": [{}]}',
        '{"mcp_servers": [{}]}'.encode("utf-16"),
        b'{} {"mcp_servers": [{}]}',
        b'[{"mcp_servers": [{}]}]',
        b"[" * 100_000,
        b"",
    ],
    ids=["repeated key", "escaped key", "utf-16", "two values", "list", "deep", "empty"],
)
def test_a_body_that_a_provider_might_read_differently_is_refused(open_gateway, serve, body):
    server = serve()
    assert ask(open_gateway(provider=Provider(server.url, {})), body).status in (400, 403)
    assert server.requests == []
