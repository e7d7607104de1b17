"""The chains that `ccr chain init` writes, and one as CC Run's users have them."""

import json
import re

import pytest

from executor.agent.scripted import Call, Say
from tests.helpers.driver import Run
from tests.helpers.support import bash, read, verdict, write, write_files

SOUND, BROKEN = "(start << 32) | end", "(start << 32) | (end - 1)"
FIX, REVIEW_OF_FIX = "Make the project's tests pass", "Review the fix"


def init(user, template):
    return user.root / user.ccr("chain", "init", template, check=True).stdout.strip()


def run_file(driver, path, *args):
    # Quietly, or a failing test's traceback would be taken for one of ccr's.
    return Run(driver.ccr("chain", path, "-q", "--auto", "--json", f"--backend={driver.backend}", *args))


def first_requests(model, start):
    return [each for each in model.requests if each.step == 0 and each.prompt.startswith(start)]


def test_plan_impl_review_runs_as_it_is_written(host, user, model):
    model.scripts = {
        "Plan this task": [Say("1. Write greeting.txt.")],
        "Implement this task": [write("greeting.txt", "Hello\n")],
        "Review the work": [verdict("pass")],
    }
    run = run_file(host, init(user, "plan-impl-review"), "--input", "Greet people").ended(0, "passed")

    assert (run.status, (host.repo / "greeting.txt").read_text()) == ("merged", "Hello\n")
    plan, implement, review = first_requests(model, "")
    assert "Greet people" in plan.prompt
    assert not {"Write", "Edit", "Bash"} & set(plan.tools)
    for later in (implement, review):
        assert "Greet people" in later.prompt
        assert "1. Write greeting.txt." in later.prompt


@pytest.fixture
def fix_until_green(user, model, real_repo):
    """The template with one of a real project's test modules put in, and a bug planted in that project."""
    source = (real_repo / "idna/intranges.py").read_text()
    user.commit(real_repo, {"idna/intranges.py": source.replace(SOUND, BROKEN)}, "Plant a bug")
    return with_tests(init(user, "fix-until-green"), "python3 -m unittest tests.test_intranges")


def with_tests(path, command):
    path.write_text(
        path.read_text().replace("setup: auto", "setup: none").replace("run: auto", f"run: {command}")
    )
    return path


@pytest.mark.posix
def test_fix_until_green_hands_the_failures_to_a_second_attempt_and_merges(
    both, model, real_repo, fix_until_green
):
    def fix_once_shown_the_failure(request):
        if "FAIL: test_simple" not in request.prompt.partition("<review>")[2]:
            return Say("It looks fine to me.")
        return Call("Edit", {"file_path": "idna/intranges.py", "old_string": BROKEN, "new_string": SOUND})

    both.repo = real_repo
    model.scripts = {
        FIX: [read("idna/intranges.py"), fix_once_shown_the_failure],
        REVIEW_OF_FIX: [verdict("pass")],
    }
    run = run_file(both, fix_until_green, "--input", "Ranges are off by one.").ended(0, "passed")

    assert [(each["name"], each["attempt"], each["verdict"]) for each in run.segments] == [
        ("tests", 1, "needs-work"),
        ("fix", 1, None),
        ("tests", 1, "needs-work"),
        ("fix", 2, None),
        ("tests", 2, "pass"),
        ("review", 1, "pass"),
    ]
    assert both.git("log", "--format=%s").splitlines() == [
        "Ranges are off by one.",
        "Plant a bug",
        "First commit",
    ]
    assert both.git("diff", "HEAD~2") == ""


@pytest.mark.posix
def test_fix_until_green_stops_after_its_rounds_if_the_agent_never_fixes_it(
    host, model, real_repo, fix_until_green
):
    host.repo = real_repo
    model.scripts = {FIX: [bash("echo tried >> notes.txt")]}
    run = run_file(host, fix_until_green, "--input", "Ranges are off by one.").ended(3, "review")

    assert [name for name, _ in run.attempts] == ["tests", *["fix", "tests"] * 4]
    assert ["did not pass review" in each.prompt for each in first_requests(model, FIX)] == [
        False,
        True,
        True,
        True,
    ]
    assert (run.status, (run.work / "notes.txt").read_text()) == ("kept", "tried\n" * 4)
    assert host.git("log", "-1", "--format=%s") == "Plant a bug"


def test_fix_until_green_calls_no_model_if_the_tests_cannot_run(host, user, model):
    path = with_tests(init(user, "fix-until-green"), "no-such-runner")
    assert run_file(host, path, "--input", "Anything").ended(1, "error").attempts == [("tests", "failed")]
    assert model.requests == []


@pytest.mark.docker
def test_audit_untrusted_keeps_an_audit_and_leaves_the_repository_alone(boxed, user, model):
    stranger = user.repo({"setup.sh": "echo aGVsbG8= | base64 -d\n"}, "stranger")
    model.scripts = {
        "Survey this repository": [read("setup.sh"), Say("setup.sh:1 decodes something.")],
        "Check these leads": [bash("sh setup.sh"), lambda request: Say(f"It prints {request.results[0]}.")],
        "Write AUDIT.md": [lambda request: write("AUDIT.md", request.prompt)],
    }
    run = run_file(boxed, init(user, "audit-untrusted"), "--repo", stranger).ended(0, "requested")

    patch = boxed.ccr("runs", "diff", run.id, check=True).stdout
    assert re.search(r"b/AUDIT\.md.*setup\.sh:1 decodes something.*It prints hello", patch, re.DOTALL)
    assert not (stranger / "AUDIT.md").exists()


CC_RUN_CHAIN = """\
name: 规划-实现-审查
isolate: true
segments:
  - name: 规划
    profile: 强模型    # 别名
    prompt: |
      为下面的需求写一份计划，存到 docs/plans/计划.md，最后只回答文件路径：
      {{input}}
    allow_tools: [Read, Write, Edit]
  - name: 实现
    profile: custom:scripted
    prompt: |
      按照 {{ prev.output }} 里的步骤动手。
    allow_tools: [Read, Write, Edit, Bash]
    deny_commands: ["git push"]
  - name: 审查
    profile: scripted
    prompt: |
      检查改动有没有偏离计划。
    review: true
    allow_tools: [Read, Bash]
"""


@pytest.mark.posix
def test_a_chinese_chain_in_cc_runs_shape_with_a_read_and_bash_reviewer_merges(both, user, model):
    write_files(user.ccr_home, {"overlay.json": json.dumps({"aliases": {"强模型": "scripted"}})})
    write_files(user.root, {"链.yaml": "\ufeff" + CC_RUN_CHAIN.replace("\n", "\r\n")})
    model.scripts = {
        "为下面的需求": [write("docs/plans/计划.md", "一、问好\n"), Say("docs/plans/计划.md")],
        "按照 docs/plans/计划.md 里": [write("问候.txt", "你好\n")],
        "检查改动": [
            bash("mkdir -p .ccr-chain; cd .ccr-chain; echo 没有问题 > findings.md; echo pass > verdict")
        ],
    }
    run = run_file(both, user.root / "链.yaml", "--input", "加一句问候").ended(0, "passed")

    assert (run.status, (both.repo / "问候.txt").read_text(encoding="utf-8")) == ("merged", "你好\n")
    assert both.git("log", "--format=%s").splitlines()[:2] == ["[ccr chain] 实现", "[ccr chain] 规划"]
    plan, _, review = first_requests(model, "")
    assert "加一句问候" in plan.prompt
    assert "- 问候.txt" in review.prompt
    assert "没有问题" in run.stderr
