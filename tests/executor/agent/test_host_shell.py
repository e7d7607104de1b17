"""The agent's shell is bash, whatever the user's is, and it reads none of the user's start-up files."""

import shutil
import subprocess

import pytest

from executor.agent.binary import find_claude
from tests.helpers.driver import Driver
from tests.helpers.support import KEY, WINDOWS, bash, write_files

START_UP_FILES = (
    ".bashrc",
    ".bash_profile",
    ".bash_login",
    ".profile",
    ".zshrc",
    ".zshenv",
    ".zprofile",
    "env",
)
LOOK = (
    'echo "bash=${BASH_VERSION:+yes} export=$FROM_START_UP"; type users_alias users_function; cat ~/at-home'
)
SEGMENT = {"name": "look", "allow_tools": ["Bash"]}


@pytest.fixture
def marker(user):
    """Exists once any start-up file has been read."""
    path = user.root / "marker"
    text = "export FROM_START_UP=leaked\nalias users_alias=true\nusers_function() { true; }\n"
    write_files(user.home, dict.fromkeys(START_UP_FILES, f"{text}echo >> '{path.as_posix()}'\n"))
    write_files(user.home, {".config/fish/config.fish": f"echo >> '{path}'\n", "at-home": "the real home\n"})
    return path


def users_shell(user, name):
    return {"SHELL": shutil.which(name) or name} | dict.fromkeys(("BASH_ENV", "ENV"), str(user.home / "env"))


def assert_is_clean(seen, marker):
    assert "bash=yes export=\n" in seen
    assert "users_alias: not found" in seen and "users_function: not found" in seen
    assert not marker.exists()


@pytest.mark.posix
@pytest.mark.parametrize(
    "shell", [pytest.param(s, marks=pytest.mark.needs(s)) for s in ("bash", "zsh", "fish")]
)
def test_the_agent_gets_bash_and_none_of_the_users_start_up_files(both, model, user, marker, shell):
    model.scripts = {"<look>": [bash(LOOK), bash(f"$SHELL -c '{LOOK}'"), bash("echo $PATH")]}
    command = {
        "name": "command",
        "run": "test \"$($SHELL -c 'echo ${BASH_VERSION:+yes}$FROM_START_UP')\" = yes",
    }
    both.run(SEGMENT, command, env=users_shell(user, shell)).ended(0, "no-changes")
    direct, nested, path = model.requests[-1].results
    assert_is_clean(direct, marker)
    assert_is_clean(nested, marker)
    if both.backend == "worktree":
        assert "the real home" in direct
        assert path.startswith(user.env["PATH"])


@pytest.mark.posix
@pytest.mark.parametrize("shell", [pytest.param(s, marks=pytest.mark.needs(s)) for s in ("bash", "zsh")])
def test_claude_code_by_itself_runs_the_users_shell_with_its_start_up_files(model, user, marker, shell):
    model.scripts = {"<look>": [bash(LOOK)]}
    env = {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_AUTH_TOKEN": KEY, "SHELL": shutil.which(shell)}
    env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
    options = ("--tools=Bash", "--allowedTools=Bash", "--permission-mode=manual")
    user.run(find_claude(), "-p", "<look>", *options, env=env, check=True)
    (seen,) = model.requests[-1].results
    assert ("bash=yes" in seen) == (shell == "bash")
    assert "export=leaked" in seen and "users_function is a" in seen and marker.exists()


@pytest.mark.posix
def test_a_chains_own_variables_reach_the_shell_but_cannot_change_which_it_is(both, model, user, repo):
    user.commit(repo, {"setup.sh": "export FROM_SETUP=set-up\n"})
    model.scripts = {"<look>": [bash("echo ${BASH_VERSION:+bash} $FROM_SETUP; printenv odd.name")]}
    env = {"SHELL": "/usr/bin/zsh", "BASH_ENV": "./setup.sh", "odd.name": "kept"}
    both.run({**SEGMENT, "env": env}).ended(0, "no-changes")
    seen = model.requests[-1].results[0].split()
    assert (seen[0], seen[-1]) == ("bash", "kept")
    assert both.backend == "container" or "set-up" in seen


@pytest.mark.posix
def test_a_command_that_runs_in_the_wrapper_behaves_as_in_a_bash_of_its_own(host, model, user, repo):
    user.commit(repo, {"sub/file.txt": "text\n"})
    steps = ["cd sub; NAME=first", 'echo "$# ${NAME-unset} ${PWD##*/} $(set -o | grep privileged)"', "exit 7"]
    model.scripts = {"<look>": list(map(bash, steps))}
    host.run(SEGMENT).ended(0, "no-changes")
    _, state, failure = model.requests[-1].results
    assert state.split() == ["0", "unset", "sub", "privileged", "off"] and "Exit code 7" in failure


@pytest.fixture
def no_scripts(user, model):
    """ccr's temporary folder is one from which no script can be run, as every folder is on Windows."""
    folder = user.ccr_home / "tmp"
    folder.mkdir()
    if not WINDOWS and subprocess.run(["mount", "-t", "tmpfs", "-o", "noexec", "tmpfs", folder]).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield
    if not WINDOWS:
        subprocess.run(["umount", "--lazy", folder], check=True)


def test_no_start_up_file_is_read_where_no_script_can_wrap_bash(no_scripts, model, user, marker):
    model.scripts = {"<look>": [bash(LOOK.replace("cat ~/at-home", 'echo "$(< ~/at-home)"'))]}
    with Driver(user, user.repo(), "worktree") as driver:
        driver.run(SEGMENT, env=users_shell(user, "zsh")).ended(0, "no-changes")
    (seen,) = model.requests[-1].results
    assert_is_clean(seen, marker)
    assert "the real home" in seen
