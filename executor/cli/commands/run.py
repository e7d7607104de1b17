"""`ccr run TASK`."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from executor.cli import options
from executor.cli.tab_completion import complete_profile
from executor.errors import UsageError


@click.command()
@click.argument("task", required=False)
@options.auto_option
@options.keep_option
@options.pr_option
@options.dry_run_option
@options.max_cost_option
@click.option(
    "--network",
    type=click.Choice(["none", "setup", "public"]),
    default="none",
    help="What the agent and the tests may reach: nothing, the hosts that set-up did, or any public host.",
)
@options.untrusted_option
@options.repo_option
@click.option(
    "--profile", metavar="NAME", shell_complete=complete_profile, help="Default: the default profile."
)
@click.option(
    "--reviewer", metavar="NAME", shell_complete=complete_profile, help="Another profile for the review."
)
@click.option("--setup", metavar="COMMAND", help="Install with this, or `none`. Default: detected.")
@click.option("--test", metavar="COMMAND", help="Run the tests with this. Default: detected.")
@click.option("--image", metavar="IMAGE", help="Default: CCR_IMAGE, or the one that is detected.")
@click.option("--dockerfile", metavar="PATH", help="Build the image from this committed file.")
@click.option(
    "--devcontainer", metavar="PATH", help="Use the image that this devcontainer.json names or builds."
)
@click.option("-i", "--input", "text", metavar="TEXT", help="The task, in place of TASK.")
@options.input_file_option
@options.fresh_option
@options.backend_option
@options.max_wait_option
@options.audience_options
def run(
    audience: options.Audience,
    task: str | None,
    text: str | None,
    input_file: str | None,
    dry_run: bool,
    **flags: Any,
) -> None:
    """Carry out TASK in this repository: install, implement, test in a clean checkout, review, and merge.

    The image, the set-up and the test command are detected. --dry-run shows them.
    """
    from dataclasses import fields

    from executor.chain.task_chain import TaskOptions, task_chain
    from executor.cli.foreground import plan_and_run
    from executor.run.request import RunRequest

    task = _chosen_task(task, text, input_file)
    shape = {field.name: flags.pop(field.name) for field in fields(TaskOptions)}
    shape["profile"] = shape["profile"] or _profile_by_default()
    request = RunRequest(task_chain(TaskOptions(**shape)), Path.cwd(), task, **flags)
    sys.exit(plan_and_run(request, audience, dry_run=dry_run))


def _chosen_task(task: str | None, text: str | None, input_file: str | None) -> str:
    if task is not None and (text is not None or input_file is not None):
        raise UsageError("The task is given twice. Give TASK, --input or --input-file.")
    chosen = options.chosen_input(text, input_file) if task is None else task
    if not (chosen and chosen.strip()):
        raise UsageError('Say what to do, as in: ccr run "Fix the failing test"')
    if task and task.lower().endswith((".yaml", ".yml")) and os.path.isfile(task):
        raise UsageError(f"`ccr run` takes a task in words. Run a chain file with `ccr chain {task}`.")
    return chosen


def _profile_by_default() -> str:
    from profiles.catalog import NO_PROFILES, load_catalog
    from profiles.profile import CREDENTIALS, URL

    catalog = load_catalog()
    if catalog.default:
        return "."
    if len(catalog.entries) == 1:
        return catalog.entries[0].qualified
    if catalog.entries:
        raise UsageError(
            "You have several profiles and no default. Pass --profile NAME, or run `ccr default NAME`."
        )
    if not (variable := next((name for name in CREDENTIALS if os.environ.get(name)), None)):
        raise UsageError(NO_PROFILES)
    url = f" --url '${{{URL}}}'" if os.environ.get(URL) else ""
    raise UsageError(
        f"ccr takes a key only from a profile. To use the one in your shell: "
        f"echo '${{{variable}}}' | ccr profile add main --variable {variable}{url}"
    )
