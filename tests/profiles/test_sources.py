import json
import os
from contextlib import closing

import pytest

from profiles.catalog import UnknownName, load_catalog
from profiles.locations import ccr_home, locate
from tests.helpers.profile_homes import cc_switch, custom, database, insert, open_cc_switch, save, settings
from tests.helpers.support import KEY

CLEAN = json.dumps({"model": "模型", "args": ["--max-turns", "3"], **settings(PORT="8080")}, indent=2)


def names():
    catalog = load_catalog()
    assert catalog.warnings == []
    return [profile.name for profile in catalog.profiles]


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("  ", "\t"),
        json.dumps(json.loads(CLEAN), ensure_ascii=False),
        CLEAN.replace('"8080"', "8080").replace('"3"', "3"),
        CLEAN.replace('"env"', '"Env"'),
        CLEAN.replace('"PORT"', '"UNSET": null, "PORT"'),
        CLEAN.replace('"env"', '"permissions": {"allow": []}, "env"'),
    ],
    ids=["bom", "crlf", "tabs", "chinese", "numbers", "capitals", "null", "unknown-keys"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(user, saved):
    save(user, "profiles/p.json", CLEAN)
    clean = load_catalog().resolve("p")
    save(user, "profiles/p.json", saved)
    assert load_catalog().resolve("p") == clean


def test_numbers_and_booleans_keep_their_spelling(user):
    save(user, "profiles/p.json", '{"model": 4.50, "env": {"A": 1e3, "B": true, "C": 12345678901234567890}}')
    profile = load_catalog().resolve("p")
    assert (profile.model, profile.env) == ("4.50", {"A": "1e3", "B": "true", "C": "12345678901234567890"})


UNREADABLE = {
    "line 1: not UTF-8": CLEAN.encode("utf-16"),
    "UTF-16": CLEAN.encode("utf-16-le"),
    "line 2: not UTF-8": f'{{"env": {{"K": "{KEY}"}},\n"model": "模型"}}'.encode("gbk"),
    "line 2, column 1: not valid JSON: JSON has no comments": f'{{\n// {KEY}\n"env": {{}}}}',
    "comma": f'{{"env": {{"K": "{KEY}",}}}}',
    "straight double quotes": f'{{"env": {{"K": “{KEY}”}}}}',
    "ASCII commas and colons": f'{{"env": {{"K"："{KEY}"}}}}',
    "Markdown": f"```json\n{CLEAN}\n```",
    "backslash": f'{{"env": {{"K": "{KEY}", "P": "C:\\dev"}}}}',
    "unterminated string": f'{{"env": {{"K": "{KEY}',
    "'K' twice": f'{{"env": {{"K": "{KEY}", "K": "other"}}}}',
    "'env' twice": f'{{"env": {{"K": "{KEY}"}}, "Env": {{}}}}',
    "'ANTHROPIC_BASE_URL' sets no URL": json.dumps({"ANTHROPIC_BASE_URL": "http://localhost", "K": KEY}),
    "'anthropic_baseurl' sets no URL": json.dumps({"env": {"anthropic_baseurl": "http://localhost"}}),
    "line 3: not UTF-8": b"\xef\xbb\xbf{\n\n\xff}",
    "is empty": "",
    "one JSON object": f'["{KEY}"]',
    "args must be a list": f'{{"args": "{KEY}"}}',
    "env must be an object": f'{{"env": ["K={KEY}"]}}',
    "env.K must be text": f'{{"env": {{"K": ["{KEY}"]}}}}',
    'holds "="': f'{{"env": {{"K={KEY}": ""}}}}',
    "no character": f'{{"env": {{"K": "{KEY}\\u0000"}}}}',
    "nested too deeply": "[" * 200_000,
    "limit of 1 MB": CLEAN + " " * (1 << 20),
}


@pytest.mark.parametrize("cause", UNREADABLE)
def test_an_unreadable_file_is_named_with_the_cause_and_never_quoted(user, cause):
    path = save(user, "profiles/p.json", UNREADABLE[cause])
    [warning] = load_catalog().warnings
    assert str(path) in warning
    assert cause in warning.removeprefix(str(path))
    assert KEY not in warning


def test_a_key_given_as_a_name_is_not_repeated(user):
    with pytest.raises(UnknownName) as caught:
        load_catalog().resolve(KEY)
    assert KEY not in str(caught.value)


def test_what_editors_leave_beside_a_profile_is_ignored(user):
    custom(user, "work")
    for name in ("._work.json", "work.json~", "notes.txt", "old.json/x"):
        save(user, f"profiles/{name}", b"\0\5")
    assert names() == ["work"]


@pytest.mark.posix
def test_a_pipe_or_a_dead_link_is_a_warning_and_not_a_wait(user):
    custom(user, "work")
    os.mkfifo(user.ccr_home / "profiles/pipe.json")
    (user.ccr_home / "profiles/link.json").symlink_to("nowhere")
    assert len(load_catalog().warnings) == 2


def test_only_cc_switchs_claude_providers_are_profiles(user):
    cc_switch(user, "active", current=1)
    cc_switch(user, "idle", current=None)
    cc_switch(user, "other", "model = 'toml'", app="codex")
    assert names() == ["active", "idle"]
    assert [profile.current for profile in load_catalog().profiles] == [True, False]


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_the_database_is_read_while_cc_switch_is_writing_to_it(user, journal):
    with closing(open_cc_switch(database(user), journal)) as connection:
        insert(connection, "saved")
        connection.execute("BEGIN IMMEDIATE")
        insert(connection, "unsaved")
        listed = user.ccr("__complete_names")
    assert listed.stdout.split() == ["saved"]


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_reading_leaves_cc_switchs_folder_as_it_was(user, journal, monkeypatch):
    path = user.home / "odd #100% 目录" / "switch.db"
    monkeypatch.setenv("CCR_DB", str(path))
    with closing(open_cc_switch(path, journal)) as connection:
        insert(connection, "saved")
    before = path.read_bytes()
    assert names() == ["saved"]
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == {path: before}


def test_variables_win_over_config_json_which_wins_over_the_defaults(user, monkeypatch):
    assert (locate().profiles_dir, locate().db) == (user.ccr_home / "profiles", database(user))
    save(user, "config.json", {"db": "~/other.db", "profilesDir": "mine"})
    assert (locate().profiles_dir, locate().db) == (user.ccr_home / "mine", user.home / "other.db")
    monkeypatch.setenv("CCR_DB", str(user.root / "a"))
    monkeypatch.setenv("CCR_PROFILES_DIR", str(user.root / "b"))
    assert (locate().db, locate().profiles_dir) == (user.root / "a", user.root / "b")


def test_ccr_home_is_absolute(user, monkeypatch):
    monkeypatch.chdir(user.root)
    monkeypatch.setenv("CCR_HOME", "here")
    assert ccr_home() == user.root / "here"
