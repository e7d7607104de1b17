"""What a clean check sees, what becomes of what it writes, and what the agent and the person are told."""

import html

import pytest

from tests.executor.run.checks.projects import ADD_TEST, FIX, SETUP, TESTS, UNITTEST_TESTS, kinds
from tests.helpers.steps import check, sh
from tests.helpers.support import bash, verdict, wait_until

pytestmark = pytest.mark.posix

HIDDEN_FIX = "mkdir -p build; sed s/-/+/ calc.py > build/fixed.py; echo 'from build.fixed import *' > calc.py"
AGENT = {"name": "work", "allow_tools": ["Bash"]}


def prompts(model, name):
    return [each.prompt for each in model.requests if each.step == 0 and f"<{name}>" in each.prompt]


def test_a_check_sees_only_the_commit_and_setups_files_and_what_it_writes_is_thrown_away(both):
    work = sh(f"{FIX}; echo forged > build/installed; touch build/extra notes.local")
    looks = check(
        "grep -qx old build/installed\ntest ! -e build/extra\ntest ! -e notes.local\ntest ! -e litter\n"
        "python3 -m unittest\ntouch litter build/extra; echo broken > calc.py; echo used > build/installed"
    )
    own_files = sh("grep -q forged build/installed && test ! -e litter && grep -q + calc.py", "after")
    run = both.run(work, looks, own_files, {**looks, "name": "again"}, setup=SETUP).ended(0, "passed")
    assert (
        both.git("diff", "--name-only", f"{both.git('rev-list', '--max-parents=0', 'main')}..") == "calc.py"
    )
    assert [(each["clean"], each["tests"]) for each in run.evidence["checks"]] == [(True, 2), (True, 2)]


def test_the_agent_is_told_the_baseline_and_why_its_fix_in_an_ignored_folder_failed(host, model):
    def step(request):
        is_retry = "The check failed" in request.prompt
        return bash("cp build/fixed.py calc.py" if is_retry else f"{HIDDEN_FIX}; python3 -m unittest")

    model.scripts["<work>"] = [step]
    run = host.run(AGENT, {**TESTS, "retry": {"from": "work", "max": 1}}, setup=SETUP, baseline=True)
    run.ended(0, "passed")
    assert kinds(run) == [("baseline", "needs-work"), ("segment", "needs-work"), ("segment", "pass")]
    first, second = prompts(model, "work")
    assert "On the starting commit it fails" in first
    assert "AssertionError: -1 != 5" in first
    assert "It ran in a clean checkout of your work, so it may differ from what you saw." in second
    assert "will not be merged:\n- build/fixed.py" in second
    assert "build/installed" not in second
    assert "__pycache__" not in second


def test_a_chain_without_setup_keeps_its_meaning_but_warns_of_the_ignored_files(host, model):
    model.scripts["<work>"] = [bash(HIDDEN_FIX)]
    run = host.run(AGENT, TESTS).ended(0, "passed")
    assert "are not merged: build/fixed.py. Add `setup` to the chain" in " ".join(run.stderr.split())
    assert not run.evidence["checks"][0]["clean"]


@pytest.mark.docker
def test_a_new_dependency_is_installed_without_secrets_and_one_that_cannot_be_is_needs_work(boxed):
    install = SETUP["run"] + '\necho "${TOKEN:+secret}" > build/had\n'
    install += "if grep -q absent requirements.txt; then exit 9; fi"
    top = {"setup": {**SETUP, "run": install, "secrets": ["TOKEN"]}, "allow_sensitive": ["requirements.txt"]}
    boxed.user.env["TOKEN"] = "a-token-for-this-test"
    needs_it = check('grep -q new build/installed\ntest -z "$(cat build/had)"\npython3 -m unittest')

    run = boxed.run(sh(f"{FIX}; echo absent >> requirements.txt"), needs_it, **top).ended(3, "review")
    assert "set-up ended with exit status 9 in the clean checkout" in run.message

    work = sh(f"grep -q secret build/had && {FIX} && echo new >> requirements.txt")
    run = boxed.run(work, needs_it, **top).ended(0, "passed")
    assert kinds(run) == [("segment", "pass")]
    assert (boxed.repo / "requirements.txt").read_text() == "old\nnew\n"


def test_a_fix_with_a_new_test_merges_and_its_evidence_is_shown_everywhere(host, model):
    model.scripts["<review>"] = [verdict("pass")]
    segments = sh(f"{FIX}; {ADD_TEST}"), TESTS, {"name": "review", "review": True}
    run = host.run(*segments, setup=SETUP, baseline=True, answers="y\n" * 9).ended(0, "passed")
    (evidence,) = run.evidence["checks"]
    commit = evidence.pop("commit")
    assert host.git("rev-parse", f"{commit}^{{tree}}") == host.git("rev-parse", "main^{tree}")
    assert evidence == {
        "name": "tests",
        "clean": True,
        "verdict": "pass",
        "tests": 4,
        "baseline": "needs-work",
        "with_original_tests": "pass",
        "without_the_change": "needs-work",
    }
    assert run.evidence["protected"] == [{"path": "tests/test_more.py", "kind": "added"}]
    assert run.evidence["held"] == []

    report = host.user.root / "report.html"
    host.ccr("runs", "report", run.id, "-o", report, check=True)
    last_pause, _, summary = run.stderr.rpartition("Evidence")
    top_of_report = html.unescape(report.read_text()).partition("python3 -m unittest")[0]
    for place in (last_pause, summary, top_of_report, *prompts(model, "review")):
        text = " ".join(place.split())
        assert (
            f"'tests' passed on {commit[:10]}, in a clean checkout (4 tests). It was red at the start."
            in text
        )
        assert "With the protected files as they were at the start, it is green." in text
        assert "so the new tests may not be why." in text
        assert "Protected files that changed: tests/test_more.py (added)." in text


def test_on_a_green_project_the_evidence_tells_whether_the_new_tests_need_the_change(host):
    host.user.commit(host.repo, {"tests/test_calc.py": UNITTEST_TESTS.replace(", 5)", ", add(2, 3))")})
    new_test = "sed 's/, add(2, 3))/, 5)/' tests/test_calc.py > tests/test_more.py"
    run = host.run(sh(f"{FIX}; {new_test}"), TESTS, setup=SETUP, baseline=True).ended(0, "passed")
    assert "Without the rest of the change, the new tests fail." in run.stderr
    run = host.run(sh(f"echo >> calc.py; {ADD_TEST}"), TESTS, setup=SETUP).ended(0, "passed")
    assert "Without the rest of the change, the new tests pass all the same." in run.stderr


@pytest.mark.parametrize(
    ("command", "fault"),
    [
        ("no-such-runner", "cannot start (exit status 127"),
        ("./calc.py", "cannot start (exit status 126"),
        ("python3 -m unittest -k nothing", "finds no test"),
    ],
)
def test_a_check_that_cannot_work_stops_the_run_before_any_model(host, model, command, fault):
    run = host.run(AGENT, check(command), setup=SETUP, baseline=True).ended(1, "error")
    assert fault in run.message
    assert model.requests == []


def test_a_check_that_runs_no_test_is_no_pass(host):
    run = host.run(sh("rm tests/test_calc.py"), TESTS, setup=SETUP, protect=[]).ended(3, "review")
    assert "it ran no test" in run.message


def test_a_tree_that_has_its_result_is_not_checked_again(host):
    log = host.user.root / "checks"
    counted = check('echo ran >> "$LOG"; python3 -m unittest', env={"LOG": str(log)})
    counted["retry"] = {"from": "work", "max": 2}
    run = host.run(sh("echo Later. > NOTES.md"), counted, setup=SETUP).ended(3, "review")
    assert kinds(run) == [("segment", "needs-work")] * 3
    assert log.read_text() == "ran\n"


def test_a_moved_branch_is_checked_again_in_the_clean_room(host):
    process = host.start(sh(f"{FIX}; touch build/extra"), TESTS, setup=SETUP, interactive=True)
    process.stdin.write("y\n" * 3)
    process.stdin.flush()
    wait_until(lambda: "Evidence" in process.shown() or process.poll() is not None)
    passes_only_in_the_workspace = "import os\nassert os.path.exists('build/extra')\n"
    moved = host.user.commit(host.repo, {"tests/test_users.py": passes_only_in_the_workspace})
    run = host.finish(process, "y\n").ended(3, "review")
    assert run.rechecks == [("tests", "needs-work")]
    assert "the work merged with your own changes" in run.message
    assert host.git("rev-parse", "main") == moved
