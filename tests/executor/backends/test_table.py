import os
import subprocess
import sys

import pytest

from executor.backends.host.environment import host_environment
from executor.backends.table import choose_backend
from executor.errors import UsageError


@pytest.mark.parametrize(
    ("platform", "flag", "variable", "chosen"),
    [
        ("linux", None, "", "container"),
        ("darwin", None, "auto", "container"),
        ("win32", None, "", "worktree"),
        ("linux", None, "worktree", "worktree"),
        ("linux", "container", "worktree", "container"),
        ("linux", "auto", "worktree", "container"),
        ("win32", "auto", "container", "worktree"),
    ],
)
def test_the_flag_wins_over_the_variable_and_that_over_the_platform(
    monkeypatch, platform, flag, variable, chosen
):
    monkeypatch.setenv("CCR_BACKEND", variable)
    monkeypatch.setattr(sys, "platform", platform)
    assert choose_backend(flag) == chosen


def test_a_misspelt_backend_is_refused_by_name(monkeypatch):
    monkeypatch.setenv("CCR_BACKEND", "docker")
    with pytest.raises(UsageError, match="CCR_BACKEND is 'docker'"):
        choose_backend(None)


def test_windows_has_no_container_backend(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(UsageError, match="WSL 2"):
        choose_backend("container")


def test_choosing_a_backend_does_not_import_the_docker_sdk():
    modules = "executor.backends.table, executor.backends.host.backend"
    modules += ", containers.docker.diagnosis, containers.docker.janitor"
    code = f"import sys, {modules}; sys.exit('docker' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_host_environment_keeps_the_toolchain_and_a_proxy_without_a_password():
    tools = os.path.abspath("/tools")
    host = {
        "PATH": os.pathsep.join([".", "", tools, "bin"]),
        "HOME": "/home/me",
        "JAVA_HOME": "/jdk",
        "NPM_TOKEN": "secret",
        "HTTP_PROXY": "http://proxy.example:3128",
        "HTTPS_PROXY": "http://me:secret@proxy.example:3128",
        "NO_PROXY": ".example",
    }
    env = host_environment(host, "/scratch")
    assert (env["PATH"], env["HOME"], env["JAVA_HOME"], env["TMPDIR"]) == (
        tools,
        "/home/me",
        "/jdk",
        "/scratch",
    )
    assert env["HTTP_PROXY"] == "http://proxy.example:3128"
    assert env["NO_PROXY"] == "127.0.0.1,localhost,.example"
    assert "secret" not in str(env)
