"""`ccr run TASK`, on repositories that were never prepared for it."""

import json

import pytest

from executor.agent.scripted import ScriptedModel
from tests.helpers.driver import Run
from tests.helpers.real_projects import (
    TOOLS_IMAGE,
    commit_archive,
    faults_with,
    fetch_archive,
    reach_package_indexes,
)
from tests.helpers.support import CCR, KEY, use_image, verdict, write

pytestmark = pytest.mark.posix

NODE = {"package.json": '{"scripts": {"test": "node --test"}}', "package-lock.json": "{}", ".nvmrc": "20\n"}
COMMANDS = ["--setup", "echo installed > installed.txt", "--test", "grep -q fixed README.md"]


def plan(user, repo, *args, **env):
    return user.ccr("run", "Do it", "--dry-run", *args, cwd=repo, env={"CCR_IMAGE": "", **env})


def test_it_installs_tests_implements_tests_and_reviews_with_one_pause_in_a_container(both, model, user):
    user.commit(both.repo, {"run.chain.yaml": "segments: [{run: touch planted}]"})
    model.scripts = {"<task>": [write("fix.txt", "fixed")]}
    with ScriptedModel({"Review the": [verdict("pass")]}, KEY) as reviewer:
        user.profile("other", reviewer.url)
        args = [
            *COMMANDS[:3],
            "test -f installed.txt && grep -q fixed fix.txt",
            "--profile=scripted",
            "--reviewer=other",
        ]
        run = Run(both.ccr("run", "<task>", *args, "--json", f"--backend={both.backend}", input="y\n" * 9))

    assert [each["kind"] for each in run.ended(0, "passed").segments] == [
        "setup",
        "baseline",
        *["segment"] * 3,
    ]
    assert run.stderr.count("[q] stop") == (1 if both.backend == "container" else 5)
    assert both.git("diff", "--name-only", "HEAD~") == "fix.txt"
    assert "On the starting commit it fails" in model.requests[0].prompt
    assert "It was red at the start" in reviewer.requests[0].prompt


def test_a_dry_run_shows_what_was_detected_and_from_which_file(user, model):
    repo = user.repo(NODE)
    shown = plan(user, repo).stdout
    assert (
        "node:20" in shown
        and "the image, from .nvmrc" in shown
        and "npm install" in shown
        and "npm test" in shown
    )
    assert json.loads(plan(user, repo, "--json").stdout)["detected"]["test"]["source"] == "package.json"
    assert not (user.ccr_home / "runs").exists()


def test_a_flag_and_then_the_variable_win_over_the_detected_image(user, model):
    repo = user.repo({**NODE, ".devcontainer.json": '{"image": "own-image"} // A comment.'})
    assert "(own-image, " in plan(user, repo).stdout
    assert "own-image" not in plan(user, repo, CCR_IMAGE="by-variable").stdout
    assert "(by-flag, " in plan(user, repo, "--image=by-flag", CCR_IMAGE="by-variable").stdout


@pytest.mark.parametrize(
    ("args", "said"),
    [
        ([], "Say what to do"),
        (["Do it"], "--test COMMAND"),
        (["Do it", "-i", "that"], "given twice"),
        (["Do it", "--test", " "], "--test must not be blank"),
        (["Do it", "--test=true", "--image=a", "--dockerfile=b"], "Keep one"),
        (["Do it", "--test=git push"], "redline"),
        (["a.yaml"], "ccr chain a.yaml"),
    ],
)
def test_what_it_cannot_use_is_refused_with_the_next_step(host, model, args, said):
    (host.repo / "a.yaml").touch()
    assert said in Run(host.ccr("run", *args, "--json")).ended(2, "invalid").message
    assert not model.requests


def test_with_no_profile_one_line_says_how_to_use_the_key_in_the_shell(user, repo):
    key = {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": "http://127.0.0.1:9"}
    (line,) = plan(user, repo, *COMMANDS, **key).stderr.splitlines()
    assert KEY not in line
    path = f"{CCR.rpartition('/')[0]}:{user.env['PATH']}"
    user.run("bash", "-c", line.partition("shell: ")[2], env={**key, "PATH": path}, check=True)
    assert "custom:main at 127.0.0.1" in plan(user, repo, *COMMANDS, **key).stdout


@pytest.mark.docker
@pytest.mark.needs("npm")
def test_a_real_project_needs_no_configuration_and_installs_once(user, model, engine, pytestconfig):
    """The walk-through's test has a Python project."""
    project = {"ecosystem": "node", "name": "url-join", "version": "4.0.1", "module": "lib/url-join.js"}
    use_image(user, engine, TOOLS_IMAGE)
    reach_package_indexes(user)
    repo = commit_archive(
        user, fetch_archive(project, pytestconfig.cache.mkdir(f"project-{project['name']}"))
    )
    faults, first, second = faults_with(user, model, repo, project["module"])
    assert faults == []
    assert first.hosts and not second.hosts
    assert [trial.run.segments[0]["cached"] for trial in (first, second)] == [False, True]
