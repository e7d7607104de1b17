"""ccr is killed at seeded random moments. CCR_TEST_KILLS sets how many, for each backend and workspace."""

import json
import os
import random
import shutil
import time

import pytest

from tests.helpers.driver import Driver
from tests.helpers.steps import check, contents, meanwhile
from tests.helpers.support import User, bash, verdict, wait_until, write_files

KILLS = int(os.environ.get("CCR_TEST_KILLS", 2))
FILES = {"README.md": "A project.\n", "old.txt": "old\n"}
# Each step may run twice with the same effect, as a resumed segment starts its script again.
SCRIPTS = {
    "<plan>": [bash("echo plan > plan.md")],
    "<edit>": [
        bash("echo edited > README.md; rm -f old.txt"),
        bash("mkdir -p many; for n in $(seq 200); do echo $n > many/$n.txt; done"),
    ],
}
SEGMENTS = (
    {"name": "plan", "allow_tools": ["Bash"]},
    {"name": "edit", "allow_tools": ["Bash"]},
    # It sees the user's file only in the merge, and what it then writes must be thrown away.
    check("if [ -e theirs.txt ]; then echo litter | tee litter.txt README.md; rm -r many; sleep 0.2; fi"),
    {"name": "review", "review": True},
)
REVIEWED = "review: pass"


def new_driver(root, model, backend, kind):
    root.mkdir()
    user = User(root)
    user.profile("scripted", model.url)
    if kind == "repository":
        return Driver(user, user.repo(FILES), backend)
    write_files(root / "folder", FILES)
    return Driver(user, root / "folder", backend)


def users_change(driver):
    """Move the user's files on after the run has begun, so that the merge has to be checked."""
    if not (driver.repo / "theirs.txt").exists():
        write_files(driver.repo, {"theirs.txt": "theirs\n"})
        if (driver.repo / ".git").exists():
            driver.user.commit(driver.repo, {})


def start(driver, model, *, until_reviewed):
    model.scripts = {**SCRIPTS, "<review>": [verdict("pass"), meanwhile(lambda: users_change(driver))]}
    process = driver.start(*SEGMENTS)
    wait_until(lambda: not until_reviewed or REVIEWED in process.shown() or process.poll() is not None)
    return process


def check_recovery(driver, kind, expected):
    wait_until(lambda: not driver.processes() + driver.containers(), seconds=30)
    runs = json.loads(driver.ccr("runs", "--json", check=True).stdout)
    if not runs:
        assert contents(driver.repo) == {name: text.encode() for name, text in FILES.items()}
        return "before the record"
    if "plan.md" in contents(driver.repo):
        assert runs[0]["segments"][-1]["verdict"] == "pass"
    run = driver.resume().ended(0, "passed")
    assert contents(driver.repo) == expected
    done = [each["name"] for each in run.segments if (each["kind"], each["status"]) == ("segment", "done")]
    assert done == ["plan", "edit", "tests", "review"] and run.rechecks[-1] == ("tests", "pass")
    assert not driver.workspaces() and not list((driver.user.ccr_home / "tmp").glob("*"))
    if kind == "repository":
        assert driver.git("status", "--porcelain") == ""
        assert driver.git("branch", "--format=%(refname:short)") == "main"
        assert not list((driver.repo / ".git").rglob("*.lock"))
    return runs[0]["message"].partition(" into ")[0]


@pytest.mark.posix
@pytest.mark.timeout(120 + 60 * KILLS)
@pytest.mark.parametrize("kind", ["repository", "folder"])
def test_after_a_kill_at_any_moment_resume_ends_in_the_same_tree(user, model, backend_name, kind):
    with new_driver(user.root / "unbroken", model, backend_name, kind) as driver:
        began = time.monotonic()
        process = start(driver, model, until_reviewed=True)
        reviewed = time.monotonic()
        assert driver.finish(process).ended(0, "passed").rechecks == [("tests", "pass")]
        whole, merging = time.monotonic() - began, time.monotonic() - reviewed
        expected = contents(driver.repo)
    assert len(expected) == 203

    chance = random.Random(f"{backend_name} {kind}")
    for number in range(KILLS):
        # The hand-back is short and matters most, so every other kill is aimed at it.
        late, moment = number % 2 == 1, chance.random()
        with new_driver(user.root / f"kill-{number}", model, backend_name, kind) as driver:
            process = start(driver, model, until_reviewed=late)
            time.sleep(moment * (merging if late else whole))
            process.kill()
            process.wait()
            print(f"kill {number}: {check_recovery(driver, kind, expected)}")
        shutil.rmtree(driver.user.root)
        model.requests.clear()
