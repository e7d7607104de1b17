"""The agent's work survives however a run ends."""

import json
import os
import shutil
import signal
import subprocess
import threading

import pytest

from executor.agent.scripted import Fail, Say
from tests.helpers.mock_engines import mortal_engine
from tests.helpers.support import wait_until, write

DEFAULT_ENGINE = "unix:///var/run/docker.sock"
SEGMENTS = ({"name": "one"}, {"name": "two"})


@pytest.fixture
def stalled(model):
    """The second segment writes a file and then waits for the model, until the test lets it go."""
    reached, released = threading.Event(), threading.Event()

    def stall(_):
        reached.set()
        released.wait()
        return Say("Done.")

    model.scripts = {"<one>": [write("one.txt")], "<two>": [write("partial.txt"), stall]}
    yield reached
    released.set()


def finishes_on_resume(driver, model):
    model.scripts["<two>"] = [write("rest.txt")]
    model.requests.clear()
    driver.resume().ended(0, "passed")
    assert all(each.prompt.startswith("<two>") and "partial work" in each.prompt for each in model.requests)
    assert driver.git("ls-files").split() == ["README.md", "one.txt", "partial.txt", "rest.txt"]


def test_work_survives_an_api_error(both, model):
    model.scripts = {
        "<one>": [write("one.txt")],
        "<two>": [write("partial.txt"), Fail(400, "No credit left.")],
    }
    run = both.run(*SEGMENTS).ended(1, "error")
    assert "No credit left." in run.message and f"ccr runs resume {run.id}" in run.stderr
    assert both.git("show", f"{run.branch}:partial.txt") == "written"
    finishes_on_resume(both, model)


@pytest.mark.posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_work_survives_a_signal(both, model, stalled, name):
    process = both.start(*SEGMENTS)
    assert stalled.wait(60)
    assert both.processes() + both.containers()
    process.send_signal(getattr(signal, name))
    run = both.finish(process).ended(130, "signal")
    assert run.attempts == [("one", "done"), ("two", "interrupted")]
    assert both.git("show", f"{run.branch}:partial.txt") == "written"
    assert not both.processes() + both.containers()
    finishes_on_resume(both, model)


def test_after_a_kill_the_next_runs_command_seals_the_work(both, model, stalled):
    process = both.start(*SEGMENTS)
    assert stalled.wait(60)
    process.kill()
    process.wait()
    wait_until(lambda: not both.processes() + both.containers())
    (run,) = json.loads(both.ccr("runs", "--json", check=True).stdout)
    assert both.git("show", f"{run['branch']}:partial.txt") == "written"
    assert not list((both.user.ccr_home / "tmp").iterdir())
    finishes_on_resume(both, model)


@pytest.mark.docker
def test_a_killed_run_is_not_sealed_while_the_engine_cannot_say_that_it_is_over(boxed, model, stalled, user):
    process = boxed.start(*SEGMENTS)
    assert stalled.wait(60)
    process.kill()
    process.wait()
    no_engine = {"DOCKER_HOST": f"unix://{user.root}/absent.sock"}
    assert "killed" in boxed.ccr("runs", env=no_engine, check=True).stdout
    assert "start the Docker engine" in boxed.ccr("runs", "discard", "last", "--yes", env=no_engine).stderr
    assert not boxed.git("log", "--all", "--", "partial.txt")
    finishes_on_resume(boxed, model)


@pytest.mark.docker
def test_work_survives_an_engine_that_dies(boxed, model, stalled):
    with mortal_engine(os.environ.get("DOCKER_HOST", DEFAULT_ENGINE).removeprefix("unix://")) as (host, die):
        process = boxed.start(*SEGMENTS, env={"DOCKER_HOST": host})
        assert stalled.wait(60)
        die()
        run = boxed.finish(process).ended(1, "error")
    assert "engine" in run.message and (run.work / "partial.txt").exists()
    finishes_on_resume(boxed, model)
    assert not boxed.containers()


@pytest.fixture
def small_disk(tmp_path):
    """Named before `user`, it puts the home folder and the repository on a disk of their own."""
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", tmp_path]).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


@pytest.mark.posix
def test_work_survives_a_full_disk(small_disk, both, model, user):
    filler, over = user.root / "filler", threading.Event()

    def keep_full():
        with filler.open("wb", buffering=0) as file:
            while not over.is_set():
                try:
                    file.write(bytes(1 << 20))
                except OSError:
                    over.wait(0.001)

    def fill(_):
        # More than ending the segment frees, so that the seal cannot fit whatever the filler's luck.
        (both.workspaces()[0] / "partial.txt").write_bytes(work)
        filling.start()
        wait_until(lambda: not shutil.disk_usage(user.root).free)
        return Say("Done.")

    work, filling = os.urandom(1 << 20), threading.Thread(target=keep_full, daemon=True)
    model.scripts = {"<one>": [write("one.txt")], "<two>": [fill]}
    try:
        run = both.run(*SEGMENTS).ended(1, "error")
        assert "space" in run.message and (run.work / "partial.txt").read_bytes() == work
        assert both.git("ls-files").split() == ["README.md"]
        assert run.id in both.ccr("runs", check=True).stdout
        both.ccr("runs", "clean")
    finally:
        over.set()
    filling.join()
    filler.unlink()
    model.scripts["<two>"] = []
    both.resume().ended(0, "passed")
    assert (both.repo / "partial.txt").read_bytes() == work and (both.repo / "one.txt").exists()


@pytest.mark.posix
def test_discard_makes_room_on_a_full_disk(small_disk, both, user):
    run = both.run({"name": "work", "run": "touch new.txt"}, args=["--keep"])
    with pytest.raises(OSError, match="No space"), (run.work / "large").open("wb", buffering=0) as file:
        while True:
            file.write(os.urandom(4096))
    assert both.ccr("runs", "discard", run.id).returncode == 5 and (run.work / "large").exists()
    both.ccr("runs", "discard", run.id, "--yes", check=True)
    assert not both.workspaces() and both.git("branch", "--format=%(refname:short)") == "main"
    assert "discarded" in both.ccr("runs", check=True).stdout
