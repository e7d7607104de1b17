"""Signs that a provider will not answer as Claude Code expects."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.helpers.profile_homes import SCHEMA, settings


def warnings_of_a_plan(user):
    chain = user.chain({"name": "work", "profile": "work"})
    return user.ccr("chain", chain, "--dry-run", "--backend=worktree", cwd=user.repo(), check=True).stderr


@pytest.mark.parametrize(("api_format", "warns"), [("openai_chat", True), ("anthropic", False)])
def test_a_cc_switch_provider_with_another_api(user, api_format, warns):
    (user.home / ".cc-switch").mkdir()
    with closing(sqlite3.connect(user.home / ".cc-switch/cc-switch.db")) as db, db:
        db.executescript(f"{SCHEMA}; ALTER TABLE providers ADD meta TEXT")
        row = (json.dumps(settings()), json.dumps({"apiFormat": api_format}))
        db.execute("INSERT INTO providers VALUES ('1', 'claude', 'work', ?, '', 1, ?)", row)
    assert ("apiFormat" in warnings_of_a_plan(user)) == warns


@pytest.mark.parametrize(("path", "warns"), [("/v1", True), ("/api/v1/", True), ("/v1/anthropic", False)])
def test_a_url_that_ends_in_v1(user, path, warns):
    user.profile("work", f"http://127.0.0.1:9{path}")
    assert ("no /v1 of its own" in warnings_of_a_plan(user)) == warns
