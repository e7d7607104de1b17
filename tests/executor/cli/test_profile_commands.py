import json
import stat
import subprocess
import sys

import pytest

from profiles.files import MAX_BYTES
from profiles.masking import masked
from profiles.profile import Profile
from tests.helpers.profile_homes import cc_switch, custom, save, settings
from tests.helpers.support import CCR, KEY, WINDOWS, write_files
from tests.helpers.terminal import on_screen

URL = "http://127.0.0.1:9/anthropic"


def saved(user, name):
    path = user.ccr_home / name
    assert WINDOWS or stat.S_IMODE(path.stat().st_mode) == 0o600
    return json.loads(path.read_bytes())


def editor(user, code):
    write_files(user.root, {"my editor.py": f"import sys, pathlib\npath = pathlib.Path(sys.argv[1])\n{code}"})
    return {"EDITOR": f'"{sys.executable}" "{user.root / "my editor.py"}"'}


def test_ls_lists_both_sources_and_warns_of_a_broken_file(user):
    cc_switch(user, "kimi\x1b[2J\nforged", {"model": "k2", **settings(URL)}, current=1)
    custom(user, "work")
    save(user, "profiles/bad.json", "{")
    done = user.ccr("ls")
    assert done.returncode == 0
    assert [line.split() for line in done.stdout.splitlines()] == [
        ["*", r"kimi\x1b[2J\nforged", "[cc-switch]", "k2", URL],
        ["work", "[custom]", "http://127.0.0.1:9"],
    ]
    assert "bad.json, line 1" in done.stderr


def test_show_masks_the_key_unless_asked(user):
    custom(user, "work")
    assert "ANTHROPIC_AUTH_TOKEN=sk-te" in user.ccr("show", "work").stdout
    assert KEY not in user.ccr("show", "work").stdout
    assert f"ANTHROPIC_AUTH_TOKEN={KEY}" in user.ccr("show", "--reveal", "work").stdout


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ANTHROPIC_API_KEY", "hunter2"),
        ("aws_secret_access_key", "hunter2"),
        ("GITHUB_PAT", "hunter2"),
        ("ANTHROPIC_CUSTOM_HEADERS", "A: b\nX-Team: hunter2"),
        ("HTTPS_PROXY", "http://me:hunter2@localhost:1"),
        ("HTTPS_PROXY", "me:hunter2@localhost:1"),
        ("ANTHROPIC_BASE_URL", "http://localhost/?code=hunter2"),
        ("ANTHROPIC_BASE_URL", "sk-pasted-here-hunter2"),
    ],
)
def test_a_secret_is_masked_wherever_it_stands(name, value):
    shown = masked(Profile("p", "custom", args=(json.dumps({"env": {name: value}}),), env={name: value}))
    assert "hunter2" not in shown.env[name] + shown.args[0]


def test_what_is_no_secret_is_shown():
    env = {"ANTHROPIC_API_KEY": "${CI_KEY}", "MAX_THINKING_TOKENS": "9000", "ANTHROPIC_MODEL": "us.c-v1:0"}
    assert masked(Profile("p", "custom", env=env)).env == env


def test_aliases_and_the_default_are_written_as_cc_run_writes_them(user):
    custom(user, "deepseek", "both")
    cc_switch(user, "both")
    save(user, "overlay.json", '\ufeff{"aliases": {"old": "deepseek"}, "later": [1]}')
    for args in (["alias", "生产", "deep"], ["default", "custom:both"], ["unalias", "old"]):
        assert user.ccr(*args).returncode == 0
    expected = {"default": "custom:both", "aliases": {"生产": "deepseek"}, "later": [1]}
    assert saved(user, "overlay.json") == expected
    assert user.ccr("default").stdout == "custom:both\n"
    assert user.ccr("alias", env={"PYTHONUTF8": "1"}).stdout == "生产 -> deepseek\n"


def test_aliases_set_at_once_are_all_kept(user):
    custom(user, "work")
    processes = [subprocess.Popen([CCR, "alias", name, "work"], env=user.env) for name in "abcd"]
    assert [process.wait() for process in processes] == [0] * 4
    assert saved(user, "overlay.json")["aliases"] == dict.fromkeys("abcd", "work")


@pytest.mark.parametrize(
    ("args", "overlay"),
    [
        (["alias", "w", "work"], '{"aliases": {"a": "work",}}'),
        (["default", "work"], '{"aliases": ["a"]}'),
        (["unalias", "a"], '{"aliases": {"a": "work"}, "default": 1}'),
        (["alias", "ls", "work"], "{}"),
        (["alias", "w", "missing"], "{}"),
        (["unalias", "missing"], "{}"),
    ],
)
def test_a_broken_overlay_or_a_bad_request_changes_nothing(user, args, overlay):
    custom(user, "work")
    path = save(user, "overlay.json", overlay)
    assert user.ccr(*args).returncode == 2
    assert path.read_text() == overlay


@pytest.mark.parametrize(
    ("options", "answers", "content"),
    [
        ([], f"\ufeff{URL}\r\n模型\r\n{KEY}\r\n", {"model": "模型", **settings(URL)}),
        (["--url", URL, "--model", "m"], KEY, {"model": "m", **settings(URL)}),
        ([], f"{KEY}\n", {"env": {"ANTHROPIC_API_KEY": KEY}}),
        ([], "\n\nsk-ant-oat01-x\n", {"env": {"CLAUDE_CODE_OAUTH_TOKEN": "sk-ant-oat01-x"}}),
        ([], "${U}\n\n${K}\n", {"env": {"ANTHROPIC_BASE_URL": "${U}", "ANTHROPIC_AUTH_TOKEN": "${K}"}}),
        (["--variable", "CLAUDE_CODE_OAUTH_TOKEN"], "${K}", {"env": {"CLAUDE_CODE_OAUTH_TOKEN": "${K}"}}),
    ],
)
def test_profile_add_takes_its_answers_from_stdin(user, options, answers, content):
    done = user.ccr("profile", "add", "new", *options, input=answers)
    assert saved(user, "profiles/new.json") == content
    assert KEY not in done.stdout + done.stderr


@pytest.mark.posix
def test_profile_add_hides_the_key_on_a_terminal(user):
    with on_screen(user, CCR, "profile", "add", "new") as screen:
        for question, answer in (("URL", URL), ("Model", ""), ("(hidden):", KEY)):
            screen.expect(question)
            screen.type(f"{answer}\r")
        assert screen.finish() == 0
    assert saved(user, "profiles/new.json") == settings(URL)
    assert KEY not in screen.text


@pytest.mark.parametrize(
    ("name", "answers"),
    [
        ("work", "another-key"),
        ("../outside", KEY),
        ("new", ""),
        ("new", URL),
        ("new", f"{URL}\n{KEY}"),
        ("new", f"{KEY}\nm\n{URL}"),
        ("new", "$PROVIDER_KEY"),
        ("new", f"ANTHROPIC_AUTH_TOKEN={KEY}"),
        pytest.param("new", "k" * (MAX_BYTES + 1), id="too long"),
    ],
)
def test_profile_add_refuses_without_writing_or_quoting(user, name, answers):
    path = save(user, "profiles/work.json", "{}")
    done = user.ccr("profile", "add", name, input=answers)
    assert done.returncode == 2
    assert KEY not in done.stderr
    assert {file: file.read_text() for file in user.home.rglob("*.json")} == {path: "{}"}


def test_profile_add_warns_of_a_doubled_path_and_of_an_alias_that_it_hides(user):
    save(user, "overlay.json", {"aliases": {"new": "work"}})
    done = user.ccr("profile", "add", "new", "--url", f"{URL}/v1", input=KEY, check=True)
    assert "adds /v1/messages" in done.stderr
    assert "An alias is named 'new'" in done.stderr


def test_edit_starts_a_new_profile_from_a_template(user):
    env = editor(user, 'path.write_text(path.read_text().replace(\'"model": ""\', \'"model": "m"\'))')
    assert user.ccr("edit", "new", env=env).returncode == 0
    assert saved(user, "profiles/new.json")["model"] == "m"


def test_edit_follows_an_alias_and_reports_what_was_broken(user):
    path = save(user, "profiles/work.json", "{}")
    save(user, "overlay.json", {"aliases": {"w": "work"}})
    done = user.ccr("edit", "w", env=editor(user, "path.write_text(path.read_text() + 'x')"))
    assert (done.returncode, path.read_text()) == (2, "{}x")
    assert "work.json, line 1" in done.stderr


def test_edit_does_not_make_a_cc_switch_name_ambiguous_unasked(user):
    cc_switch(user, "kimi")
    env = editor(user, "")
    assert "custom:kimi" in user.ccr("edit", "kimi", env=env).stderr
    assert not (user.ccr_home / "profiles").exists()
    assert user.ccr("edit", "custom:kimi", env=env).returncode == 0
