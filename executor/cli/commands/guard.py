"""`ccr guard explain`: the guard's decision on a command, which is never run."""

import os
import sys

import click

from executor.errors import UsageError
from executor.escaping import one_line
from guard.hook import policy_from_environment, read_policy
from guard.judge import judge_command
from guard.policy import Policy, Refusal


@click.group()
def guard() -> None:
    """Ask the guard what it would decide."""


@guard.command()
@click.argument("command")
@click.option(
    "--shell",
    type=click.Choice(["bash", "powershell"], case_sensitive=False),
    default="bash",
    show_default=True,
    help="The shell that would run it.",
)
@click.option("--deny", multiple=True, metavar="TEXT", help="Add an entry of deny_commands.")
@click.option("--allow-path", multiple=True, metavar="PATH", help="Add an entry of allow_paths.")
@click.option("--policy", "policy_file", metavar="FILE", help="Use this policy file, as the hook would.")
def explain(
    command: str, shell: str, deny: tuple[str, ...], allow_path: tuple[str, ...], policy_file: str | None
) -> None:
    """Show the decision on COMMAND, without running it. The workdir is the current folder.

    Exits 0 if the command is allowed, and 1 if it is blocked.
    """
    policy = _policy(policy_file)
    policy = policy._replace(
        deny_commands=policy.deny_commands + deny,
        allow_paths=policy.allow_paths + tuple(os.path.abspath(os.path.expanduser(p)) for p in allow_path),
    )
    tool = "Bash" if shell == "bash" else "PowerShell"
    decision = judge_command(policy, tool, command)
    if not decision.allowed:
        click.echo(one_line(decision.reason))
        sys.exit(1)
    click.echo("Allowed: it passes the command, cd and path gates.")


def _policy(file: str | None) -> Policy:
    try:
        if file:
            return read_policy(file)
        return policy_from_environment(os.environ.get("CCR_CHAIN_WORKDIR") or os.getcwd())
    except Refusal as refusal:
        raise UsageError(str(refusal)) from None
