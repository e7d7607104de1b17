"""`--detach`, `--notify`, and the commands that follow a run. These pass under Wine too."""

import json
import sys
import threading

from executor.agent.scripted import Say
from tests.helpers.support import verdict, wait_until, write

WORK = {"name": "work", "prompt": "<work> {{input}}"}
NOTIFIER = """
import json, os, sys
with open(sys.argv[1], "a") as file:
    print(json.dumps([json.load(sys.stdin), os.listdir("."), sys.argv[2:]]), file=file)
"""


def detach(driver, *segments, args=("--auto",)):
    chain = driver.user.chain(*segments)
    return driver.ccr("chain", chain, "--backend=worktree", "--detach", "-i", "Paint the shed", *args)


def notifier(user):
    """Returns the option, and a function that gives the notifications so far."""
    (script := user.root / "notify.py").write_text(NOTIFIER)
    (log := user.root / "notified").touch()
    return ["--notify", f'"{sys.executable}" "{script}" "{log}"'], lambda: list(
        map(json.loads, log.read_text().splitlines())
    )


def held_until(release):
    return lambda _: release.wait(120) and Say("Done.")


def test_a_detached_run_is_listed_followed_and_awaited_and_then_notifies(host, user, model):
    release, (option, notified) = threading.Event(), notifier(user)
    model.scripts = {"<work>": [write("a.txt"), held_until(release)], "<review>": [verdict("needs-work")]}
    done = detach(host, WORK, {"name": "review", "review": True}, args=["--auto", *option])
    assert done.returncode == 0, done.stderr
    run_id = done.stdout.strip()
    row = host.ccr("runs").stdout.splitlines()[1]
    assert all(part in row for part in (run_id, "running", "scripted", "Paint the shed"))
    follower = host.start_command("runs", "logs", "-f", run_id)
    assert any("Write a.txt" in line for line in iter(follower.stdout.readline, ""))
    release.set()
    awaited = host.ccr("runs", "wait", run_id, "--json")
    assert (awaited.returncode, json.loads(awaited.stdout)["reason"]) == (3, "review")
    assert notified() == [[json.loads(awaited.stdout), [], []]]
    assert "Kept." in follower.stdout.read() and follower.wait() == 0


def test_stop_keeps_the_work_and_a_detached_resume_merges_it(host, model):
    release = threading.Event()
    model.scripts = {"<work>": [write("a.txt"), held_until(release)]}
    run_id = detach(host, WORK).stdout.strip()
    wait_until(lambda: len(model.requests) == 2)
    assert host.ccr("runs", "stop", run_id).returncode == 0
    assert host.ccr("runs", "wait", run_id).returncode == 130
    assert not host.processes()
    release.set()
    model.scripts = {}
    assert host.ccr("runs", "resume", run_id, "--auto", "--detach").stdout.strip() == run_id
    assert host.ccr("runs", "wait", run_id).returncode == 0
    assert (host.repo / "a.txt").exists()


def test_without_auto_it_stops_at_its_first_pause_and_merges_nothing(host, model):
    model.scripts = {"<work>": [write("a.txt")]}
    assert host.ccr("runs", "wait", detach(host, WORK, args=[]).stdout.strip()).returncode == 5
    assert not (host.repo / "a.txt").exists()


def test_a_pause_notifies_and_can_be_stopped_from_elsewhere(host, user, model):
    option, notified = notifier(user)
    model.scripts = {"<work>": [write("a.txt")]}
    process = host.start({"name": "work"}, args=option, interactive=True)
    assert "pause" in wait_until(notified)[0][0]["waiting"]["reason"]
    if sys.platform != "win32":
        host.ccr("runs", "stop", "last", check=True)
    host.finish(process)
    assert [each[0]["status"] for each in notified()] == ["running", "kept"]


def test_what_cannot_begin_is_refused_before_it_detaches(host, user):
    chain = user.chain({"name": "work"})
    done = host.ccr(
        "chain", chain, "--detach", "--auto", "--backend=container", env={"DOCKER_HOST": "unix:///none"}
    )
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    assert not list(user.ccr_home.glob("runs/*"))


def test_the_repositorys_own_modules_are_not_imported_and_a_failed_notifier_is_reported(host, user):
    user.commit(host.repo, {"executor/__init__.py": "open('imported', 'w')"})
    run_id = detach(host, WORK, args=["--auto", "--notify", "exit 7"]).stdout.strip()
    assert host.ccr("runs", "wait", run_id).returncode == 0
    assert "exit status 7" in host.ccr("runs", "logs", run_id).stdout
    assert not (host.repo / "imported").exists()
    user.run(sys.executable, "-m", "executor.none", cwd=host.repo)
    assert (host.repo / "imported").exists()
