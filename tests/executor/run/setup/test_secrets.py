"""A secret reaches set-up alone."""

import base64

import pytest

from executor.run.setup.secrets import find_secret
from tests.executor.run.setup.rig import IDLE, entry_folders, offline, said
from tests.helpers.batch_rig import files_holding
from tests.helpers.steps import check, sh
from tests.helpers.support import write_files

SECRET = "harmless/marker+4f9a1c7e0"
ENV = {"TOKEN": SECRET}

pytestmark = pytest.mark.posix


def with_secret(command):
    return offline(command, secrets=["TOKEN"], inputs=["deps.txt"])


def show(name):
    return f'echo "{name}=${{#TOKEN}}"'


def test_it_reaches_only_the_first_set_up_is_scrubbed_and_makes_inputs_sensitive(both):
    both.user.commit(both.repo, {"deps.txt": "one\n", "install.sh": 'echo "token=$TOKEN"\n'})
    setup = with_secret(f"sh install.sh; {show('set-up-$(wc -l < deps.txt)')}")
    work = sh(f"{show('segment')}; echo two >> deps.txt; echo true >> install.sh; touch plain.txt")
    run = both.run(work, check(show("check")), setup=setup, env=ENV)
    lengths = {name: said(run)[name] for name in ("set-up-1", "segment", "set-up-2", "check")}
    assert lengths == {"set-up-1": str(len(SECRET)), "segment": "0", "set-up-2": "0", "check": "0"}
    assert SECRET not in repr(run) and files_holding(both.user.ccr_home, SECRET) == []
    assert run.exit_code == 4 and "install.sh" in run.message


def test_a_change_to_an_input_is_held_only_where_there_are_secrets(host):
    work = sh("echo two >> deps.txt; touch plain.txt")
    held = host.run(work, setup=with_secret("true"), env=ENV).ended(4, "sensitive")
    assert "deps.txt" in held.message and "plain.txt" not in held.message
    host.run(work, setup=offline("true", inputs=["deps.txt"])).ended(0, "passed")
    assert "TOKEN, which is not set" in host.run(IDLE, setup=with_secret("true")).ended(2, "invalid").message


@pytest.mark.parametrize(
    ("backend_name", "path"),
    [
        pytest.param("container", "/ccr/cache/npmrc", marks=pytest.mark.docker),
        ("worktree", "README.md"),
        ("worktree", "docs/.git/config"),
    ],
)
def test_a_set_up_that_leaves_one_behind_is_refused(both, path):
    script = f'mkdir -p "$(dirname {path})"; echo "$TOKEN" >> {path}\n'
    both.user.commit(both.repo, {"docs/index.md": "Docs.\n", "leave.sh": script})
    run = both.run(IDLE, setup=with_secret("sh leave.sh"), env=ENV).ended(1, "error")
    assert "left the secret TOKEN" in run.message and run.attempts == [("setup", "failed")]
    assert files_holding(both.user.ccr_home, SECRET) == [] == entry_folders(both)


@pytest.mark.docker
def test_an_untrusted_run_gets_none(boxed):
    run = boxed.run(IDLE, setup=with_secret(show("length")), env=ENV, args=["--untrusted"])
    assert said(run) == {"length": "0"} and "set-up runs without TOKEN" in run.stderr


@pytest.mark.parametrize("user_name", ["", "a:", "ab:", "abc:"])
def test_it_is_found_inside_a_login_in_base64(tmp_path, user_name):
    write_files(tmp_path, {"other": base64.b64encode(f"{user_name}another-value".encode())})
    assert find_secret(ENV, [tmp_path]) is None
    write_files(tmp_path, {"deep/npmrc": b"_auth=" + base64.b64encode(f"{user_name}{SECRET}\n".encode())})
    assert find_secret(ENV, [tmp_path]) == ("TOKEN", tmp_path / "deep/npmrc")
