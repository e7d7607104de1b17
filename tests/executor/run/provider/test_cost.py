"""Cost is counted at the gateway, as it is spent, and caps hold there."""

import json

import pytest

from executor.agent.scripted import Fail
from tests.helpers.support import bash, wait_until, write

WORK = {"name": "work"}
DOLLAR_AN_ANSWER = {"input": 5000, "output": 25000}
OWN_CALLS = """for _ in 1 2 3 4 5; do
curl -s -H "x-api-key: $ANTHROPIC_AUTH_TOKEN" "$ANTHROPIC_BASE_URL/v1/messages" \\
  -d '{"model": "m", "messages": [{"role": "user", "content": "own"}]}'
done"""


@pytest.mark.parametrize(("name", "source"), [("claude-sonnet-4-5", "table"), ("home-made", "estimate")])
def test_without_prices_it_equals_claude_codes_own_estimate(host, user, name, source):
    run = host.run({**WORK, "model": name}).ended(0, "no-changes")
    transcript = (user.ccr_home / "runs" / run.id / "attempts/001/transcript.log").read_text("utf-8")
    assert run.cost_usd == pytest.approx(json.loads(transcript.splitlines()[-1])["total_cost_usd"])
    assert run.cost_source == source


def test_a_free_model_reaches_no_cap(host, user, model):
    user.profile("scripted", model.url, prices={"input": 0, "output": 0})
    model.scripts = {"<work>": [write("a.txt")]}
    run = host.run(WORK, max_cost_usd=0.0001).ended(0, "passed")
    assert run.cost_usd == 0 and "at the profile's prices" in run.stderr


@pytest.mark.parametrize(
    "prices", [{"input": 1}, {"input": 1, "output": -1}, {"input": 1, "output": 1, "x": 1}, 3]
)
def test_bad_prices_are_refused(host, user, model, prices):
    user.profile("scripted", model.url, prices=prices)
    assert "`prices` takes" in host.run(WORK).ended(2, "invalid").message


def test_a_cap_holds_for_the_agents_own_code(boxed, user, model):
    user.profile("scripted", model.url, prices=DOLLAR_AN_ANSWER)
    model.scripts = {"<work>": [bash(OWN_CALLS)]}
    run = boxed.run({**WORK, "allow_tools": ["Bash"]}, max_cost_usd=2.5).ended(1, "limit")
    assert run.cost_usd == len(model.requests) == 3


@pytest.mark.posix
def test_an_attempt_that_is_killed_keeps_its_cost(host, user, model):
    user.profile("scripted", model.url, prices=DOLLAR_AN_ANSWER)
    model.scripts = {"<work>": [bash("touch began; sleep 60")]}
    process = host.start({**WORK, "allow_tools": ["Bash"]}, max_cost_usd=1)
    wait_until(lambda: list(user.ccr_home.glob("work/*/began")))
    process.kill()
    process.wait()
    assert host.resume().ended(1, "limit").cost_usd == len(model.requests) == 1


@pytest.mark.parametrize("of_chain", [True, False])
def test_resume_raises_a_cap_and_changes_the_profile(host, user, model, of_chain):
    user.profile("scripted", model.url, prices=DOLLAR_AN_ANSWER)
    user.profile("other", model.url, prices=DOLLAR_AN_ANSWER, model="theirs")
    model.scripts = {
        "<work>": [
            write("a.txt"),
            lambda each: write("b.txt") if each.body["model"] == "theirs" else Fail(400, "No."),
        ]
    }
    cap = {"max_cost_usd": 1}
    host.run(WORK | ({} if of_chain else cap), **(cap if of_chain else {})).ended(1, "limit")
    run = host.resume("--max-cost-usd", "5", "--profile", "other").ended(0, "passed")
    assert [(each["profile"], each["max_cost_usd"]) for each in run.amendments] == [("custom:other", 5)]
