"""If the user's branch has moved, the merge itself is checked before the branch gets it."""

import shutil
import signal

import pytest

from tests.helpers.steps import check, contents, meanwhile, sh
from tests.helpers.support import bash, wait_until, write, write_files

pytestmark = pytest.mark.posix

TESTS = check("test ! -e ours.txt -o ! -e rival.txt")


def run_while_user_adds(driver, model, name, *later):
    def add():
        write_files(driver.repo, {name: "theirs\n"})
        if (driver.repo / ".git").exists():
            driver.user.commit(driver.repo, {})

    model.scripts = {"<work>": [write("ours.txt"), meanwhile(add)]}
    return driver.run({"name": "work"}, *later)


@pytest.mark.parametrize("kind", ["repository", "folder"])
def test_work_that_fails_only_with_the_users_change_is_kept_as_it_was(both, model, kind):
    if kind == "folder":
        shutil.rmtree(both.repo / ".git")
    run = run_while_user_adds(both, model, "rival.txt", TESTS).ended(3, "review")
    assert run.rechecks == [("tests", "needs-work")] and "merged with your own changes" in run.message
    assert set(contents(both.repo)) == {"README.md", "rival.txt"}
    assert {"ours.txt", "rival.txt"} & set(contents(run.work)) == {"ours.txt"}

    (both.repo / "rival.txt").unlink()
    if kind == "repository":
        both.user.commit(both.repo, {})
    both.resume().ended(0, "passed")
    assert set(contents(both.repo)) == {"README.md", "ours.txt"}


def test_without_the_recheck_the_same_work_is_merged(host, model):
    run_while_user_adds(host, model, "rival.txt", {**TESTS, "recheck": False}).ended(0, "passed")
    assert set(contents(host.repo)) == {"README.md", "ours.txt", "rival.txt"}


def test_the_branch_gets_the_very_commit_that_was_checked(both, model, user):
    run = run_while_user_adds(both, model, "friend.txt", check("git rev-parse HEAD; git diff --exit-code"))
    assert run.ended(0, "passed").rechecks == [("tests", "pass")]
    checked = (user.ccr_home / "runs" / run.id / "attempts/003/answer.md").read_text().strip()
    assert both.git("rev-parse", "HEAD") == checked == run.commit
    assert len(both.git("rev-list", "--parents", "-1", "HEAD").split()) == 3


@pytest.mark.parametrize(("moves", "exit_code", "reason"), [(2, 0, "passed"), (3, 4, "branch-moved")])
def test_a_branch_that_moves_during_the_check_is_checked_again_and_given_up_after_three_moves(
    host, model, user, moves, exit_code, reason
):
    mover = f"[ $(git -C {host.repo} rev-list --count HEAD) -gt {moves + 2} ] && exit 0\n"
    mover += f"cd {host.repo} && mktemp move.XXXXXX && git add -A && git commit -qm 'A move'"
    write_files(user.root, {"mover.sh": f"[ -e friend.txt ] || exit 0\n{mover}"})
    tests = check('sh "$MOVER"', env={"MOVER": str(user.root / "mover.sh")})
    user.commit(host.repo, {"second.txt": ""})
    run = run_while_user_adds(host, model, "friend.txt", tests).ended(exit_code, reason)
    assert run.rechecks == [("tests", "pass")] * 3
    assert (host.repo / "ours.txt").exists() == (exit_code == 0)


def test_runs_merge_checks_the_merge_and_asks_before_it_overrides_a_new_failure(both, user):
    first, second = (both.run(sh("touch ours.txt"), TESTS, args=["--keep"]) for _ in range(2))
    user.commit(both.repo, {"rival.txt": ""})
    assert "Merge it all the same?" in both.merge(first, answers="n\n").ended(3, "review").stderr
    assert not (both.repo / "ours.txt").exists()
    both.merge(second, answers="y\n").ended(0, "overridden")
    assert (both.repo / "ours.txt").exists()


@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_a_check_of_the_merge_that_is_cut_short_leaves_the_work_as_it_was(both, user, name):
    slow = "if [ -e friend.txt -a ! -e go.txt ]; then echo bad > ours.txt; echo checking; sleep 60; fi"
    run = both.run(
        sh("echo good > ours.txt"),
        check(slow),
        answers="y\ny\nq\n" if both.backend == "worktree" else "y\nq\n",
    )
    head = user.commit(both.repo, {"friend.txt": ""})
    process = both.start_command("runs", "resume", run.id, "--auto", "--json")
    wait_until(lambda: (run.work / "ours.txt").read_text() == "bad\n")
    process.send_signal(getattr(signal, name))
    process.wait()
    wait_until(lambda: not both.processes() + both.containers())
    patch = both.ccr("runs", "diff", run.id, check=True).stdout
    assert "+good" in patch and "friend.txt" not in patch and both.git("rev-parse", "HEAD") == head

    user.commit(both.repo, {"go.txt": ""})
    both.resume().ended(0, "passed")
    assert (both.repo / "ours.txt").read_text() == "good\n"


@pytest.mark.docker
def test_of_two_runs_that_pass_alone_and_fail_together_one_is_merged(boxed, model, real_repo):
    """In idna, one renames a function, and the other adds a test that uses its old name."""
    boxed.repo, waiting = real_repo, []

    def wait_for_the_other():
        waiting.append(True)
        wait_until(lambda: len(waiting) == 2)

    new_test = (
        "import unittest\nfrom idna.intranges import _encode_range\n\n\nclass Ranges(unittest.TestCase):\n"
        "    def test_empty(self):\n        self.assertEqual(_encode_range(0, 0), 0)\n"
    )
    rename = bash("sed -i s/_encode_range/_pack_range/g idna/intranges.py tests/test_intranges.py")
    model.scripts = {
        "<rename>": [rename, meanwhile(wait_for_the_other)],
        "<add>": [write("tests/test_intranges_more.py", new_test), meanwhile(wait_for_the_other)],
    }
    tests = check("python3 -m unittest tests/test_intranges*.py 2>&1 | tail -20")
    first = boxed.start({"name": "rename", "allow_tools": ["Bash"]}, tests)
    wait_until(lambda: waiting)
    second = boxed.start({"name": "add"}, tests)
    kept, merged = sorted((boxed.finish(first), boxed.finish(second)), key=lambda run: run.status)

    assert merged.ended(0, "passed").commit == boxed.git("rev-parse", "HEAD")
    assert [each["verdict"] for each in kept.ended(3, "review").segments] == [None, "pass", "needs-work"]
    assert kept.status == "kept" and "_encode_range" in kept.stderr
    boxed.user.run("bash", "-o", "pipefail", "-c", tests["run"], cwd=real_repo, check=True)
