"""Nothing is left when ccr is killed."""

import random
import secrets
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil
import pytest

from executor.backends.table import sweep
from tests.helpers.backend_rig import Rig, running
from tests.helpers.support import PROJECT, wait_until

pytestmark = pytest.mark.every_backend

RUN = """
import pathlib, sys, time
from tests.helpers.backend_rig import ORPHAN, Rig
rig = Rig(sys.argv[1], pathlib.Path(sys.argv[2]), run_id=sys.argv[3])
def say(*_):
    print(flush=True)
"""
IN_A_SEGMENT = """
with rig.prepared(), rig.segment(), rig.start(rig.python(ORPHAN + "time.sleep(60)")) as process:
    say(next(process.output()))
    time.sleep(60)
"""
BEFORE_A_START = """
import docker
with rig.prepared():
    docker.APIClient.start = lambda *_: (say(), time.sleep(60))
    rig.run("exit 0")
"""
BUSY = """
say()
with rig.prepared():
    while True:
        rig.run("sleep 60 & exit 0")
"""


@contextmanager
def ccr(backend_name, root, story):
    run_id = secrets.token_hex(4)
    argv = [sys.executable, "-c", RUN + story, backend_name, root, run_id]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, cwd=PROJECT) as process:
        try:
            assert process.stdout.readline()
            yield psutil.Process(process.pid), Rig(backend_name, root, run_id=run_id)
        finally:
            process.kill()


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS has no subreaper")
def test_a_segments_processes_die_with_ccr(backend_name, tmp_path, request):
    with ccr(backend_name, tmp_path.resolve(), IN_A_SEGMENT) as (process, rig):
        helpers = process.children(recursive=True)
    wait_until(lambda: not any(map(running, helpers)))
    if backend_name == "container":
        assert not rig.containers(request.getfixturevalue("engine"))
    beats = (rig.work / "beat").read_text()
    time.sleep(0.2)
    assert (rig.work / "beat").read_text() == beats
    assert sweep(backend_name, rig.config.run_id, rig.home)


@pytest.mark.docker
def test_containers_end_with_ccr_even_if_its_janitor_is_killed_too(tmp_path, engine):
    with ccr("container", tmp_path.resolve(), IN_A_SEGMENT) as (process, rig):
        assert len(rig.containers(engine)) == 2
        [janitor] = process.children()
        janitor.kill()
    wait_until(lambda: not rig.containers(engine), 10)


@pytest.mark.docker
def test_a_container_that_was_created_and_never_started_is_removed(tmp_path, engine):
    with ccr("container", tmp_path.resolve(), BEFORE_A_START) as (_, rig):
        assert sorted(container["State"] for container in rig.containers(engine)) == ["created", "running"]
    wait_until(lambda: not rig.containers(engine), 10)


@pytest.mark.docker
def test_a_kill_at_any_moment_leaves_no_container(tmp_path, engine):
    moments, rigs, janitors = random.Random(4), [], []
    for _ in range(5):
        with ccr("container", tmp_path.resolve(), BUSY) as (process, rig):
            time.sleep(moments.uniform(0, 0.8))
            janitors += process.children()
        rigs.append(rig)
    wait_until(lambda: not any(map(running, janitors)), 10)
    wait_until(lambda: not any(rig.containers(engine) for rig in rigs), 5)


@pytest.mark.docker
def test_a_sweep_removes_the_containers_of_that_run_and_home_alone(tmp_path, engine):
    with Rig("container", tmp_path.resolve()).prepared() as rig:
        assert sweep("container", "0" * 8, rig.home)
        assert sweep("container", rig.config.run_id, tmp_path / "another home")
        assert rig.containers(engine)
        assert sweep("container", rig.config.run_id, rig.home)
        assert not rig.containers(engine)


@pytest.mark.posix
def test_a_sweep_that_cannot_ask_the_engine_promises_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent")
    assert not sweep("container", "0" * 8, tmp_path)


@pytest.mark.posix
def test_processes_are_not_known_to_be_gone_while_their_keeper_lives(tmp_path):
    from executor.backends.host.posix import await_end

    with Rig("worktree", tmp_path).prepared() as rig, rig.segment():
        with rig.start("sleep 60"):
            assert not await_end(rig.config.folder, seconds=0.1)
        assert await_end(rig.config.folder, seconds=30)


@pytest.mark.posix
def test_a_waiting_keeper_may_die_and_ends_with_its_backend(tmp_path):
    def keepers():
        return [each for each in set(psutil.Process().children()) - others if running(each)]

    others = set(psutil.Process().children())
    with Rig("worktree", tmp_path).prepared() as rig:
        (waiting,) = keepers()
        waiting.kill()
        wait_until(lambda: not keepers())
        with rig.segment(), rig.start("sleep 60"):
            assert len(keepers()) == 1  # None waits while a segment's code runs.
        assert rig.run("echo again").stdout == "again\n"
        assert len(keepers()) == 1
    assert not keepers()
