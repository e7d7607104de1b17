import pytest

from profiles.connection import connect
from profiles.errors import ProfileError
from profiles.profile import Profile
from tests.helpers.support import KEY


def connection(model="", **env):
    return connect(Profile("p", "custom", model=model, env={"ANTHROPIC_AUTH_TOKEN": KEY, **env}))


@pytest.mark.parametrize(
    ("variable", "headers"),
    [
        ("ANTHROPIC_AUTH_TOKEN", {"authorization": f"Bearer {KEY}"}),
        ("ANTHROPIC_API_KEY", {"x-api-key": KEY}),
        ("CLAUDE_CODE_OAUTH_TOKEN", {"authorization": f"Bearer {KEY}"}),
    ],
)
def test_each_credential_travels_in_its_own_header(variable, headers):
    made = connection(**{"ANTHROPIC_AUTH_TOKEN": "", "ANTHROPIC_BASE_URL": "", variable: f" {KEY}\n"})
    assert (made.url, made.variable, made.key) == ("https://api.anthropic.com", variable, KEY)
    assert made.headers == headers


def test_the_agent_gets_models_and_limits_and_the_rest_is_named():
    kept = {"ANTHROPIC_DEFAULT_HAIKU_MODEL": "s", "API_TIMEOUT_MS": "9", "CLAUDE_CODE_MAX_OUTPUT_TOKENS": "8"}
    made = connection(
        **kept,
        ANTHROPIC_API_KEY="second",
        ANTHROPIC_CUSTOM_HEADERS="X-Team: a: secret\r\n\nAuthorization: other",
        HTTPS_PROXY="user:secret@127.0.0.1:3128",
        GITHUB_TOKEN="${NOT_SET_AND_NOT_NEEDED}",
    )
    assert made.agent_env == kept
    assert made.dropped == ("ANTHROPIC_API_KEY", "GITHUB_TOKEN")
    assert made.headers == {"x-team": "a: secret", "authorization": f"Bearer {KEY}"}
    assert made.proxy == "http://user:secret@127.0.0.1:3128"
    assert KEY not in repr(made)
    assert "secret" not in repr(made)


@pytest.mark.parametrize(
    ("listed", "bypassed"), [("*", True), ("a, .anthropic.com", True), ("pic.com", False), ("", False)]
)
def test_a_profiles_no_proxy_turns_its_proxy_off(listed, bypassed):
    assert (connection(HTTPS_PROXY="http://127.0.0.1:1", NO_PROXY=listed).proxy is None) == bypassed


def test_the_model_in_env_wins():
    assert connection().model is None
    assert connection("top").model == connection("top", ANTHROPIC_MODEL="").model == "top"
    assert connection("top", ANTHROPIC_MODEL="inner").model == "inner"


def test_only_the_variables_that_a_profile_names_are_taken(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "from-the-shell")
    monkeypatch.setenv("CI_KEY", "a${CI_PORT}$b")
    monkeypatch.setenv("CI_PORT", "81")
    made = connection(ANTHROPIC_AUTH_TOKEN="${CI_KEY}", ANTHROPIC_BASE_URL="http://127.0.0.1:${CI_PORT}/v/")
    assert (made.key, made.url) == ("a${CI_PORT}$b", "http://127.0.0.1:81/v")
    with pytest.raises(ProfileError, match="has no key"):
        connection(ANTHROPIC_AUTH_TOKEN="")


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("ANTHROPIC_AUTH_TOKEN", "${CCR_TEST_UNSET}", "CCR_TEST_UNSET"),
        ("ANTHROPIC_AUTH_TOKEN", f"{KEY}\r\nX-More: 1", "line break"),
        ("ANTHROPIC_AUTH_TOKEN", f"{KEY}\u200b", "ASCII"),
        ("ANTHROPIC_CUSTOM_HEADERS", f"A: b\n{KEY}", "line 2"),
        ("ANTHROPIC_CUSTOM_HEADERS", f"A: {KEY}\rB: c", "line 1"),
        ("ANTHROPIC_BASE_URL", KEY, "http://"),
        ("ANTHROPIC_BASE_URL", "file:///etc", "http://"),
        ("ANTHROPIC_BASE_URL", "http://localhost:port", "http://"),
        ("ANTHROPIC_BASE_URL", "http://[::1", "http://"),
        ("ANTHROPIC_BASE_URL", "http://local\nhost", "http://"),
        ("HTTPS_PROXY", f"socks5://u:{KEY}@localhost", "HTTPS_PROXY"),
    ],
)
def test_a_profile_that_a_chain_cannot_use_is_refused_without_its_key(name, value, cause):
    with pytest.raises(ProfileError, match=cause) as caught:
        connection(**{name: value})
    assert KEY not in str(caught.value)


@pytest.mark.parametrize(
    ("cloud", "env", "cause"),
    [
        ("BEDROCK", {}, "needs AWS_REGION"),
        ("BEDROCK", {"AWS_REGION": "example.com/#"}, "needs AWS_REGION"),
        ("BEDROCK", {"AWS_REGION": "us-east-1"}, "the extra `aws`"),
        ("VERTEX", {}, "needs ANTHROPIC_VERTEX_PROJECT_ID"),
        ("VERTEX", {"ANTHROPIC_VERTEX_PROJECT_ID": "shop"}, "the extra `gcp`"),
        ("FOUNDRY", {}, "needs ANTHROPIC_FOUNDRY_RESOURCE"),
        ("FOUNDRY", {"ANTHROPIC_FOUNDRY_RESOURCE": "shop"}, "Entra ID"),
    ],
)
def test_a_cloud_profile_that_lacks_something_is_told_what(monkeypatch, tmp_path, cloud, env, cause):
    monkeypatch.setattr("os.environ", {"AWS_CONFIG_FILE": str(tmp_path / "none")})
    monkeypatch.setattr("profiles.clouds.find_spec", lambda _: None)
    with pytest.raises(ProfileError, match=cause):
        connection(**{f"CLAUDE_CODE_USE_{cloud}": "1"}, **env)


def test_a_cloud_that_is_switched_off_is_no_obstacle():
    assert connection(CLAUDE_CODE_USE_BEDROCK="0").key == KEY
