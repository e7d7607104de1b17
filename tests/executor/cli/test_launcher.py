import json
import os
import signal
import sys

import pytest

from executor.agent.binary import find_claude
from executor.cli.terminal.menu import ranked
from profiles.launch import launch_arguments, launch_environment
from profiles.profile import Profile
from tests.helpers.profile_homes import cc_switch, custom, save, settings
from tests.helpers.support import CCR, KEY, write_files
from tests.helpers.terminal import on_screen

LEFT_IN_THE_SHELL = {
    "ANTHROPIC_BASE_URL": "http://127.0.0.1:9",
    "ANTHROPIC_AUTH_TOKEN": "left-token",
    "ANTHROPIC_API_KEY": "left-key",
    "CLAUDE_CODE_OAUTH_TOKEN": "left-oauth",
    "ANTHROPIC_CUSTOM_HEADERS": "X-Left: left-header",
    "CLAUDE_CODE_USE_VERTEX": "1",
}
QUIET = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "CLAUDE_CODE_MAX_RETRIES": "0"}


def install_claude(user, script):
    write_files(user.root, {"bin/claude": script})
    (user.root / "bin/claude").chmod(0o755)
    user.env["PATH"] = f"{user.root / 'bin'}{os.pathsep}{user.env['PATH']}"


@pytest.fixture
def own_claude(user):
    """A `claude` on PATH that prints its arguments, and ends with status 7."""
    code = "import json, sys; print(json.dumps(sys.argv[1:])); sys.exit(7)"
    install_claude(user, f"#!/bin/sh\nexec '{sys.executable}' -S -c '{code}' \"$@\"\n")


def last_used(user):
    return json.loads((user.ccr_home / "state.json").read_bytes())


@pytest.mark.posix
def test_claude_gets_the_model_the_profiles_arguments_and_then_the_users_untouched(user, own_claude):
    cc_switch(user, "深度 seek", {"model": "m", "args": ["--verbose"]})
    extra = ["--help", "--", "-v", "", "a b", "*", "$HOME", "--json"]
    for name in ("SEEK", "-"):
        done = user.ccr(name, *extra)
        assert (done.returncode, json.loads(done.stdout)) == (7, ["--model", "m", "--verbose", *extra])
    assert last_used(user) == {"last": "cc-switch:深度 seek"}


def test_a_model_in_env_is_not_overridden():
    assert launch_arguments(Profile("p", "custom", model="top", env={"ANTHROPIC_MODEL": "inner"}), []) == []


@pytest.mark.parametrize(
    "env",
    [
        {"ANTHROPIC_API_KEY": KEY},
        {"ANTHROPIC_BASE_URL": "http://localhost"},
        {"ANTHROPIC_BASE_URL": "", "ANTHROPIC_AUTH_TOKEN": ""},
        {"CLAUDE_CODE_USE_BEDROCK": "1"},
    ],
)
def test_a_profile_with_a_key_or_a_provider_takes_neither_from_the_shell(env):
    started = launch_environment(Profile("p", "custom", env=env), LEFT_IN_THE_SHELL | {"EDITOR": "vi"})
    started.pop("CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST", None)
    assert started == env | {"EDITOR": "vi"}


def test_a_profile_with_neither_leaves_the_shell_alone():
    assert launch_environment(Profile("p", "custom", model="m"), LEFT_IN_THE_SHELL) == LEFT_IN_THE_SHELL


@pytest.mark.parametrize("through_ccr", [True, False])
def test_the_real_claude_sends_no_key_from_the_shell_or_the_settings(user, model, through_ccr):
    write_files(
        user.home, {".claude/settings.json": json.dumps({"env": {"ANTHROPIC_AUTH_TOKEN": "switched"}})}
    )
    shell = QUIET | {"ANTHROPIC_API_KEY": "left-key", "CCR_CLAUDE": find_claude()}
    if through_ccr:
        assert "Done." in user.ccr("scripted", "-p", "hello", env=shell).stdout
    else:
        user.run(find_claude(), "-p", "hello", env=shell | settings(model.url)["env"])
    sent = {
        (request.headers["authorization"], request.headers.get("x-api-key")) for request in model.requests
    }
    assert sent == {(f"Bearer {KEY}", None) if through_ccr else ("Bearer switched", "left-key")}


@pytest.mark.posix
def test_with_no_claude_on_path_the_bundled_one_starts_and_never_the_current_folders(user, own_claude):
    custom(user, "work")
    done = user.ccr("work", "--version", cwd=user.root / "bin", env={"PATH": f".{os.pathsep}"})
    assert "(Claude Code)" in done.stdout


@pytest.mark.posix
def test_claude_takes_over_the_process_with_ordinary_signals(user):
    custom(user, "work")
    install_claude(user, "#!/bin/sh\nkill -PIPE $$\n")
    assert user.ccr("work").returncode == -signal.SIGPIPE


@pytest.mark.posix
def test_a_command_wins_over_a_profile_which_keeps_its_qualified_name(user, own_claude):
    custom(user, "version")
    assert user.ccr("version").stdout.startswith("ccr ")
    assert user.ccr("custom:version").returncode == 7


@pytest.mark.parametrize(
    ("args", "advice"),
    [
        (["fix.yaml"], "ccr chain fix.yaml"),
        (["chian", "fix.yaml"], "`ccr chain`"),
        (["init"], "ccr chain init"),
        (["runner"], "custom:runner-a, custom:runner-b"),
        ([], "needs a terminal"),
        (["ci"], "CI_KEY"),
        (["broken"], "broken.json"),
    ],
)
def test_a_launch_that_cannot_be_starts_nothing_and_says_what_to_do(user, args, advice):
    custom(user, "runner-a", "runner-b")
    save(user, "profiles/broken.json", "{")
    save(user, "profiles/ci.json", settings(ANTHROPIC_AUTH_TOKEN="${CI_KEY}"))
    done = user.ccr(*args)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.count(advice) == 1
    assert not (user.ccr_home / "state.json").exists()


@pytest.mark.posix
@pytest.mark.parametrize(
    ("args", "keys", "chosen"),
    [([], "kcd\r", "kimi-code"), ([], "zz\r\x7f\x7f智\r", "智谱"), (["kimi"], "\x1b[B\r", "kimi-code")],
)
def test_the_picker_starts_what_was_chosen(user, own_claude, args, keys, chosen):
    custom(user, "deepseek", "kimi-chat", "kimi-code", "智谱")
    with on_screen(user, CCR, *args) as screen:
        screen.expect("kimi-code")
        screen.type(keys)
        assert screen.finish() == 7
    assert last_used(user) == {"last": f"custom:{chosen}"}
    assert KEY not in screen.text


@pytest.mark.posix
@pytest.mark.parametrize("key", ["\x03", "\x1b"])
def test_a_cancelled_picker_starts_nothing(user, own_claude, key):
    custom(user, "deepseek")
    with on_screen(user, CCR) as screen:
        screen.expect("deepseek")
        screen.type(key)
        assert screen.finish() == 130


def test_the_picker_puts_the_closest_name_first():
    assert ranked(["g-l-m", "my-glm", "other", "glm-4", "GLM"], "glm") == [4, 3, 1, 0]
