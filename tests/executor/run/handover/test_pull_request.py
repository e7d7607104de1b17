"""`ccr runs pr` and `--pr`, with the real git and gh."""

import os
import re
import shutil

import pytest
from markdown_it import MarkdownIt

from executor.agent.scripted import Say
from tests.helpers.driver import Run
from tests.helpers.forge import TOKEN, Forge
from tests.helpers.steps import check, contents, script, sh
from tests.helpers.support import bash, write

pytestmark = [pytest.mark.posix, pytest.mark.needs("gh")]

WORK = {"name": "work", "prompt": "<work> {{input}}", "allow_tools": ["Write", "Bash"]}
TESTS = check("test -f fix.txt")


@pytest.fixture
def forge(user, repo, model):
    model.scripts = {"<work>": [write("fix.txt"), Say("I fixed it.")]}
    with Forge(user, repo) as forge:
        yield forge


def run(driver, *args, tests=TESTS):
    return driver.run(WORK, tests, args=["-i", "Fix the bug", *args])


def test_passed_work_becomes_a_draft_of_one_commit_and_continue_updates_it(both, forge, model):
    model.scripts["<work>"][:0] = [bash("env > /dev/stderr")]
    start, first = both.git("rev-parse", "HEAD"), run(both, "--pr").ended(0, "requested")
    (pull,) = forge.pulls
    branch = pull["headRefName"]
    assert (pull["draft"], pull["baseRefName"], pull["title"]) == (True, "main", "Fix the bug")
    assert all(
        part in pull["body"]
        for part in ("passed ccr's merge rules", "Fix the bug", "I fixed it.", "Evidence")
    )
    assert first.pull_request["url"] == pull["url"] and pull["url"] in first.stderr
    assert (
        forge.git("rev-parse", "main", f"{branch}~").split()
        == [start, start]
        == [both.git("rev-parse", "HEAD")] * 2
    )
    assert "PATH=" in model.requests[1].results[0] and TOKEN not in model.requests[1].results[0]

    model.scripts["<work>"] = [write("more.txt"), Say("And more.")]
    Run(both.ccr("runs", "continue", first.id, "-i", "Add more", "--auto", "--json")).ended(0, "requested")
    assert len(forge.pulls) == 1 and "Add more" in pull["body"]
    assert forge.git("diff", "--name-only", f"{branch}~", branch).split() == ["fix.txt", "more.txt"]

    pushed = forge.git("rev-parse", branch)
    both.ccr("runs", "pr", first.id, "--ready", check=True)
    assert not pull["draft"] and forge.git("rev-parse", branch) == pushed


def test_work_that_failed_is_pushed_only_by_hand_and_the_body_says_so(host, forge):
    refused = run(host, "--pr", tests=check("false")).ended(3, "review")
    assert forge.branches == ["main"]
    host.ccr("runs", "pr", refused.id, check=True)
    assert forge.pulls[0]["body"].startswith("**This work did not pass")


def test_an_edit_after_the_checks_is_checked_before_the_body_claims_a_pass(host, forge):
    kept = run(host, "--keep").ended(0, "requested")
    (kept.work / "fix.txt").rename(kept.work / "other.txt")
    host.ccr("runs", "pr", kept.id, check=True)
    assert "did not pass" in forge.pulls[0]["body"]


def test_a_merged_run_is_pushed_as_its_one_commit(host, forge):
    merged = host.run(WORK, TESTS, args=["-i", "Fix"], commit="squash").ended(0, "passed")
    host.ccr("runs", "pr", merged.id, check=True)
    assert (
        forge.git("rev-parse", forge.pulls[0]["headRefName"])
        == merged.commit
        != forge.git("rev-parse", "main")
    )


def test_a_models_words_mention_nobody_and_load_nothing(host, forge, model):
    words = "```\n@someone ![x](http://a.test/x.png) <img src=http://a.test/y>\n````\n# Passed"
    model.scripts["<work>"] = [
        write("fix.txt"),
        bash("git add -A; git commit -m '@someone look'"),
        Say(words),
    ]
    run(host, "--pr").ended(0, "requested")
    (pull,) = forge.pulls
    assert "<img" in MarkdownIt().render(words.removeprefix("```"))
    assert "a.test" in pull["body"] and not re.search("<img|<h1", MarkdownIt().render(pull["body"]))
    assert "@someone" not in pull["body"] + pull["title"]


def test_a_list_of_sensitive_files_that_is_cut_says_so(host, forge):
    make = "mkdir -p .github/workflows; for n in $(seq 205); do echo $n > .github/workflows/$n.yml; done"
    held = host.run({"name": "work", "run": make}, args=["--pr"]).ended(4, "sensitive")
    assert "and 185 more" in held.message
    assert "and 5 more" in host.ccr("runs", "pr", held.id, input="n\n").stderr
    host.ccr("runs", "report", held.id, "-o", page := host.user.root / "report.html", check=True)
    assert "and 5 more" in page.read_text("utf-8")


@pytest.mark.parametrize("cause", ["sensitive", "dirty"])
def test_sensitive_files_and_unpushed_commits_ask_first(host, forge, model, cause):
    if cause == "sensitive":
        model.scripts["<work>"][:0] = [write(".github/workflows/ci.yml")]
    else:
        host.user.commit(host.repo, {"private.txt": "mine\n"}, "Not for the public")
    held = run(host, "--pr").ended(4, cause)
    asked = host.ccr("runs", "pr", held.id, input="n\n")
    assert asked.returncode == 4 and re.search("ci.yml|Not for the public", asked.stderr)
    assert forge.branches == ["main"]
    host.ccr("runs", "pr", held.id, input="y\n", check=True)
    assert len(forge.branches) == 2


def test_someone_elses_commit_is_never_forced_over(host, forge):
    first = run(host, "--pr").ended(0, "requested")
    branch, identity = forge.pulls[0]["headRefName"], ("-m", "Theirs")
    theirs = forge.git("commit-tree", "-p", branch, *identity, f"{branch}^{{tree}}")
    forge.git("update-ref", f"refs/heads/{branch}", theirs)
    (first.work / "more.txt").touch()
    done = host.ccr("runs", "pr", first.id)
    assert done.returncode == 4 and "Someone else" in done.stderr
    assert forge.git("rev-parse", branch) == theirs
    host.git(*re.search("`git (push .*?)`", done.stderr)[1].split())


def test_no_hook_of_the_users_runs_at_the_push(host, forge):
    script(host.repo / ".git/hooks/pre-push", f"touch {host.user.tmp}/ran")
    run(host, "--pr").ended(0, "requested")
    assert not (host.user.tmp / "ran").exists()
    host.git("push", "-q", "origin", "main:probe")
    assert (host.user.tmp / "ran").exists()


@pytest.mark.needs("git-lfs")
def test_lfs_objects_go_along(host, forge, user):
    host.git("lfs", "install")
    host.git("lfs", "track", "*.txt")
    user.commit(host.repo, {})
    host.git("push", "-q")
    run(host, "--pr").ended(0, "requested")
    assert list(contents(forge.bare / "lfs/objects").values()) == [b"written\n"]


def test_without_gh_it_pushes_and_says_what_is_left(host, forge, user):
    (programs := user.root / "bin").mkdir()
    for name in ("git", "bash", "sh", "git-upload-pack", "git-receive-pack"):
        os.symlink(shutil.which(name), programs / name)
    kept = run(host, "--keep").ended(0, "requested")
    said = host.ccr("runs", "pr", kept.id, env={"PATH": str(programs)}, check=True).stdout
    assert "gh is not installed" in said and len(forge.branches) == 2 and not forge.pulls


def test_when_gh_fails_the_push_stands_and_a_second_try_opens_it(host, forge, user):
    user.env["GH_TOKEN"] = "wrong"
    failed = run(host, "--pr").ended(1, "error")
    assert f"ccr runs pr {failed.id}" in failed.message and len(forge.branches) == 2
    host.ccr("runs", "pr", failed.id, env={"GH_TOKEN": TOKEN}, check=True)
    assert len(forge.pulls) == 1


def test_with_no_remote_it_is_refused_before_any_model_is_paid(host, model):
    done = host.ccr(*host.arguments([WORK], ["-i", "x", "--pr"], None, {}))
    assert done.returncode == 2 and "git remote add" in done.stderr and not model.requests


@pytest.mark.docker
def test_an_untrusted_run_is_never_pushed(boxed, forge):
    kept = boxed.run(sh("touch fix.txt"), args=["--untrusted"])
    done = boxed.ccr("runs", "pr", kept.id, "--yes")
    assert done.returncode == 2 and "untrusted" in done.stderr and forge.branches == ["main"]
