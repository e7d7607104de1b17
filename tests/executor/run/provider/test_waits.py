"""A provider's trouble is waited out, and an error that will stay is not."""

import json
import socket
import time

import pytest

from executor.agent.scripted import Fail, Say, ScriptedModel
from tests.helpers.batch_rig import Batches
from tests.helpers.driver import Driver
from tests.helpers.storm import weather
from tests.helpers.support import KEY, verdict, wait_until, write

WORK = {"name": "work"}
SHORT = {"CCR_LONG_WAIT": "500ms"}


def at_first(failures, then):
    """A step that gives each of the failures once."""
    left = iter(failures)
    return lambda _: next(left, then)


def limited(seconds):
    return Fail(429, "Slow down.", {"retry-after": str(seconds)})


@pytest.mark.posix
def test_a_storm_leaves_the_same_tree_as_a_calm_run(user):
    calm, stormy = (Driver(user, user.repo(name=name), "worktree") for name in ("calm", "stormy"))
    run, tree, faults = weather(stormy, 3)
    assert (run.reason, tree) == ("passed", weather(calm, None)[1]), run
    assert len(set(faults)) > 2


def test_short_waits_are_in_view_and_count_against_no_limit(host, model):
    model.scripts = {
        "<work>": [at_first([Fail(529, "Busy."), Fail(502, "Down."), limited(1)], write("a.txt"))]
    }
    run = host.run({**WORK, "max_requests": 2}).ended(0, "passed")
    assert run.attempts == [("work", "done")] and len(model.requests) == 5
    assert "custom:scripted is overloaded (529)" in run.stderr and "Waiting until " in run.stderr


@pytest.mark.posix
@pytest.mark.parametrize("env", [{}, SHORT], ids=["short", "long"])
def test_a_wait_longer_than_the_timeout_ends_in_a_merge(host, model, env):
    model.scripts = {"<work>": [at_first([limited(6)], write("a.txt"))]}
    run = host.run({**WORK, "timeout": "5s"}, env=env).ended(0, "passed")
    assert len(run.attempts) == 1 + len(env)


def test_a_long_wait_holds_no_container_and_a_kill_then_is_resumed_in_the_conversation(boxed, model, engine):
    def reset(_):
        headers = {"status": "rejected", "reset": str(int(time.time()) + 3600)}
        return Fail(429, "Limit.", {f"anthropic-ratelimit-unified-{k}": v for k, v in headers.items()})

    model.scripts = {"<work>": [write("a.txt"), reset]}
    process = boxed.start(WORK)
    wait_until(lambda: "Waiting until" in process.shown())
    (listed,) = json.loads(boxed.ccr("runs", "--json").stdout)
    assert "subscription's limit" in listed["waiting"]["reason"]
    assert "waiting until" in boxed.ccr("runs").stdout
    assert not engine.containers.list(filters={"label": f"ccr.run={listed['id']}"})
    process.kill()
    process.wait()
    model.scripts = {"<work>": [write("b.txt")]}
    boxed.resume().ended(0, "passed")
    assert len(model.requests[-1].results) == 2
    assert boxed.git("ls-files", "*.txt").split() == ["a.txt", "b.txt"]


def test_a_known_wait_past_the_bound_ends_the_run_at_once_and_says_when_to_resume(host, model):
    model.scripts = {"<work>": [at_first([limited(7 * 3600)], write("a.txt"))]}
    run = host.run(WORK).ended(1, "limit")
    assert "--max-wait (6h 00m). Resume the run after " in run.message and run.resume_after
    assert len(model.requests) == 1
    assert host.resume().ended(0, "passed").resume_after is None


def test_an_endless_outage_ends_at_the_bound_and_leaves_one_attempt(host, model):
    model.scripts = {"<work>": [Fail(503, "Down.")]}
    run = host.run(WORK, args=["--max-wait", "2s"], env={"CCR_LONG_WAIT": "100ms"}).ended(1, "limit")
    assert run.attempts == [("work", "interrupted")] and len(model.requests) > 1


@pytest.mark.parametrize("failure", [Fail(429, "insufficient_quota"), Fail(402, "Pay."), Fail(401, "No.")])
def test_an_empty_account_or_a_wrong_key_is_not_waited_for(host, model, failure):
    model.scripts = {"<work>": [failure]}
    run = host.run(WORK).ended(1, "error")
    assert failure.message in run.message and "Waiting" not in run.stderr


def test_an_address_that_never_answered_is_not_waited_for(host, user):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        user.profile("scripted", f"http://127.0.0.1:{closed.getsockname()[1]}")
        assert "Cannot reach the provider" in host.run(WORK).ended(1, "error").message


def test_only_a_named_fallback_gets_the_code_and_it_starts_a_new_conversation(host, user, model):
    model.scripts = {"<work>": [write("a.txt"), limited(3600)]}
    with ScriptedModel({"<work>": [write("b.txt")]}, KEY) as other, ScriptedModel(key=KEY) as unnamed:
        user.profile("other", other.url, model="theirs")
        user.profile("unnamed", unnamed.url)
        run = host.run({**WORK, "model": "ours", "fallback": ["other"]}).ended(0, "passed")
    assert [each["profile"] for each in run.segments] == ["custom:scripted", "custom:other"]
    assert (other.requests[0].body["model"], other.requests[0].results, unnamed.requests) == (
        "theirs",
        [],
        [],
    )
    assert "goes on with custom:other" in run.stderr and "was with another provider" in run.stderr


def test_a_model_that_claude_code_swaps_in_is_reported(host, model):
    def only_the_older(request):
        is_default = request.body["model"] == model.requests[0].body["model"]
        return Fail(404, "No such model.") if is_default else Say("Done.")

    model.scripts = {"<work>": [only_the_older]}
    assert "changed the model by itself" in host.run(WORK).ended(0, "no-changes").stderr


@pytest.mark.docker
def test_a_batchs_jobs_wait_together_and_only_one_knocks(user, model):
    knocks = []

    def down_for_a_while(_):
        knocks.append(time.monotonic())
        return limited(2) if knocks[-1] - knocks[0] < 5 else write("a.txt")

    model.scripts = {"<work>": [down_for_a_while]}
    names = [user.repo(name=name).name for name in "abcd"]
    with Batches(user) as batches:
        batch = batches.run(*batches.order(names, WORK))
    assert batch.exit_code == 0, batch
    assert sum(1 < at - knocks[0] < 5 for at in knocks) <= 2


@pytest.mark.parametrize("falls_back", [False, True])
def test_a_verdict_from_before_a_long_wait_counts_only_in_its_own_conversation(host, model, user, falls_back):
    def review(request):
        return next(troubles, Say("Done.")) if request.results else verdict("pass")

    troubles = iter([limited(3 if falls_back else 1)])
    model.scripts = {"<review>": [review] * 2}
    with ScriptedModel(key=KEY) as silent:
        user.profile("spare", silent.url)
        segment = {"name": "review", "review": True, "fallback": ["spare"]}
        run = host.run({"name": "work", "run": "echo a> a.txt"}, segment, env=SHORT)
    assert run.attempts[1:] == [("review", "interrupted"), ("review", "done")]
    assert run.reason == ("review" if falls_back else "passed")
