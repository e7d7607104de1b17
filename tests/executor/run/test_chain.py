"""A chain from its file to its merge."""

import re

import pytest

from executor import __version__
from executor.agent.scripted import INPUT_TOKENS, OUTPUT_TOKENS, Fail, Say, ScriptedModel
from tests.helpers.support import CCR, KEY, read, verdict, write

EDIT = {"name": "edit"}
REVIEW = {"name": "review", "review": True, "allow_tools": ["Read"]}


def test_a_passed_review_merges_one_seal_a_segment_and_leaves_nothing_behind(both, model, user):
    model.scripts = {
        "<plan>": [Say("Write new.txt.")],
        "<edit>": [write("new.txt")],
        "<review>": [write(".ccr-chain/findings.md", "All is well."), verdict("pass")],
    }
    run = both.run(
        {"name": "plan", "prompt": "<plan> {{ input }}"},
        {"name": "edit", "prompt": "<edit> {{prev.output}}"},
        REVIEW,
        args=["--input", "任务 {{prev.output}}"],
    ).ended(0, "passed")

    assert (run.status, run.backend, run.commit) == ("merged", both.backend, both.git("rev-parse", "HEAD"))
    assert both.git("log", "--format=%s").splitlines() == ["[ccr chain] edit", "First commit"]
    assert both.git("ls-files").split() == ["README.md", "new.txt"]
    prompts = list(dict.fromkeys(request.prompt for request in model.requests))
    assert prompts[:2] == ["<plan> 任务 {{prev.output}}", "<edit> Write new.txt."]
    assert "new.txt" in prompts[2]
    assert run.segments[1]["tokens"] == {
        "input": 2 * INPUT_TOKENS,
        "output": 2 * OUTPUT_TOKENS,
        "cache_read": 0,
        "cache_write": 0,
    }
    assert run.segments[2]["verdict"] == "pass"
    assert "All is well." in run.stderr
    assert both.git("branch", "--format=%(refname:short)") == "main"
    assert both.git("status", "--porcelain") == ""
    assert not both.workspaces() + both.processes() + both.containers()
    assert not [*user.tmp.iterdir(), *(user.ccr_home / "tmp").iterdir()]


def test_keep_never_merges(host, model):
    model.scripts = {"<edit>": [write("new.txt")]}
    run = host.run(EDIT, args=["--keep"]).ended(0, "requested")
    assert run.status == "kept"
    assert host.git("show", f"{run.branch}:new.txt") == "written"
    assert not (host.repo / "new.txt").exists()
    assert f"ccr runs merge {run.id}" in run.stderr


def test_a_chain_that_changes_nothing_leaves_no_branch(host):
    run = host.run(EDIT).ended(0, "no-changes")
    assert (run.status, run.branch, run.workspace) == ("done", None, None)
    assert not host.workspaces()


@pytest.mark.parametrize(
    ("word", "exit_code", "reason"), [("pass", 0, "passed"), ("needs-work", 3, "review")]
)
def test_in_place_nothing_is_committed(both, model, word, exit_code, reason):
    model.scripts = {"<edit>": [write("new.txt")], "<review>": [verdict(word)]}
    run = both.run(EDIT, REVIEW, isolate=False).ended(exit_code, reason)
    assert both.git("status", "--porcelain") == "?? new.txt"
    assert "nothing to keep or roll back" in run.stderr
    assert "new.txt" in model.requests[-1].prompt


def test_keep_is_refused_in_place(host, model):
    assert "isolate: true" in host.run(EDIT, isolate=False, args=["--keep"]).ended(2, "invalid").message
    assert not model.requests


@pytest.mark.parametrize(
    ("variable", "header"),
    [
        ("ANTHROPIC_AUTH_TOKEN", "authorization"),
        ("ANTHROPIC_API_KEY", "x-api-key"),
        ("CLAUDE_CODE_OAUTH_TOKEN", "authorization"),
    ],
)
def test_each_kind_of_credential_reaches_the_provider(host, model, user, variable, header):
    user.profile("scripted", model.url, variable=variable, model="the-model")
    host.run(EDIT, env={"ANTHROPIC_API_KEY": "left-in-the-shell"}).ended(0, "no-changes")
    (request,) = model.requests
    assert [name for name, value in request.headers.items() if KEY in value] == [header]
    assert "left-in-the-shell" not in str(request.headers)
    assert request.body["model"] == "the-model"


def test_each_segment_talks_to_its_own_provider_unless_profile_replaces_them(host, model, user):
    with ScriptedModel(key="another-key") as other:
        user.profile("other", other.url, key=other.key)
        segments = (EDIT, {"name": "second", "profile": "other"})
        host.run(*segments).ended(0, "no-changes")
        assert [[each.prompt for each in one.requests] for one in (model, other)] == [
            ["<edit>"],
            ["<second>"],
        ]
        host.run(*segments, args=["--profile", "other"]).ended(0, "no-changes")
        assert (len(model.requests), len(other.requests)) == (1, 3)


def test_a_wrong_key_fails_at_once_in_the_providers_words_and_resumes_with_the_right_one(both, model, user):
    model.scripts = {"<edit>": [write("new.txt")]}
    user.profile("scripted", model.url, key="a-wrong-key")
    run = both.run(EDIT).ended(1, "error")
    assert "does not know this key" in run.message
    assert len(model.requests) <= 3
    assert not both.workspaces()

    user.profile("scripted", model.url)
    both.resume().ended(0, "passed")
    assert (both.repo / "new.txt").exists()


def test_a_wait_for_the_provider_is_shown(host, model):
    answers = iter([Fail(529, "Overloaded"), Say("There.")])
    model.scripts = {"<edit>": [lambda _: next(answers)]}
    assert re.search("Waiting.*overloaded", host.run(EDIT).ended(0, "no-changes").stderr)


def test_every_problem_is_named_with_its_line_before_any_model_call(host, model, user):
    run = host.run(
        EDIT,
        {"name": "second", "profile": "absent"},
        {"name": "publish", "run": "git push"},
        {"name": "wide", "allow_paths": [str(user.home)]},
    ).ended(2, "invalid")
    problems = run.message.splitlines()
    assert all("test.chain.yaml:" in line for line in problems)
    assert [word in line for word, line in zip(("absent", "git push", "home"), problems, strict=True)] == [
        True
    ] * 3
    assert not model.requests
    assert not (user.ccr_home / "runs").exists()


@pytest.mark.posix
def test_with_no_engine_ccr_refuses_and_leaves_no_trace(host, model, user):
    host.backend = "auto"
    run = host.run(EDIT, env={"DOCKER_HOST": f"unix://{user.root}/absent.sock"}).ended(2, "invalid")
    assert "--backend worktree" in run.message
    assert not model.requests + host.workspaces() + list(user.ccr_home.glob("runs/*"))
    assert host.git("branch", "--format=%(refname:short)") == "main"


@pytest.mark.parametrize("args", [["-q", "-v"], ["--no-such-flag"], ["--input", "unused"], ["--backend=vm"]])
def test_json_is_printed_for_bad_usage_too(host, args):
    assert host.run(EDIT, args=args).ended(2, "invalid").status == "failed"


def test_input_comes_from_a_file_or_stdin(host, model, user):
    chain = user.chain({"name": "edit", "prompt": "{{input}}"})
    long = "一行\r\n" * 120_000
    (user.root / "input.txt").write_bytes(long.encode("utf-8-sig"))
    options = ["--auto", "--backend=worktree", "--input-file"]
    host.ccr("chain", chain, *options, user.root / "input.txt", check=True)
    host.ccr("chain", chain, *options, "-", input="from stdin", check=True)
    assert [request.prompt.strip() for request in model.requests] == [
        long.replace("\r", "").strip(),
        "from stdin",
    ]


def test_a_dry_run_prints_the_plan_and_does_nothing(host, model, user):
    out = user.root / "out"
    segment = {
        **EDIT,
        "deny_commands": ["npm publish"],
        "allow_paths": [str(out)],
        "allow_hosts": ["example.com"],
    }
    done = host.ccr("chain", user.chain(segment), "--dry-run", "--backend=worktree", check=True)
    for expected in (
        "worktree",
        "Not enforced",
        "custom:scripted",
        "Glob",
        "npm publish",
        str(out),
        "example.com",
    ):
        assert expected in done.stdout
    assert KEY not in done.stdout + done.stderr
    assert not (model.requests or out.exists() or (user.ccr_home / "runs").exists())


@pytest.mark.posix
def test_warnings_fit_the_run(host):
    chain = "segments:\n- profile: scripted\n  prompt: |\n    Look.\n    review: true\n"
    for path in (host.repo / "my.yaml", host.user.root / "my.yaml"):
        path.write_text(chain)
    untrusted = host.ccr("chain", "../my.yaml", "--dry-run", "--untrusted", check=True).stderr
    assert "review" in untrusted and "`isolate` is left out" not in untrusted
    (host.repo / "my.yaml").write_text(f"isolate: true\n{chain}")
    (host.repo / "draft.txt").touch()
    assert "uncommitted changes: draft.txt." in host.ccr("chain", "my.yaml", "--dry-run", check=True).stderr


def test_quiet_still_names_every_grant_and_verbose_shows_what_the_agent_says(host, model, user):
    model.scripts = {"<edit>": [read("README.md"), Say("Thinking aloud.")], "<last>": [Say("")]}
    segments = (
        {**EDIT, "allow_paths": [str(user.root / "out")], "allow_hosts": ["example.com"]},
        {"name": "last"},
    )
    quiet, verbose = (host.run(*segments, args=[flag]).stderr for flag in ("-q", "-v"))
    assert str(user.root / "out") in quiet and "example.com" in quiet
    assert "README.md" not in quiet and "Thinking aloud." not in quiet
    assert "README.md" in verbose and "Thinking aloud." in verbose


def test_results_go_to_stdout_and_progress_to_stderr(host, model, user):
    model.scripts = {"<edit>": [write("new.txt"), Say("The answer.")]}
    done = host.ccr("chain", "--auto", user.chain(EDIT), env={"CCR_BACKEND": "worktree"}, check=True)
    assert "The answer." in done.stdout and "Merged." in done.stdout
    assert "[1/1] edit" in done.stderr and "[1/1]" not in done.stdout


@pytest.mark.posix
def test_a_run_needs_none_of_the_three_streams(host, user):
    command = [CCR, "chain", user.chain({"name": "edit", "run": "echo x > new.txt"}), "--backend=worktree"]
    user.run("sh", "-c", '"$@" --auto <&- >&- 2>&-', "sh", *command, cwd=host.repo, check=True)
    assert (host.repo / "new.txt").exists()


def test_the_version_is_printed(user):
    assert __version__ in user.ccr("--version", check=True).stdout


@pytest.mark.posix
@pytest.mark.parametrize("has_engine", [False, pytest.param(True, marks=pytest.mark.docker)])
def test_the_demo_fixes_its_project_and_shows_two_blocks(user, has_engine):
    env = {} if has_engine else {"DOCKER_HOST": f"unix://{user.root}/absent.sock"}
    done = user.ccr("demo", env=env, check=True)
    assert "model is scripted" in done.stderr
    assert ("uses the worktree backend" in done.stderr) != has_engine
    assert "BLOCKED Bash git push" in done.stderr and "BLOCKED Read" in done.stderr
    assert "test fails" in done.stderr and "test passes" in done.stdout and "Merged." in done.stdout
    assert (
        "tests: needs-work" in done.stderr and "ignored files of the agent's: local/rules.py" in done.stderr
    )
    assert not [*user.tmp.iterdir(), *user.home.glob(".ccr")]
