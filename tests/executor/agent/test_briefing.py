"""What an agent is told of its sandbox, and how it stops the run with a question."""

import json

import pytest

from executor.agent.scripted import Say
from tests.helpers.steps import check
from tests.helpers.support import bash, write

pytestmark = pytest.mark.posix


def briefing(request):
    return request.body["system"][-1]["text"].partition("automated run of ccr.")[2]


@pytest.mark.docker
def test_the_briefing_has_the_segments_real_settings_and_a_denial_comes_with_its_call(boxed, model, user):
    model.scripts = {
        "<edit>": [
            bash("curl -sf http://denied.test/"),
            bash("curl -s http://other.test/ >/dev/null"),
            bash("true"),
        ]
    }
    grants = {"allow_hosts": ["granted.test"], "allow_paths": [{"path": "../spec", "read_only": True}]}
    agent = {
        "name": "edit",
        "allow_tools": ["Bash"],
        "deny_commands": ["npm publish"],
        "timeout": "20m",
        **grants,
    }
    boxed.run(agent, {"name": "look", "allow_tools": ["Read"]}, check("true"), setup="none").ended(
        0, "no-changes"
    )

    told, reader = briefing(model.requests[0]), briefing(model.requests[-1])
    facts = (
        "granted.test",
        f"read {user.root}/spec",
        "npm publish",
        "20m",
        "`true` must pass, in a clean",
        "question.md",
    )
    assert all(fact in told for fact in facts) and len(told.splitlines()) <= 13
    assert "question.md" not in reader and "rm -rf" not in reader
    denials = [
        json.dumps(each.body["messages"]).count("sandbox denied the connection")
        for each in model.requests[:4]
    ]
    assert denials == [0, 1, 2, 2]


def test_a_question_stops_the_run_with_its_work_kept_and_resume_goes_on(both, model):
    ask = write(".ccr-chain/question.md", "Which \x1b[31mdatabase?")
    model.scripts = {"<edit>": [write("src/half.txt"), ask, Say("I asked.")]}
    run = both.run({"name": "edit", "allow_tools": ["Write(src/**)"]}, check("true")).ended(5, "question")
    assert r"| Which \x1b[31mdatabase?" in run.stderr
    assert (run.status, (run.work / "src/half.txt").exists(), len(run.segments)) == ("kept", True, 1)

    model.scripts = {}
    both.resume().ended(0, "passed")
    assert both.git("ls-files").split() == ["README.md", "src/half.txt"]


def test_a_segment_with_no_tool_that_writes_gains_none_for_a_question(host, model):
    model.scripts = {"<": [write(".ccr-chain/question.md")]}
    run = host.run(
        {"name": "look", "allow_tools": ["Read"]}, {"name": "review", "review": True, "allow_tools": ["Read"]}
    )
    assert run.reason == "review" and "Write" not in model.requests[0].tools
