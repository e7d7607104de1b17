"""The root of the command tree. A first word that is no command is a profile to launch."""

import importlib
from typing import TYPE_CHECKING

import click

from executor import __version__
from executor.cli.command_names import COMMANDS, is_command

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem


def _load(module: str, name: str) -> click.Command:
    command: click.Command = getattr(importlib.import_module(f"executor.cli.commands.{module}"), name)
    return command


class _Root(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name == "__complete_names":
            return _load("completion", "complete_names")
        return _load(COMMANDS[cmd_name][0], cmd_name) if cmd_name in COMMANDS else None

    def resolve_command(self, ctx: click.Context, args: list[str]) -> tuple[str, click.Command, list[str]]:
        if command := self.get_command(ctx, args[0]):
            return args[0], command, args[1:]
        return args[0], _load("launch", "launcher"), args

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list["CompletionItem"]:
        from click.shell_completion import CompletionItem

        from executor.cli.tab_completion import complete_profile

        commands = [name for name in COMMANDS if name.startswith(incomplete)]
        names = [name for name in complete_profile(ctx, None, incomplete) if not is_command(name)]
        return [
            *(CompletionItem(name, help=COMMANDS[name][1]) for name in commands),
            *(CompletionItem(name) for name in names),
            *click.Command.shell_complete(self, ctx, incomplete),
        ]


@click.group(
    cls=_Root,
    invoke_without_command=True,
    subcommand_metavar="[COMMAND [ARGS]... | PROFILE [CLAUDE ARGS]...]",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, "-v", "--version", message="ccr %(version)s")
@click.pass_context
def root(ctx: click.Context) -> None:
    """Leave Claude Code alone with a task, in a sandbox, and get back work whose tests passed.

    \b
      ccr run TASK              implement it, test it, review it and merge it
      ccr profile add NAME      save a provider's URL, model and key, once
      ccr runs                  see your runs, and follow one up
      ccr chain FILE -i TASK    run steps of your own; `ccr chain init` writes some
      ccr NAME [ARGS]...        start claude with a profile, outside any sandbox
      ccr - | ccr . | ccr       with the last used, the default, or your pick
    """
    if ctx.invoked_subcommand is None:
        from executor.cli.commands.launch import pick_and_launch

        pick_and_launch()
