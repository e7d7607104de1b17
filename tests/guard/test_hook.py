"""`ccr __chain_guard` and `ccr guard explain`, as they are installed."""

import json
import sys

import pytest

from tests.helpers.guard_bed import call


@pytest.fixture
def work(user):
    (user.root / "work").mkdir()
    return user.root / "work"


def hook(user, sent, *args, **env):
    return user.ccr(
        "__chain_guard", *args, input=sent if isinstance(sent, str) else json.dumps(sent), env=env
    )


def test_the_hook_is_silent_when_it_allows_and_exits_2_with_the_reason_when_it_blocks(user, work):
    allowed = hook(user, call("Bash", command="echo git push"), CCR_CHAIN_WORKDIR=str(work))
    assert (allowed.returncode, allowed.stdout, allowed.stderr) == (0, "", "")
    sent = json.dumps(call("Bash", command="git push 远程"), ensure_ascii=False)
    blocked = hook(user, sent, CCR_CHAIN_WORKDIR=str(work), LANG="C", PYTHONIOENCODING="ascii")
    assert (blocked.returncode, blocked.stdout) == (2, "")
    assert blocked.stderr.startswith("Blocked by the ccr guard (command gate): `git push 远程`")


def test_the_hook_takes_its_policy_from_cc_runs_variables(user, work):
    env = {
        "CCR_CHAIN_WORKDIR": str(work),
        "CCR_CHAIN_DENY": "npm publish\r\n\nmake deploy",
        "CCR_CHAIN_ALLOW_PATHS": f"{user.root / 'one'}\n{user.root / 'two'}",
    }
    commands = {
        "touch ../two/a $TMPDIR/a": 0,
        "touch ../three/a": 2,
        "make deploy": 2,
        "cat ~/.ccr/profiles/a.json": 2,
        "cat ~/.cc-switch/cc-switch.db": 2,
    }
    assert {text: hook(user, call("Bash", command=text), **env).returncode for text in commands} == commands


def test_a_policy_file_wins_over_the_variables(user, work):
    file = user.root / "policy.json"
    file.write_text(json.dumps({"workdir": str(work), "allow_tools": ["Read"]}), encoding="utf-8-sig")
    env = {"CCR_CHAIN_WORKDIR": str(user.root)}
    assert hook(user, call("Read", file_path="a"), "--policy", file, **env).returncode == 0
    assert hook(user, call("Read", file_path="../a"), f"--policy={file}", **env).returncode == 2
    assert "not in allow_tools" in hook(user, call("Bash", command="ls"), "--policy", file, **env).stderr


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "cannot be read"),
        ("{", "is not JSON"),
        ("[]", "names no workdir"),
        ('{"workdir": "/w", "deny_command": []}', "'deny_command'"),
        ('{"workdir": "/w", "allow_paths": "/"}', "'allow_paths'"),
    ],
)
def test_a_bad_policy_file_blocks_and_names_the_cause(user, content, cause):
    file = user.root / "policy.json"
    if content:
        file.write_text(content)
    done = hook(user, call("Bash", command="ls"), "--policy", file)
    assert done.returncode == 2 and cause in done.stderr


@pytest.mark.parametrize(("args", "cause"), [((), "There is no policy"), (("--help",), "Usage:")])
def test_a_hook_with_no_policy_blocks(user, args, cause):
    done = hook(user, call("Bash", command="ls"), *args)
    assert done.returncode == 2 and cause in done.stderr


@pytest.mark.parametrize("sent", ["", "not json", "null", "[" * 100_000], ids=lambda sent: sent[:8])
def test_input_that_is_no_call_blocks(user, work, sent):
    done = hook(user, sent, CCR_CHAIN_WORKDIR=str(work))
    assert done.returncode == 2 and "cannot judge this call" in done.stderr


def test_the_hook_loads_nothing_that_is_slow_to_import(user, work):
    program = "import sys; from guard.hook import main; print(main([]), *sys.modules)"
    sent = json.dumps(call("Bash", command="cd src && git diff | grep a > b"))
    env = {"CCR_CHAIN_WORKDIR": str(work)}
    status, *loaded = user.run(sys.executable, "-c", program, input=sent, env=env).stdout.split()
    at_start = user.run(sys.executable, "-c", "import sys; print(*sys.modules)").stdout.split()
    assert status == "0" and "guard.shells.bash.parser" in loaded
    assert not {"typing", "dataclasses", "pathlib", "click", "pydantic"} & (set(loaded) - set(at_start))


def test_explain_shows_the_decision_and_runs_nothing(user, work):
    allowed = user.ccr("guard", "explain", "touch made", cwd=work)
    blocked = user.ccr("guard", "explain", "touch made; cd ..", cwd=work)
    assert (allowed.returncode, blocked.returncode) == (0, 1)
    assert allowed.stdout.startswith("Allowed") and "(cd gate)" in blocked.stdout
    assert not list(work.iterdir())


def test_explain_takes_a_shell_and_a_segments_settings(user, work):
    def explain(*args):
        return user.ccr("guard", "explain", *args, cwd=work)

    assert "deletes recursively" in explain("--shell", "powershell", "ri a -r -fo").stdout
    assert "deny_commands" in explain("--deny", "make", "make all").stdout
    assert explain("--allow-path", "../out", "cd ../out").returncode == 0
    missing = explain("--policy", "missing.json", "ls")
    assert missing.returncode == 2 and "cannot be read" in missing.stderr
