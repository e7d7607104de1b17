"""A verdict belongs to the tree that it saw."""

import sys

import pytest

from executor.agent.scripted import Say
from tests.helpers.steps import check, contents, meanwhile, saved_files, sh
from tests.helpers.support import verdict, wait_until, write

pytestmark = pytest.mark.posix

WORK = sh("echo good > code.txt")
TESTS = check("grep -q good code.txt")
REVIEW = {"name": "review", "review": True}


def merged(driver):
    return (driver.repo / "code.txt").exists()


@pytest.mark.parametrize(("script", "named"), [("false\necho ok", "false"), ("false | tail -5",) * 2])
def test_a_review_fails_when_any_of_its_commands_does(both, script, named):
    run = both.run(WORK, check(script)).ended(3, "review")
    assert f"`{named}`" in run.message and not merged(both)
    both.run(WORK, sh(script, "no-review"), check(f"set +e\n{script}")).ended(0, "passed")


def test_a_pipe_that_ends_early_or_in_a_judge_keeps_its_meaning(both):
    script = "yes | head -1\nseq 200000 | grep -q 1\nsh -c 'echo found; exit 1' | grep -q found"
    both.run(WORK, check(script)).ended(0, "passed")


@pytest.mark.parametrize("breaker", ["segment", "reviewer"])
def test_work_that_breaks_after_its_tests_passed_is_not_merged(both, model, breaker):
    model.scripts = {"<review>": [write("more.txt"), verdict("pass")]}
    tests, later = check("test ! -e more.txt"), [sh("touch more.txt", "late")] * (breaker == "segment")
    if later:
        model.scripts["<review>"].pop(0)
    run = both.run(WORK, tests, *later, REVIEW).ended(3, "review")
    assert run.rechecks == [("tests", "needs-work")] and "recheck: false" in run.message
    assert (run.work / "more.txt").exists() and not merged(both)

    unchecked = both.run(WORK, {**tests, "recheck": False}, *later, REVIEW).ended(0, "passed")
    assert not unchecked.rechecks and (both.repo / "more.txt").exists()


def test_a_review_that_saw_the_final_tree_does_not_run_again(host):
    assert not host.run(WORK, TESTS, check("true", "lint"), sh("true", "idle")).ended(0, "passed").rechecks


def test_what_a_recheck_writes_is_thrown_away_and_the_next_does_not_see_it(both, user):
    user.commit(both.repo, {".gitignore": "*.tmp\n"})
    litter = "if [ -e late.txt ]; then echo bad > code.txt; touch new.txt new.tmp; rm README.md old.tmp; fi"
    clean = check("grep -q good code.txt && test -e README.md -a ! -e new.txt", "clean")
    late = sh("touch late.txt; echo mine > old.tmp", "late")
    run = both.run(WORK, check(litter), clean, late).ended(0, "passed")
    assert run.rechecks == [("tests", "pass"), ("clean", "pass")]
    assert set(contents(both.repo)) == {".gitignore", "README.md", "code.txt", "late.txt"}
    assert contents(both.repo)["code.txt"] == b"good\n" and saved_files(both, run) == {"old.tmp": b"mine\n"}


def test_a_review_that_changes_the_tree_itself_is_checked_on_the_result(host):
    run = host.run(WORK, check("grep -q good code.txt; echo bad > code.txt")).ended(3, "review")
    assert run.rechecks == [("tests", "needs-work")]


def test_in_place_a_recheck_decides_and_deletes_nothing(both):
    tests = check("touch $(cat code.txt).out; grep -q good code.txt")
    run = both.run(WORK, tests, sh("echo bad > code.txt", "late"), isolate=False).ended(3, "review")
    assert run.rechecks == [("tests", "needs-work")] and (both.repo / "bad.out").exists()


def test_kept_work_is_checked_too(host):
    host.run(WORK, TESTS, sh("echo bad > code.txt", "late"), args=["--keep"]).ended(3, "review")


@pytest.mark.parametrize(("first", "then", "reason"), [("good", "bad", "review"), ("bad", "good", "passed")])
def test_a_persons_edit_is_checked_like_any_other(host, first, then, reason):
    run = host.run(sh(f"echo {first} > code.txt"), TESTS, answers="y\ny\nq\n").ended(5, "stopped")
    (run.work / "code.txt").write_text(then)
    resumed = host.resume(answers="y\n")
    assert resumed.reason == reason and merged(host) == (then == "good")
    assert "so this runs again first on your machine" in resumed.stderr


def test_a_check_of_the_start_is_a_precondition_and_does_not_run_again(host, model):
    model.scripts = {"<fix>": [write("code.txt")]}
    assert not host.run(check("test ! -e code.txt"), {"name": "fix"}).ended(0, "passed").rechecks


@pytest.mark.docker
def test_a_review_that_ran_before_any_model_runs_again_without_its_grants(boxed, model, user):
    model.scripts = {"<fix>": [write("new.txt")]}
    (granted := user.root / "granted").mkdir()
    early = check(f"if [ -d {granted} ]; then echo seen >> {granted}/log; fi", allow_paths=[str(granted)])
    assert boxed.run(WORK, early, {"name": "fix"}).ended(0, "passed").rechecks == [("tests", "pass")]
    assert (granted / "log").read_text() == "seen\n"

    model.scripts = {"<fix>": [write("other.txt")]}
    boxed.run({"name": "fix"}, early, sh("touch late.txt")).ended(0, "passed")
    assert (granted / "log").read_text() == "seen\n" * 3


def test_one_models_pass_does_not_lift_anothers_needs_work(both, model):
    model.scripts = {"<security>": [verdict("needs-work")], "<style>": [write("tidy.txt"), verdict("pass")]}
    security, style = ({**REVIEW, "name": name} for name in ("security", "style"))
    run = both.run(WORK, security, sh("true", "idle"), style).ended(3, "review")
    assert "'security'" in run.message and not merged(both)
    both.run(WORK, security, sh("echo better > code.txt", "fix"), style).ended(0, "passed")


def test_a_needs_work_comes_back_with_the_tree_that_earned_it(host, model):
    model.scripts = {"<security>": [verdict("needs-work")], "<review>": [verdict("pass")]}
    there_and_back = sh("touch more.txt", "there"), sh("rm more.txt", "back")
    host.run(WORK, {**REVIEW, "name": "security"}, *there_and_back, REVIEW).ended(3, "review")


def test_a_merge_over_a_review_says_overridden_everywhere(host):
    run = host.merge(host.run(WORK, check("false")).ended(3, "review")).ended(0, "overridden")
    assert run.status == "merged" and "without a pass" in run.message and merged(host)
    assert "merged (overridden)" in host.ccr("runs", check=True).stdout
    host.ccr("runs", "report", run.id, "-o", page := host.user.root / "report.html", check=True)
    assert "overridden" in page.read_text() and "passed" not in page.read_text()


def test_a_merge_of_work_that_passed_says_passed_and_of_unfinished_work_does_not(host):
    host.merge(host.run(WORK, TESTS, args=["--keep"])).ended(0, "passed")
    host.merge(host.run(sh("touch more.txt"), TESTS, answers="y\nq\n")).ended(0, "overridden")


@pytest.mark.parametrize("isolate", [True, False])
def test_a_run_that_changes_nothing_prints_the_answer(host, model, isolate):
    model.scripts = {"<work>": [Say("Which of the two parsers do you mean?")], "<review>": [verdict("pass")]}
    segments = {"name": "work"}, check("true"), REVIEW
    run = host.run(*segments, isolate=isolate, args=["-q"])
    assert run.exit_code == 0 and run.answer == "Which of the two parsers do you mean?"
    assert run.answer in host.ccr("chain", "../test.chain.yaml", "--auto", "--backend=worktree").stdout


def test_two_runs_in_one_folder_take_turns_and_each_keeps_its_verdict(both, model):
    def start_the_second():
        started.append(both.start({**REVIEW, "name": "kind"}, isolate=False))
        wait_until(lambda: "Waiting for another run" in started[0].shown() or started[0].poll() is not None)

    started = []
    model.scripts = {
        "<harsh>": [verdict("needs-work"), meanwhile(start_the_second)],
        "<kind>": [verdict("pass")],
    }
    both.run({**REVIEW, "name": "harsh"}, isolate=False).ended(3, "review")
    assert "Waiting for another run" in both.finish(started[0]).ended(0, "passed").stderr


@pytest.mark.parametrize("install", ["path", "import hook"])
def test_an_activated_editable_install_imports_the_work_and_not_the_checkout(host, user, install):
    user.commit(host.repo, {".gitignore": ".venv\n__pycache__\n", "src/shop/__init__.py": "PRICE = 1\n"})
    user.run(sys.executable, "-m", "venv", "--without-pip", venv := host.repo / ".venv", check=True)
    (site,) = venv.glob("lib/*/site-packages")
    source = host.repo / "src"
    (site / "shop_finder.py").write_text(
        "import sys\nfrom importlib.machinery import PathFinder\n"
        "class Finder:\n"
        "    def find_spec(name, path=None, target=None):\n"
        f"        return PathFinder.find_spec(name, [{str(source)!r}]) if name == 'shop' else None\n"
        "sys.meta_path.append(Finder)\n"
    )
    (site / "shop.pth").write_text(f"{source}\n" if install == "path" else "import shop_finder\n")
    active = {"PATH": f"{venv}/bin:{user.env['PATH']}", "VIRTUAL_ENV": str(venv)}
    breaks, probe = sh("echo PRICE = 0 > src/shop/__init__.py"), "-c 'import shop; assert shop.PRICE'"

    run = host.run(breaks, check(f"python {probe}"), env=active).ended(3, "review")
    assert "AssertionError" in run.stderr
    user.run("bash", "-c", f"python {probe}", cwd=run.work, env=active, check=True)
    host.run(sh("echo PRICE = 2 > src/shop/__init__.py"), check(f"python {probe}"), env=active).ended(
        0, "passed"
    )
