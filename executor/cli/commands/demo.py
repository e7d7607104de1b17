"""`ccr demo`."""

import sys
import tempfile
from pathlib import Path

import click

from executor.agent.scripted import ScriptedModel
from executor.backends.protocol import BackendName
from executor.backends.table import BACKENDS, HOST, choose_backend
from executor.chain.load import load_chain
from executor.cli import options
from executor.cli.foreground import run_in_foreground
from executor.cli.options import Audience
from executor.cli.terminal.output import say
from executor.cli.views import wording
from executor.cli.views.attempt import heading
from executor.demo import sample_project
from executor.demo.scratch import DemoFolder, why_no_container
from executor.escaping import plain
from executor.run.loop import start_run
from executor.run.plan import plan_run
from executor.run.request import RunRequest
from executor.workspace.safe_files import remove_tree


@click.command()
@options.backend_option
def demo(backend: str | None) -> None:
    """Watch a chain catch a false pass, and fix a scratch project. The model is scripted."""
    say(heading("Claude Code, git and the guard are real here. The model is scripted: no key, no cost."))
    chosen = choose_backend(backend)
    may_fall_back = BACKENDS[chosen].traits.contained and backend != chosen
    if may_fall_back and (reason := why_no_container(lambda text: say(plain(text)))):
        say(f"No container is to be had, so the demo uses the worktree backend.\n  ({plain(reason)})")
        chosen = HOST
    scratch = Path(tempfile.mkdtemp(prefix="ccr-demo-")).resolve()
    try:
        sys.exit(_run_demo(DemoFolder(scratch), chosen))
    finally:
        remove_tree(scratch)


def _run_demo(folder: DemoFolder, backend: BackendName) -> int:
    contained = BACKENDS[backend].traits.contained
    scripts = sample_project.scripts(folder.private_file, contained=contained)
    with ScriptedModel(scripts) as model:
        folder.create(model, contained=contained)
        say(f"Before: the project's test {_test_result(folder)}.\n")
        request = RunRequest(
            load_chain(folder.chain_file), folder.project, sample_project.TASK, auto=True, backend=backend
        )
        code = run_in_foreground(start_run, plan_run(request), Audience(hints=False))
    say(f"\nAfter: the project's test {_test_result(folder)}. Its history:", err=False)
    say("\n".join(wording.quoted(folder.history())), err=False)
    say("The scratch project is now deleted. Next: `ccr profile add NAME`, `ccr run TASK`.", err=False)
    return code


def _test_result(folder: DemoFolder) -> str:
    return click.style("passes", fg="green") if folder.test_passes() else click.style("fails", fg="red")
