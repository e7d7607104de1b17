"""Nothing wrong is merged."""

import json
import subprocess

import pytest

from executor.agent.scripted import Fail
from tests.helpers.support import CCR, read, verdict, wait_until, write

EDIT = {"name": "edit", "run": "echo work> new.txt"}
REVIEW = {"name": "review", "review": True}


def merged(driver):
    return (driver.repo / "new.txt").exists()


@pytest.mark.parametrize("text", ["PASS", "\ufeffpass\r\n"])
def test_a_pass_counts_however_it_was_saved(host, model, text):
    model.scripts = {"<review>": [verdict(text)]}
    host.run(EDIT, REVIEW).ended(0, "passed")
    assert merged(host)


@pytest.mark.parametrize(("text", "said"), [("needs-work", "needs-work"), ("not pass", "'not pass'")])
def test_any_other_verdict_keeps_the_work_and_is_quoted(host, model, text, said):
    model.scripts = {"<review>": [write(".ccr-chain/findings.md", "Line 1 is wrong."), verdict(text)]}
    run = host.run(EDIT, REVIEW).ended(3, "review")
    assert said in run.message and "Line 1 is wrong." in run.stderr
    assert run.status == "kept" and (run.work / "new.txt").exists() and not merged(host)
    assert "Line 1 is wrong." in host.ccr("runs", "show", "last", check=True).stdout
    host.resume().ended(3, "review")


def test_a_verdict_committed_in_the_repository_does_not_count(both, user):
    user.commit(both.repo, {".ccr-chain/verdict": "pass"})
    assert "no verdict" in both.run(EDIT, REVIEW).ended(3, "review").message


@pytest.mark.parametrize("earlier_is_a_review", [False, True])
def test_a_verdict_left_by_an_earlier_segment_does_not_count(both, model, earlier_is_a_review):
    model.scripts = {"<earlier>": [verdict("pass")]}
    both.run(EDIT, {"name": "earlier", "review": earlier_is_a_review}, REVIEW).ended(3, "review")
    assert not merged(both)


def test_the_last_review_decides_and_a_segment_between_can_read_the_findings(host, model, user):
    model.scripts = {
        "<first>": [write(".ccr-chain/findings.md", "Add new.txt."), verdict("needs-work")],
        "<fix>": [read(".ccr-chain/findings.md"), write("new.txt"), write(".ccr-chain/log.md", "Added.")],
        "<review>": [verdict("pass")],
    }
    run = host.run({**REVIEW, "name": "first"}, {"name": "fix"}, REVIEW).ended(0, "passed")
    assert any("Add new.txt." in result for request in model.requests for result in request.results)
    assert host.git("ls-files").split() == ["README.md", "new.txt"]
    assert (user.ccr_home / "runs" / run.id / "notes/log.md").read_text() == "Added."


def test_a_skipped_review_does_not_pass(host, model):
    model.scripts = {"<review>": [verdict("pass")]}
    run = host.run(EDIT, REVIEW, answers="y\ns\ny\n").ended(3, "review")
    assert run.attempts == [("edit", "done"), ("review", "skipped")]
    assert not model.requests and not merged(host)


@pytest.mark.parametrize(
    ("command", "exit_code", "reason"), [("echo a> late.txt", 3, "review"), ("echo", 0, "passed")]
)
def test_only_an_edit_after_the_review_voids_it(host, model, command, exit_code, reason):
    model.scripts = {"<review>": [verdict("pass")]}
    host.run(EDIT, REVIEW, {"name": "late", "run": command}).ended(exit_code, reason)


def test_a_models_pass_does_not_outvote_failed_tests(both, model):
    model.scripts = {"<review>": [verdict("pass")]}
    run = both.run(EDIT, {"name": "tests", "run": "exit 1", "review": True}, REVIEW).ended(3, "review")
    assert "'tests'" in run.message
    assert [each["verdict"] for each in run.segments] == [None, "needs-work", "pass"]


def test_passed_tests_do_not_outvote_a_models_needs_work(host, model):
    model.scripts = {"<review>": [verdict("needs-work")]}
    host.run(EDIT, REVIEW, {"name": "tests", "run": "exit 0", "review": True}).ended(3, "review")


@pytest.mark.posix
def test_a_merge_that_was_killed_approves_no_later_work_and_yields_to_keep(host, user):
    def kill_a_merge(run):
        record, lock = user.ccr_home / "runs" / run.id / "run.json", host.repo / ".git/index.lock"
        lock.touch()  # the merge waits for it
        with subprocess.Popen([CCR, "runs", "merge", run.id], env=user.env) as merging:
            wait_until(lambda: json.loads(record.read_bytes())["merging"])
            merging.kill()
        lock.unlink()

    run = host.run(EDIT, {"name": "tests", "run": "exit 1", "review": True}, answers="y\nq\n")
    for args in ((), ("--keep",)):
        kill_a_merge(run)
        host.resume(*args).ended(3, "review")
    assert not merged(host)


def test_a_reviews_own_changes_are_merged_and_named(host, model):
    model.scripts = {"<review>": [write("by-review.txt"), Fail(400, "No credit.")]}
    host.run(EDIT, REVIEW).ended(1, "error")
    model.scripts = {"<review>": [write("more.txt"), verdict("pass")]}
    stderr = host.resume().ended(0, "passed").stderr
    assert "itself changed: by-review.txt" in stderr and "itself changed: more.txt" in stderr
    assert (host.repo / "by-review.txt").exists()


def test_a_sensitive_file_holds_an_automatic_merge_until_a_person_says_yes(host, model):
    model.scripts = {"<edit>": [write(".github/workflows/ci.yml"), write("new.txt")]}
    assert ".github/workflows/ci.yml" in host.run({"name": "edit"}).ended(4, "sensitive").message
    for answer in ("", "n\n", "\n"):
        refused = host.ccr("runs", "merge", "last", input=answer)
        assert refused.returncode == 4 and ".github/workflows/ci.yml" in refused.stderr and not merged(host)
    host.ccr("runs", "merge", "last", input="y\n", check=True)
    assert merged(host)


def test_allow_sensitive_lets_only_what_it_names_through(host, model):
    model.scripts = {"<edit>": [write(".github/workflows/ci.yml")], "<more>": [write(".envrc")]}
    allowed = {"allow_sensitive": [".github/workflows/*"]}
    message = host.run({"name": "edit"}, {"name": "more"}, **allowed).ended(4, "sensitive").message
    assert ".envrc" in message and "ci.yml" not in message
    host.run({"name": "edit"}, **allowed).ended(0, "passed")


def test_the_chain_file_itself_is_sensitive(host, user):
    text = user.chain({"name": "edit", "run": "echo changed> my.yaml"}).read_text()
    user.commit(host.repo, {"my.yaml": text})
    done = host.ccr("chain", "my.yaml", "--auto", "--backend=worktree")
    assert done.returncode == 4 and "unasked: my.yaml" in done.stderr
