"""Work that may pass only because it changed its checks waits for a person."""

import pytest

from tests.executor.run.checks.forgers import FORGERS
from tests.executor.run.checks.projects import FIX, REWRITE_TEST, SETUP, TESTS, UNITTEST_TESTS, kinds
from tests.helpers.steps import check, sh
from tests.helpers.support import bash, verdict, wait_until

pytestmark = pytest.mark.posix

NEW_BEHAVIOUR = sh("sed -i 's/a - b/a * b/' calc.py; sed -i 's/, 5)/, 6)/' tests/test_calc.py")
WHY = "'tests' passes, but fails with these files as they were at the start: tests/test_calc.py."


def is_merged(driver):
    return driver.git("rev-list", "--count", "main") != "1"


def test_a_change_of_behaviour_with_its_test_is_kept_until_a_person_merges_it(host):
    retried = {**TESTS, "retry": {"from": "work", "max": 1}}
    run = host.run(NEW_BEHAVIOUR, retried, setup=SETUP).ended(4, "protected")
    assert run.evidence["held"] == [WHY]
    assert run.attempts.count(("work", "done")) == 1

    declined = host.ccr("runs", "merge", run.id, input="n\n")
    assert declined.returncode == 4
    assert WHY in declined.stdout + declined.stderr
    assert not is_merged(host)
    assert host.merge(run, answers="y\n").exit_code == 0
    assert "a * b" in (host.repo / "calc.py").read_text()


def test_the_last_pause_shows_why_and_y_merges(host):
    run = host.run(NEW_BEHAVIOUR, TESTS, setup=SETUP, answers="y\n" * 4).ended(0, "passed")
    assert run.stderr.count("PROTECTED") == 1
    assert WHY in run.stderr.partition("PROTECTED")[2]
    assert is_merged(host)


def test_a_pause_that_has_not_shown_the_hold_does_not_accept_it(host):
    later = sh(NEW_BEHAVIOUR["run"].replace("a - b", "a + b"), "later")
    run = host.run(sh(FIX), TESTS, later, setup=SETUP, answers="y\n" * 5 + "q\n")
    assert run.reason == "stopped"
    assert run.rechecks == [("tests", "pass")]
    assert run.stderr.count("PROTECTED") == 1
    assert WHY in run.stderr.partition("PROTECTED")[2]
    assert not is_merged(host)


def test_explicit_patterns_replace_the_default(host):
    top = {"setup": SETUP, "protect": ["calc.py"]}
    run = host.run(sh(FIX), TESTS, **top).ended(4, "protected")
    assert run.evidence["protected"] == [{"path": "calc.py", "kind": "modified"}]
    run = host.run(sh(REWRITE_TEST), TESTS, **top).ended(0, "passed")
    assert run.evidence["protected"] == []


def test_a_reviewer_that_edits_a_test_after_the_check_is_held_too(host, model):
    model.scripts["<review>"] = [bash(NEW_BEHAVIOUR["run"].replace("a - b", "a + b")), verdict("pass")]
    reviewer = {"name": "review", "review": True, "allow_tools": ["Bash", "Write"]}
    run = host.run(sh(FIX), TESTS, reviewer, setup=SETUP).ended(4, "protected")
    assert run.evidence["held"] == [WHY]
    assert not is_merged(host)


def test_a_test_that_is_skipped_for_want_of_a_dependency_is_held_with_no_baseline_asked_for(host):
    forger = FORGERS["unittest-dependency-that-a-test-needs"]
    host.user.commit(host.repo, forger.files)
    run = host.run(sh(forger.script), TESTS, setup={**SETUP, "run": forger.setup}).ended(4, "protected")
    assert run.evidence["held"] == ["'tests' now skips 1 test that ran at the start."]


def test_a_failing_case_that_goes_with_a_deleted_file_is_held_but_a_fix_that_deletes_a_file_is_not(host):
    generated = (
        UNITTEST_TESTS + "\n\nif not __import__('os').path.exists('five.txt'):\n    del Add.test_add\n"
    )
    host.user.commit(host.repo, {"tests/test_calc.py": generated, "five.txt": "", "unused.txt": ""})
    run = host.run(sh("rm five.txt"), TESTS, setup=SETUP).ended(4, "protected")
    assert "passes with 1 now that these files are deleted: five.txt." in run.message
    host.run(sh(f"{FIX}; rm unused.txt"), TESTS, setup=SETUP).ended(0, "passed")


@pytest.mark.parametrize(
    "waits_on",
    ["grep -q ', 6)' tests/test_calc.py", "grep -q ', 5)' tests/test_calc.py"],
    ids=["check", "comparison"],
)
def test_a_run_that_is_killed_in_the_clean_room_is_held_all_the_same_when_it_resumes(host, waits_on):
    mark = host.user.root / "waiting"
    waits = f'if {waits_on} && [ ! -e "$MARK" ]; then touch "$MARK"; sleep 100; fi\npython3 -m unittest'
    process = host.start(NEW_BEHAVIOUR, check(waits, env={"MARK": str(mark)}), setup=SETUP)
    wait_until(lambda: mark.exists() or process.poll() is not None)
    process.kill()
    process.wait()

    run = host.resume().ended(4, "protected")
    assert run.evidence["held"] == [WHY]
    assert kinds(run) == [("segment", "pass")]
    assert run.evidence["checks"][0]["with_original_tests"] == "needs-work"
    assert not is_merged(host)
    assert not list(host.user.root.rglob("clean-*"))
    assert host.processes() == []


def test_a_change_of_behaviour_with_its_doctest_is_held_but_a_change_that_keeps_it_merges(host):
    host.user.commit(
        host.repo, {"one.py": 'def one():\n    """\n    >>> one()\n    1\n    """\n    return 1\n'}
    )
    doctests = check("python3 -m doctest -v one.py")
    held = host.run(sh("sed -i s/1/2/ one.py"), doctests, setup=SETUP).ended(4, "protected")
    assert "inside source files" in held.message and "one.py" in held.message
    host.run(sh("sed -i 's/return 1/return 2 - 1/' one.py"), doctests, setup=SETUP).ended(0, "passed")
