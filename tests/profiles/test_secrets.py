"""Which parts of a profile are secret. The labels are model-labelled."""

import base64
import json
from urllib.parse import quote, quote_plus

import pytest

from profiles.masking import masked
from profiles.profile import HEADERS, URL, Profile
from profiles.secrets import Hider, secrets_of

TOKEN = "9f3aB7c1e5d2"


def hide(env, text):
    return Hider(secrets_of(Profile("p", "custom", env=env)), "[secret]")(text)


@pytest.mark.parametrize(
    ("name", "template"),
    [
        (HEADERS, "X-Api-Key: {}"),
        (HEADERS, "X-Debug: true\r\nX-Relay: {}\n"),
        (HEADERS, "X-Relay: Bearer {}"),
        (HEADERS, "Cookie: theme=dark; id={}"),
        (HEADERS, 'X-Config: {{"retries": 3, "api_key": "{}"}}'),
        (HEADERS, "X-Target: https://example.com/{}/v1"),
        (HEADERS, "X-Unset: ${{NOT_SET}}\nX-Relay: {}"),
        (HEADERS, "{}"),
        (URL, "https://example.com/api/{}/anthropic"),
        (URL, "https://example.com/v1?region=eu&key={}"),
        (URL, "https://me:{}@example.com"),
        (URL, "https://{}@example.com"),
        ("HTTPS_PROXY", "me:{}@proxy.example.com:3128"),
        ("GITHUB_TOKEN", "{}"),
        ("ANTHROPIC_AUTH_TOKEN", "sk-{}"),
    ],
)
@pytest.mark.parametrize("secret", [TOKEN, "correct-horse-battery-staple", "my-secret-value"])
def test_a_secret_is_found_wherever_it_stands(monkeypatch, name, template, secret):
    monkeypatch.setenv("FILLED_IN", secret)
    assert hide({name: template.format("${FILLED_IN}")}, f"<{secret}>") == "<[secret]>"
    env = {name: template.format(secret)}
    assert secret not in hide(env, json.dumps(env))
    assert secret not in str(masked(Profile("p", "custom", env=env)).env)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        (URL, "https://example.com/api/v1/anthropic"),
        (URL, "https://example.com/api/v2/apps/claude-code-proxy"),
        (URL, "https://example.com/compatible-mode/v1beta1/us-central1/serving-endpoints"),
        (URL, "https://example.com/deployments/claude-sonnet-4-5-20250929?api-version=2024-02-01"),
        (URL, "https://example.com/${SOME_TOKEN_THAT_IS_NOT_SET}/v1"),
        (HEADERS, "X-Debug: true\nX-Env: production\nX-Team: platform-engineering\nX-Title: My Coding App"),
        (HEADERS, "X-Model: anthropic/claude-opus-4.1\nx-portkey-provider: azure-openai\nX-Wait: 30000000"),
        (HEADERS, "anthropic-beta: context-1m-2025-08-07\nX-Type: application/json\nX-Auth-Mode: oauth"),
        (HEADERS, "HTTP-Referer: https://example.com/someone/project"),
        ("ANTHROPIC_AUTH_TOKEN", "lmstudio"),
        ("CLAUDE_CODE_MAX_OUTPUT_TOKENS", "128000000"),
        ("GOOGLE_APPLICATION_CREDENTIALS", __file__),
    ],
)
def test_ordinary_words_are_no_secrets(name, value):
    profile = Profile("p", "custom", env={name: value})
    assert secrets_of(profile) == set()
    assert name != URL or masked(profile).env[URL].startswith(value.partition("?")[0])


def test_a_secret_is_found_however_it_is_escaped():
    secret = 'p@ss/w+rd "9\\f<3>=é'
    login = base64.b64encode(f"me:{secret}".encode()).decode()
    in_json = json.dumps(secret)[1:-1]
    spellings = (
        *(secret, login, quote(secret), quote_plus(secret), quote(quote(secret)), quote(secret).lower()),
        *(in_json, json.dumps(in_json)[1:-1], in_json.replace("/", "\\/").replace("<", "\\u003c")),
    )
    env = {"HTTPS_PROXY": f"http://me:{quote(secret, safe='')}@proxy.example.com"}
    for spelling in spellings:
        assert hide(env, f"a {spelling} b") == "a [secret] b"
        assert json.loads(hide(env, json.dumps([spelling, "b"]))) == ["[secret]", "b"]


def test_a_short_password_is_hidden_beside_its_user_and_nowhere_else():
    env = {"HTTP_PROXY": "http://someone:test@proxy.example.com"}
    assert hide(env, f"test {env['HTTP_PROXY']}") == "test http://[secret]@proxy.example.com"
