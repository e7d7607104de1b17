"""`ccr completion`, which prints or installs a shell's completion script."""

import os

import click

from executor.cli.tab_completion import (
    COMPLETION_VARIABLE,
    profile_names,
)
from executor.cli.terminal import startup_files
from executor.errors import UsageError
from executor.escaping import one_line
from profiles.catalog import load_catalog

_SHELLS = {"bash": "bash", "zsh": "zsh", "fish": "fish", "powershell": "powershell", "pwsh": "powershell"}


@click.command(hidden=True)
def complete_names() -> None:
    """The profiles' names and the aliases, one a line, for the scripts that CC Run installed."""
    for name in profile_names(load_catalog()):
        click.echo(one_line(name))


@click.group()
def completion() -> None:
    """Print a shell's completion script, or have the shell load it when it starts."""


def _script_command(name: str, shell: str) -> click.Command:
    @click.command(name, help=f"Print the completion script for {shell}.", hidden=name != shell)
    @click.pass_context
    def script(ctx: click.Context) -> None:
        from click.shell_completion import shell_complete

        ctx.exit(shell_complete(ctx.find_root().command, {}, "ccr", COMPLETION_VARIABLE, f"{shell}_source"))

    return script


for _name, _shell in _SHELLS.items():
    completion.add_command(_script_command(_name, _shell))


@completion.command()
@click.argument("shell", required=False, type=click.Choice(list(_SHELLS)))
@click.option("--uninstall", is_flag=True, help="Take it out again.")
def install(shell: str | None, uninstall: bool) -> None:
    """Add completion to the shell's start-up file. The shell is $SHELL unless you name one."""
    shell = _SHELLS[shell or _current_shell()]
    path = startup_files.path_for(shell)
    if uninstall:
        news = "Removed completion from" if startup_files.remove(path) else "There is no completion in"
        click.echo(one_line(f"{news} {path}."))
    elif startup_files.add(path, shell):
        click.echo(one_line(f"Added completion to {path}. It works in the next shell that you open."))
    else:
        click.echo(one_line(f"Completion is already in {path}."))


def _current_shell() -> str:
    name = os.path.basename(os.environ.get("SHELL", "")).removesuffix(".exe")
    if name in _SHELLS:
        return name
    if os.environ.get("PSModulePath"):  # noqa: SIM112 - PowerShell spells it so
        return "powershell"
    raise UsageError("Your shell is not known. Name it: `ccr completion install bash|zsh|fish|powershell`.")
