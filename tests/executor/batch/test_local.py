"""Batches on this machine. CCR_TEST_BATCH_REPOS=50 runs the first test at full size."""

import json
import signal
import socket
from pathlib import Path

import pytest

from executor.agent.scripted import Fail
from tests.helpers.batch_rig import CALL_COST, EDIT, Agent, count, outcomes
from tests.helpers.support import CCR, wait_until, write
from tests.helpers.terminal import on_screen

pytestmark = pytest.mark.docker


@pytest.mark.timeout(900)
def test_broken_repositories_stop_no_other(batches, user, model):
    good = batches.repos(*(f"good-{number}" for number in range(count("CCR_TEST_BATCH_REPOS", 6) - 4)))
    user.git(user.root, "init", "-q", "empty")
    (user.root / batches.repos("corrupt")[0] / ".git/HEAD").write_text("nonsense")
    listed = ["missing", "empty", *batches.repos("red"), *good, "corrupt"]
    agent = Agent(model)
    check = {"name": "check", "run": "! grep -q red NAME", "review": True, "allow_hosts": ["example.com"]}
    order = batches.order(listed, EDIT, check)

    batch = batches.run(*order, "--jobs=4").ended(1, "error")

    broken = dict.fromkeys(("missing", "empty", "corrupt"), "error") | {"red": "failed"}
    assert outcomes(batch) == dict.fromkeys(good, "passed") | broken
    assert [entry["repo"] for entry in batch.runs] == listed
    assert agent.reached == dict.fromkeys([*good, "red"], 1)
    assert batch.cost_usd == pytest.approx(3 * CALL_COST * len(agent.reached))
    assert batch.tokens["input"] == 300 * len(agent.reached)
    assert batch.stderr.index("the hosts: example.com") < batch.stderr.index("started ")
    assert "There is no folder" in batch.runs[0]["message"] and batch.runs[0]["patch"] is None
    assert "\x1b" not in batch.stderr and not batches.containers()
    for entry in batch.runs[2:-1]:
        batches.assert_applies(entry)
    shown = json.loads(batches.ccr("runs", "show", batch.runs[2]["id"], "--json").stdout)
    assert all(batch.runs[2][key] == shown[key] for key in ("status", "reason", "exit_code", "segments"))
    assert all(entry.keys() == batch.runs[0].keys() for entry in batch.runs)

    batches.repos("missing")
    again = batches.run(*order, "--resume", batch.id[:4]).ended(1, "error")
    assert outcomes(again) == outcomes(batch) | {"missing": "passed"}
    assert agent.reached == dict.fromkeys([*good, "red", "missing"], 1)
    assert again.runs[2:-1] == batch.runs[2:-1]

    batches.ccr("runs", "discard", batch.runs[2]["id"], "--yes", check=True)
    afresh = batches.run("--resume=last", "--retry-failed").ended(1, "error")
    assert agent.reached["red"] == 2 and afresh.runs[2]["id"] != batch.runs[2]["id"]
    assert afresh.cost_usd == pytest.approx(len(model.requests) * CALL_COST)

    other = batches.run(*batches.order(good, EDIT, check), "--resume=last").ended(2, "invalid")
    assert "another list of repositories" in other.message


def test_a_terminal_shows_progress_and_a_patch_keeps_every_byte(batches, user):
    names = batches.repos("changed", "same")
    command = r"grep -q same NAME || { printf '\0\377\r\n' > blob; chmod +x blob; rm NAME; }; sleep 1"
    order = batches.order([names[0], (user.root / "same").as_uri()], {"name": "rewrite", "run": command})
    with on_screen(user, CCR, "batch", *order) as screen:
        screen.expect("0 of 2 done")
        screen.expect("rewrite")
        screen.expect("TOKENS")
        assert screen.finish() == 0
    assert "2 passed." in screen.text

    changed, same = batches.run("--resume=last").ended(0, "passed").runs
    assert (same["reason"], same["patch"]) == ("no-changes", None)
    user.git(user.root / "changed", "apply", changed["patch"])
    assert (user.root / "changed/blob").read_bytes() == b"\0\xff\r\n"
    assert not (user.root / "changed/NAME").exists()


def test_ctrl_c_and_a_kill_leave_no_container_and_lose_no_result(batches, model):
    names = batches.repos("done", "held", "later")
    agent = Agent(model, held=["held"])
    order = batches.order(names, {"name": "first", "run": "echo once >> LOG"}, EDIT)
    process = batches.start(*order, "--jobs=1")
    wait_until(lambda: agent.waiting)
    assert batches.containers()
    assert "still going" in batches.run("--resume=last").ended(2, "invalid").message
    process.send_signal(signal.SIGINT)
    stopped = batches.finish(process).ended(130, "signal")
    assert outcomes(stopped) == {"done": "passed", "held": "interrupted", "later": "waiting"}
    assert not batches.containers()
    assert "Made for held" in Path(stopped.runs[1]["patch"]).read_text()

    agent.waiting.clear()
    process = batches.start("--resume", stopped.id)
    wait_until(lambda: agent.waiting)
    process.kill()
    wait_until(lambda: not batches.containers())

    agent.let_go()
    finished = batches.run("--resume", stopped.id).ended(0, "passed")
    assert finished.runs[0] == stopped.runs[0] and finished.runs[1]["id"] == stopped.runs[1]["id"]
    assert (agent.reached["done"], agent.reached["later"]) == (1, 1)
    assert [each["name"] for each in finished.runs[1]["segments"]] == ["first", "edit", "edit", "edit"]
    batches.assert_applies(finished.runs[1])


def test_a_second_ctrl_c_does_not_wait_for_a_clone_that_hangs(batches):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(60)
        url = f"git://127.0.0.1:{silent.getsockname()[1]}/slow"
        process = batches.start(*batches.order([url], {"name": "work", "run": "true"}))
        with silent.accept()[0]:
            wait_until(lambda: process.send_signal(signal.SIGINT) or process.poll() is not None)
    assert outcomes(batches.finish(process).ended(130, "signal")) == {url: "interrupted"}
    wait_until(lambda: not batches.containers())


def test_the_cap_is_passed_by_one_request_a_job_at_most(batches, model):
    model.scripts["<edit>"] = [write(f"{number}.txt") for number in range(4)]
    order, cap = batches.order(batches.repos("a", "b", "c"), EDIT), 5 * CALL_COST
    capped = batches.run(*order, "--jobs=2", f"--max-cost-usd={cap}").ended(1, "limit")
    assert outcomes(capped) == {"a": "capped", "b": "capped", "c": "waiting"}
    assert capped.cost_usd == pytest.approx(len(model.requests) * CALL_COST)
    assert cap <= capped.cost_usd <= cap + 2 * CALL_COST

    model.scripts.clear()
    raised = batches.run("--resume=last", "--max-cost-usd=1").ended(0, "passed")
    assert raised.cost_usd == pytest.approx(capped.cost_usd + 3 * CALL_COST)
    assert [entry["id"] for entry in raised.runs[:2]] == [entry["id"] for entry in capped.runs[:2]]


def test_a_failed_run_goes_on_only_on_request(batches, model):
    model.scripts["<edit>"] = [Fail(403, "No credit.")]
    failed = batches.run(*batches.order(batches.repos("a"), EDIT)).ended(1, "error")
    assert "No credit." in failed.runs[0]["message"]
    agent = Agent(model)
    assert batches.run("--resume=last").runs == failed.runs and not agent.reached
    batches.assert_applies(batches.run("--resume=last", "--retry-failed").ended(0, "passed").runs[0])
