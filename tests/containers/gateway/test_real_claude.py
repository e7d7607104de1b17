"""What the gateway assumes of Claude Code."""

import json

import pytest

from containers.gateway import Gateway, GatewayConfig, Provider, Refused, Usage
from executor.agent.binary import find_claude
from executor.agent.scripted import INPUT_TOKENS, OUTPUT_TOKENS, Call
from tests.helpers.support import KEY, read, write_files

PIXEL = bytes.fromhex(
    "89504e470d0a1a0a0000000d49484452000000010000000108060000001f15c489"
    "0000000d49444154789c6360606060000000050001a5f645400000000049454e44ae426082"
)


def claude(user, gateway, variable="ANTHROPIC_AUTH_TOKEN", *flags):
    env = {
        "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{gateway.listen()}",
        variable: gateway.placeholder,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    done = user.run(find_claude(), "-p", "--output-format=json", *flags, env=env, input="<task>")
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    ("variable", "credential"),
    [
        ("ANTHROPIC_API_KEY", {"x-api-key": KEY}),
        ("ANTHROPIC_AUTH_TOKEN", {"Authorization": f"Bearer {KEY}"}),
        ("CLAUDE_CODE_OAUTH_TOKEN", {"Authorization": f"Bearer {KEY}"}),
    ],
)
def test_ordinary_requests_pass_with_every_default_tool(user, model, variable, credential):
    write_files(user.root, {"pixel.png": PIXEL})
    model.scripts["<task>"] = [
        read(user.root / "pixel.png"),
        Call("ToolSearch", {"query": "select:WebFetch"}),
    ]
    seen = []
    with Gateway(GatewayConfig(provider=Provider(model.url, credential), observe=seen.append)) as gateway:
        result = claude(user, gateway, variable)
    assert (result["is_error"], result["result"]) == (False, "Done.")
    assert not [observation for observation in seen if isinstance(observation, Refused)]
    last = model.requests[-1]
    assert {"Read", "Edit"} < set(last.tools)
    assert '"base64"' in json.dumps(last.body)
    assert gateway.placeholder not in str(last.headers)
    assert ("oauth" in last.headers["anthropic-beta"]) == ("OAUTH" in variable)
    assert gateway.usage == Usage(INPUT_TOKENS * len(model.requests), OUTPUT_TOKENS * len(model.requests))


def test_a_wrong_key_is_not_retried_and_fails_in_the_providers_words(user, model):
    with Gateway(GatewayConfig(provider=Provider(model.url, {"x-api-key": "wrong-key"}))) as gateway:
        result = claude(user, gateway)
    assert result["is_error"]
    assert "does not know this key" in result["result"]
    assert gateway.requests <= 2


def test_max_requests_ends_the_segment_with_its_name(user, model):
    model.scripts["<task>"] = [read(user.home / ".gitconfig")] * 5
    with Gateway(GatewayConfig(provider=Provider(model.url, {"x-api-key": KEY}), max_requests=2)) as gateway:
        result = claude(user, gateway)
    assert result["is_error"]
    assert "max_requests (2)" in result["result"]
    assert "authenticate" not in result["result"]
    assert len(model.requests) == 2


@pytest.mark.parametrize("web_tools", [False, True])
def test_web_search_is_a_server_side_tool_that_needs_the_grant(user, model, web_tools):
    model.scripts["<task>"] = [Call("WebSearch", {"query": "anything"})]
    with Gateway(
        GatewayConfig(provider=Provider(model.url, {"x-api-key": KEY}), web_tools=web_tools)
    ) as gateway:
        claude(user, gateway, "ANTHROPIC_API_KEY", "--tools=WebSearch", "--allowedTools=WebSearch")
    assert any("web_search" in request.tools for request in model.requests) == web_tools
    assert ("makes the provider fetch" in model.requests[-1].results[0]) != web_tools
