"""A segment goes on with its own conversation, and its answer arrives whole."""

import json

import pytest

from executor.agent.prompts import CONTINUES
from executor.agent.scripted import BreakOff, Fail, Say
from tests.helpers.steps import check
from tests.helpers.support import KEY, bash, verdict, wait_until, write

WORK = {"name": "work"}


def stopped_half_way(driver, model, *segments):
    model.scripts = {"<work>": [write("a.txt", "remembered"), Fail(400, "No.")]}
    run = driver.run(*(segments or [WORK])).ended(1, "error")
    model.scripts, model.requests[:] = {}, []
    return driver.user.ccr_home / "runs" / run.id / "attempts/001/conversation.jsonl"


def test_resume_goes_on_with_the_conversation_and_does_not_repeat_the_task(both, model):
    kept = stopped_half_way(both, model)
    both.resume().ended(0, "passed")
    sent = json.dumps(model.requests[0].body["messages"])
    assert "remembered" in sent and CONTINUES in sent and sent.count("<work>") == 1
    assert "remembered" in kept.read_text("utf-8")


@pytest.mark.posix
@pytest.mark.parametrize("conversation", ["new", "continue"])
def test_a_retry_continues_only_if_asked_and_a_reviewer_never_inherits(host, model, conversation):
    def work(request):
        return write("b.txt" if "did not pass" in request.prompt else "a.txt", "remembered")

    model.scripts = {"<work>": [work], "<review>": [verdict("pass")]}
    tests = {**check("test -e b.txt"), "retry": {"from": "work", "max": 1}}
    review = {"name": "review", "review": True, "conversation": "continue"}
    host.run({**WORK, "conversation": conversation}, tests, review).ended(0, "passed")
    retry, reviewer = model.requests[2], model.requests[4]
    assert (len(retry.results), reviewer.results) == (conversation == "continue", [])


@pytest.mark.parametrize("damage", ["garbage", "missing", "refused"])
def test_one_that_cannot_be_used_starts_anew_and_says_so(host, model, damage):
    kept = stopped_half_way(host, model)
    if damage == "refused":
        model.scripts = {
            "<work>": [lambda each: Fail(400, "Bad signature.") if each.results else Say("Done.")]
        }
    elif damage == "garbage":
        kept.write_text('{"type": "user"}\n[')
    else:
        kept.unlink()
    assert "starts a new conversation" in host.resume().ended(0, "passed").stderr
    assert not model.requests[-1].results and "partial work" in model.requests[-1].prompt


@pytest.mark.posix
def test_it_survives_a_kill_and_holds_no_key(host, user, model):
    show = f"echo {KEY} $ANTHROPIC_AUTH_TOKEN"
    model.scripts = {"<work>": [bash(show), bash("sleep 0.5; touch began; sleep 60")]}
    process = host.start({**WORK, "allow_tools": ["Bash"]})
    wait_until(lambda: list(user.ccr_home.glob("work/*/began")))
    process.kill()
    process.wait()
    assert KEY in model.requests[-1].results[0]
    model.scripts = {}
    host.resume().ended(0, "passed")
    assert model.requests[-1].results[0].split() == ["[secret]", "[secret]"]


def test_a_link_in_its_place_is_not_followed(boxed, user, model):
    (secret := user.root / "secret.jsonl").write_text('{"type": "user", "message": "of the host"}\n')
    plant = f'for f in "$CLAUDE_CONFIG_DIR"/projects/*/*.jsonl; do ln -sf {secret} "$f" && echo planted; done'
    user.commit(boxed.repo, {"plant.sh": f"sleep 0.5; {plant}"})
    model.scripts = {"<work>": [bash("bash plant.sh")]}
    run = boxed.run({**WORK, "allow_tools": ["Bash"]}).ended(0, "no-changes")
    assert model.requests[-1].results == ["planted"]
    assert not list((user.ccr_home / "runs" / run.id).glob("attempts/*/conversation.*"))


@pytest.mark.parametrize(
    "first",
    [
        Say("First half, ", "max_tokens"),
        BreakOff(Say("First half, "), 4, 1.5),
        BreakOff(Say("First half, "), 3, 1.5),
    ],
)
def test_an_answer_in_parts_reaches_the_next_segment_whole(host, model, first):
    def plan(request):
        if len(model.requests) == 1:
            return first
        return Say("second half." if request.step else "First half, second half.")

    model.scripts = {"<plan>": [plan, plan]}
    host.run({"name": "plan"}, {"name": "next", "prompt": "Got [{{prev.output}}]"}).ended(0, "no-changes")
    assert model.requests[-1].prompt.startswith("Got [First half, second half.]")
