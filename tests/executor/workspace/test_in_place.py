"""In place, the user's files that git could not bring back are saved before a segment can destroy them."""

import pytest

from tests.helpers.steps import contents, saved_files, sh, unguarded
from tests.helpers.support import wait_until, write_files

pytestmark = pytest.mark.posix


def test_files_that_the_run_deletes_or_overwrites_are_saved_and_named(both, user):
    user.commit(both.repo, {".gitignore": ".env\n", "clean.txt": "committed\n"})
    wreck = unguarded(both, "git clean -qfdx -e spared.txt; echo agent | tee README.md clean.txt")
    mine = {"README.md": b"edited\n", "drafts/漢字 1.txt": b"untracked\n", ".env": b"ignored\n"}
    write_files(both.repo, {**mine, "spared.txt": "spared\n"})
    run = both.run(wreck, isolate=False).ended(0, "passed")
    assert not (both.repo / "drafts").exists() and (both.repo / "README.md").read_text() == "agent\n"
    assert saved_files(both, run) == mine
    assert all(name in run.stderr for name in mine) and len(run.saved) == 3
    assert "only copy" in both.ccr("runs", "clean", check=True).stdout


def test_a_run_that_destroys_nothing_leaves_no_copy(host, user):
    write_files(host.repo, {"draft.txt": "a line of the user's draft\n"})
    assert not host.run(sh("touch draft.txt new.txt"), isolate=False).ended(0, "passed").saved
    assert b"a line of the user's draft\n" not in contents(user.ccr_home).values()


def test_the_files_are_saved_even_if_ccr_is_killed(host):
    write_files(host.repo, {"draft.txt": "mine\n"})
    process = host.start(sh("rm draft.txt; sleep 60"), isolate=False)
    wait_until(lambda: not (host.repo / "draft.txt").exists())
    process.kill()
    process.wait()
    wait_until(lambda: not host.processes())
    assert "draft.txt" in host.ccr("runs", "show", "last", check=True).stdout
    host.ccr("runs", "discard", "last", "--yes", check=True)
    assert [path.read_text() for path in host.user.ccr_home.glob("runs/*/saved/draft.txt")] == ["mine\n"]


def test_what_the_user_writes_between_two_segments_is_saved_too(host):
    write_files(host.repo, {"draft.txt": "first\n"})
    segments = sh("rm draft.txt", "one"), sh("rm draft.txt", "two")
    host.run(*segments, isolate=False, answers="y\nq\n").ended(5, "stopped")
    write_files(host.repo, {"draft.txt": "second\n"})
    assert sorted(saved_files(host, host.resume().ended(0, "passed")).values()) == [b"first\n", b"second\n"]
