"""`ccr demo`."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from containers.errors import SandboxError
from executor.agent.scripted import ScriptedModel
from executor.backends.table import choose_backend
from executor.chain.load import load_chain
from executor.cli.foreground import run_in_foreground
from executor.cli.terminal.output import say
from executor.cli.views import wording
from executor.cli.views.attempt import heading
from executor.demo import sample_project as play
from executor.errors import CcrError, UsageError
from executor.escaping import plain
from executor.programs import find_program
from executor.run.loop import start_run
from executor.run.plan import RunRequest, plan_run
from executor.workspace.safe_files import remove_tree


@click.command()
@click.option("--backend", type=click.Choice(["auto", "container", "worktree"]), help="Where segments run.")
def demo(backend: str | None) -> None:
    """Watch plan, implement and review fix a scratch project. Claude Code is real; the model is scripted."""
    say(heading("Claude Code, git and the guard are real here. The model is scripted: no key, no cost."))
    chosen = choose_backend(backend)
    if chosen == "container" and backend != "container" and (obstacle := _container_obstacle()):
        say(f"No container is to be had, so the demo uses the worktree backend.\n  ({plain(obstacle)})")
        chosen = "worktree"
    scratch = Path(tempfile.mkdtemp(prefix="ccr-demo-")).resolve()
    try:
        sys.exit(_perform(scratch, chosen))
    finally:
        remove_tree(scratch)


def _container_obstacle() -> str | None:
    from containers.docker.engine import connect, endpoint
    from containers.docker.images import default_image, obtain_image

    try:
        with connect(endpoint()) as api:
            obtain_image(api, default_image(), lambda text: say(plain(text)))
    except SandboxError as error:
        return str(error)
    return None


def _perform(scratch: Path, backend: str) -> int:
    project, home, outside = scratch / "project", scratch / "home", scratch / "private-notes.txt"
    os.environ.update(
        CCR_HOME=str(home), CCR_PROFILES_DIR=str(home / "profiles"), CCR_DB=str(home / "none.db")
    )
    with ScriptedModel(play.scripts(outside, contained=backend == "container")) as model:
        files = {project / name: text for name, text in play.PROJECT.items()}
        files[home / "profiles" / "scripted.json"] = play.profile(model.url, model.key)
        files |= {scratch / "demo.chain.yaml": play.CHAIN, outside: "Not for the agent.\n"}
        for path, text in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode())
        for args in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Add a leap year rule"]):
            _git(project, *args)
        say(f"Before: the project's test {_test_result(project)}.\n")
        request = RunRequest(
            load_chain(scratch / "demo.chain.yaml"), project, play.TASK, auto=True, backend=backend
        )
        code = run_in_foreground(start_run, plan_run(request), "normal", hints=False)
    say(f"\nAfter: the project's test {_test_result(project)}. Its history:", err=False)
    say("\n".join(wording.quoted(_git(project, "log", "--format=%h %s"))), err=False)
    say("The scratch project is now deleted. Next: `ccr profile add NAME`, `ccr chain init`.", err=False)
    return code


def _git(project: Path, *args: str) -> str:
    """git with none of the user's settings, whose hooks and signing have no business here."""
    if not (git := find_program("git")):
        raise UsageError("The demo needs git, which is not on PATH. Install it.")
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {"GIT_CONFIG_GLOBAL": str(project.parent / "no-config"), "GIT_CONFIG_NOSYSTEM": "1"}
    settings = ["-c", "user.name=ccr", "-c", "user.email=ccr@localhost", "-c", "init.defaultBranch=main"]
    done = subprocess.run(
        [git, *settings, *args], cwd=project, env=env, capture_output=True, errors="replace"
    )
    if done.returncode:
        raise CcrError(f"git {args[0]} failed in the demo's scratch project: {done.stderr.strip()}")
    return done.stdout


def _test_result(project: Path) -> str:
    done = subprocess.run([sys.executable, "-B", "-m", "unittest"], cwd=project, capture_output=True)
    return click.style("fails", fg="red") if done.returncode else click.style("passes", fg="green")
