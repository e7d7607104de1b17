"""What Windows users meet. The tests that need no Windows run everywhere."""

import json
import sys
from pathlib import Path

import psutil
import pytest

from executor.agent.scripted import Call, Say
from tests.helpers.driver import Driver
from tests.helpers.support import WINDOWS, User, bash, read, verdict, wait_until, write

SEGMENTS = (
    {"name": "plan"},
    {"name": "edit", "allow_tools": ["Write", "Bash"]},
    {"name": "review", "review": True, "allow_tools": ["Read"]},
)


def test_three_segments_with_piped_approvals_in_a_home_with_spaces_and_chinese(tmp_path, model):
    (root := tmp_path.resolve() / "张 三").mkdir()
    user = User(root)
    user.profile("scripted", model.url)
    outside = root / "outside.txt"
    model.scripts = {
        "<edit>": [write(outside), write("新 文件.txt"), bash("echo by-shell > shell.txt"), bash("git push")],
        "<review>": [read("shell.txt"), verdict("pass")],
    }
    with Driver(user, user.repo(), "auto" if WINDOWS else "worktree") as driver:
        run = driver.run(*SEGMENTS, answers="y\r\nq\r\n").ended(5, "stopped")
        assert run.backend == "worktree" and run.segments[1]["blocked"] == 2 and not outside.exists()
        assert (run.work / "新 文件.txt").exists() and not (driver.repo / "新 文件.txt").exists()

        run = driver.resume(answers="y\r\n").ended(0, "passed")
        assert run.attempts == [("plan", "done"), ("edit", "done"), ("review", "done")]
        assert (driver.repo / "新 文件.txt").exists() and (driver.repo / "shell.txt").exists()
        assert not driver.workspaces()


@pytest.mark.parametrize("encoding", ["cp1252", "gbk"])
def test_output_in_a_narrow_encoding_never_raises(host, model, encoding):
    model.scripts = {"<编辑>": [write("文件✓.txt"), Say("完成 ✓ é 🙂")]}
    env = {"PYTHONIOENCODING": encoding}
    run = host.run({"name": "编辑"}, args=["-v"], answers="d\ny\n", env=env).ended(0, "passed")
    assert run.attempts == [("编辑", "done")]
    assert "\\U0001f642" in host.ccr("runs", "show", "last", env=env, check=True).stdout


def test_a_command_whose_output_is_not_utf_8_does_not_fail(host, user):
    user.commit(host.repo, {"speak.py": "import sys; sys.stdout.buffer.write('said 中文'.encode('gbk'))"})
    segment = {"name": "speak", "run": f'"{sys.executable}" speak.py'}
    assert "| said " in host.run(segment).ended(0, "no-changes").stderr


@pytest.mark.posix
@pytest.mark.needs("pwsh")
def test_the_powershell_tool_is_guarded(host, model, user):
    (user.root / "victim").mkdir()
    commands = ["ri -r -fo ../../../../victim", "Set-Location ..", "Set-Content made.txt x"]
    model.scripts = {"<edit>": [Call("PowerShell", {"command": command}) for command in commands]}
    run = host.run({"name": "edit", "allow_tools": ["PowerShell"]}).ended(0, "passed")
    assert run.segments[0]["blocked"] == 2
    assert (user.root / "victim").exists() and (host.repo / "made.txt").exists()


@pytest.mark.windows
def test_a_run_segment_uses_cmd_and_runs_every_line(host):
    host.run({"name": "cmd", "run": 'echo %COMSPEC%> shell.txt\necho "a b"> second.txt'}).ended(0, "passed")
    assert "cmd.exe" in (host.repo / "shell.txt").read_text()
    assert (host.repo / "second.txt").read_text().strip() == '"a b"'


@pytest.mark.windows
def test_the_container_backend_is_refused(host):
    assert "WSL 2" in host.run({"name": "edit"}, args=["--backend=container"]).ended(2, "invalid").message


@pytest.mark.windows
def test_programs_in_the_repository_are_never_picked_up(host, model, user):
    impostor = Path(user.env["SYSTEMROOT"], "System32", "hostname.exe")
    user.commit(host.repo, {name: impostor.read_bytes() for name in ("git.exe", "claude.exe")})
    assert "git version" not in user.run("cmd", "/c", "git --version", cwd=host.repo).stdout
    model.scripts = {"<edit>": [write("new.txt")]}
    host.run({"name": "edit"}, env={"PATH": f".;{user.env['PATH']}"}).ended(0, "passed")
    assert (host.repo / "new.txt").exists()


@pytest.mark.windows
def test_a_batch_shim_is_refused(host, user):
    (shim := user.root / "claude.cmd").write_text("@echo off\n")
    assert "shim" in host.run({"name": "edit"}, env={"CCR_CLAUDE": str(shim)}).ended(2, "invalid").message


@pytest.mark.windows
@pytest.mark.parametrize("end", ["the segment ends", "ccr is killed"])
def test_no_grandchild_outlives_its_segment_or_ccr(host, user, end):
    started, go = user.root / "pid", user.root / "go"
    program = f"""
import os, subprocess, sys, time
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"], creationflags=8)
with open({str(started)!r}, "w") as file:
    file.write(str(child.pid))
while not os.path.exists({str(go)!r}):
    time.sleep(0.05)
"""
    user.commit(host.repo, {"detach.py": program})
    process = host.start({"name": "detach", "run": f'"{sys.executable}" detach.py'})
    grandchild = psutil.Process(int(wait_until(lambda: started.exists() and started.read_text())))
    assert grandchild.is_running()
    if end == "ccr is killed":
        process.kill()
    else:
        go.touch()
        host.finish(process).ended(0, "no-changes")
    grandchild.wait(60)


@pytest.mark.windows
def test_a_file_held_open_is_a_named_leftover_that_clean_finishes(host, model, user):
    model.scripts = {"<edit>": [write("held.txt")]}
    process = host.start({"name": "edit"}, interactive=True)
    wait_until(lambda: "[q] stop" in process.shown())
    with open(host.workspaces()[0] / "held.txt"):
        run = host.finish(process, "y\n").ended(0, "passed")
        assert "Not deleted yet" in run.stderr and "held.txt" in run.stderr
        assert "cannot be deleted yet" in host.ccr("runs", "clean", check=True).stdout
    host.ccr("runs", "clean", check=True)
    assert not host.workspaces() and (host.repo / "held.txt").exists()
    assert json.loads(host.ccr("runs", "--json").stdout) == []
