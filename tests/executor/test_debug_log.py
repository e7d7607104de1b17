"""`CCR_DEBUG=1` shows what ccr asks of git and the engine, and what the gateway refuses."""

import pytest

from tests.helpers.support import KEY, bash

DEBUG = {"CCR_DEBUG": "1"}


@pytest.mark.posix
def test_git_the_engine_and_the_gateways_errors_are_logged_only_when_asked_for(both, model):
    model.scripts = {"<ask>": [bash('curl -s "$ANTHROPIC_BASE_URL/no-such-route"')]}
    segment = {"name": "ask", "allow_tools": ["Bash"], "env": {"SETTING": "not-for-the-log"}}
    shown = both.run(segment, env=DEBUG).ended(0, "no-changes").stderr
    assert "ccr.git: git write-tree" in shown
    assert "ccr.gateway: Answered a GET with 404: There is no such route." in shown
    assert ("ccr.engine: POST" in shown) == (both.backend == "container")
    assert not any(secret in shown for secret in (KEY, "not-for-the-log", "ccr-placeholder", "/guard/"))
    assert "ccr.git" not in both.run(segment, env={"CCR_DEBUG": "0"}).stderr


def test_a_secret_in_what_git_is_given_is_hidden(host, user):
    repo = user.repo(name=KEY)
    shown = host.run({"name": "idle", "run": "echo idle"}, env=DEBUG, cwd=repo).stderr
    logged = [line for line in shown.splitlines() if line.startswith("debug ")]
    assert any("[secret]" in line for line in logged)
    assert not any(KEY in line for line in logged)
