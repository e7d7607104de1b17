"""Retries, and the caps on turns, cost, requests, time and memory."""

import pytest

from executor.agent.scripted import INPUT_TOKENS, Fail, Say
from tests.helpers.support import bash, verdict, write

WRITES = [write(f"{number}.txt") for number in range(6)]
CALL_COST = 0.0008


def prompts(model, tag):
    return [each.prompt for each in model.requests if each.step == 0 and each.prompt.startswith(tag)]


def test_a_review_sends_its_findings_back_until_it_passes(host, model):
    verdicts = iter(["needs-work", "pass"])
    model.scripts = {
        "<plan>": [Say("The plan.")],
        "<fix>": [lambda request: write("second.txt" if "Off by one" in request.prompt else "first.txt")],
        "<review>": [write(".ccr-chain/findings.md", "Off by one."), lambda _: verdict(next(verdicts))],
    }
    run = host.run(
        {"name": "plan"},
        {"name": "fix", "prompt": "<fix> {{prev.output}}"},
        {
            "name": "review",
            "prompt": "<review> {{segments.plan.output}}",
            "review": True,
            "retry": {"from": "fix", "max": 2},
        },
    ).ended(0, "passed")
    assert [(each["name"], each["attempt"]) for each in run.segments][-2:] == [("fix", 2), ("review", 2)]
    assert all("> The plan." in prompt for prompt in prompts(model, "<fix>") + prompts(model, "<review>"))
    assert (host.repo / "second.txt").exists()


def test_a_review_that_runs_again_gets_its_earlier_findings(host, model):
    model.scripts = {"<review>": [write(".ccr-chain/findings.md", "Off by one."), verdict("needs-work")]}
    review = {"name": "review", "review": True, "retry": {"from": "fix", "max": 1}}
    host.run({"name": "fix", "run": "exit 0"}, review, answers="y\ny\ns\ny\n").ended(3, "review")
    assert ["Off by one" in prompt for prompt in prompts(model, "<review>")] == [False, True]


def test_resume_inside_a_loop_keeps_the_feedback_and_the_count(host, model):
    model.scripts = {
        "<fix>": [lambda request: Fail(400, "No credit.") if "two failed" in request.prompt else WRITES[0]]
    }
    tests = {
        "name": "tests",
        "run": "echo two failed&& exit 1",
        "review": True,
        "retry": {"from": "fix", "max": 2},
    }
    host.run({"name": "fix"}, tests, {"name": "never"}).ended(1, "error")

    model.scripts["<fix>"] = [write("c.txt")]
    model.requests.clear()
    run = host.resume().ended(3, "review")
    assert [name for name, status in run.attempts if status == "done"] == ["fix", "tests"] * 3
    assert ["two failed" in prompt for prompt in prompts(model, "<fix>")] == [True, True]
    assert "used up" in run.message and (run.work / "c.txt").exists()


@pytest.mark.parametrize(
    ("own", "top", "named"),
    [
        ({"max_turns": 2}, {}, "its max_turns (2)"),
        ({"max_requests": 2}, {}, "its max_requests (2)"),
        ({"max_cost_usd": 2.5 * CALL_COST}, {"max_cost_usd": 1}, "its max_cost_usd"),
        ({"max_cost_usd": 1}, {"max_cost_usd": 2.5 * CALL_COST}, "the chain's max_cost_usd"),
    ],
)
def test_reaching_a_cap_keeps_the_work_and_says_which(host, model, own, top, named):
    model.scripts = {"<edit>": WRITES}
    run = host.run({"name": "edit", **own}, **top).ended(1, "limit")
    assert named in run.message
    assert len(model.requests) <= 3
    assert host.git("show", f"{run.branch}:0.txt") == "written"


def test_the_chains_cap_spans_its_segments_and_survives_resume(host, model):
    model.scripts = {"<a>": WRITES[:2], "<b>": WRITES[2:]}
    host.run({"name": "a"}, {"name": "b"}, max_cost_usd=4.5 * CALL_COST).ended(1, "limit")
    assert len(model.requests) == 5
    run = host.resume().ended(1, "limit")
    assert "the chain's max_cost_usd" in run.message and f"resume {run.id} --max-cost-usd" in run.stderr
    assert len(model.requests) == 5


@pytest.mark.posix
def test_calls_that_the_agents_own_code_makes_are_counted(both, model):
    body = '{"model": "m", "stream": true, "messages": [{"role": "user", "content": "own"}]}'
    call = f"""curl -s $ANTHROPIC_BASE_URL/v1/messages -H "x-api-key: $ANTHROPIC_AUTH_TOKEN" -d '{body}'"""
    model.scripts = {"<edit>": [bash(call)]}
    (segment,) = both.run({"name": "edit", "allow_tools": ["Bash"]}).ended(0, "no-changes").segments
    assert segment["tokens"]["input"] == 3 * INPUT_TOKENS
    assert segment["cost_usd"] == pytest.approx(3 * CALL_COST)


@pytest.mark.posix
def test_running_out_of_time_is_reported_as_that_even_by_a_review(both):
    segment = {"name": "slow", "run": "echo work > new.txt; sleep 100", "timeout": "6s", "review": True}
    run = both.run(segment).ended(1, "limit")
    assert "out of time" in run.message and (run.work / "new.txt").exists()
    assert not both.processes() + both.containers()


@pytest.mark.docker
@pytest.mark.parametrize(("memory", "exit_code", "reason"), [("64m", 1, "limit"), ("1g", 0, "no-changes")])
def test_running_out_of_memory_is_reported_as_that(boxed, memory, exit_code, reason):
    segment = {"name": "greedy", "run": "python3 -c \"b'x' * 200_000_000\""}
    run = boxed.run(segment, container={"memory": memory}).ended(exit_code, reason)
    assert ("out of memory" in run.message) == bool(exit_code)
