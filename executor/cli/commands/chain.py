"""`ccr chain FILE`."""

import glob
import sys
from pathlib import Path
from typing import Any

import click
from click.shell_completion import CompletionItem

from executor.cli import options
from executor.cli.commands.chain_init import init
from executor.cli.commands.chain_schema import schema

_SUBCOMMANDS: dict[str, click.Command] = {"init": init, "schema": schema}


class _Chain(click.Command):
    """Its first word is a file, unless it is one of the subcommands."""

    def make_context(
        self, info_name: str | None, args: list[str], parent: click.Context | None = None, **extra: Any
    ) -> click.Context:
        if args and args[0] in _SUBCOMMANDS:
            return _SUBCOMMANDS[args[0]].make_context(f"{info_name} {args[0]}", args[1:], parent, **extra)
        return super().make_context(info_name, args, parent, **extra)


def _complete_file(_ctx: click.Context, _param: click.Parameter, typed: str) -> list[CompletionItem]:
    words = [name for name in _SUBCOMMANDS if name.startswith(typed)] + glob.glob(
        f"{glob.escape(typed)}*.y*ml"
    )
    return [CompletionItem(word) for word in words if word.isprintable()] or [
        CompletionItem(typed, type="file")
    ]


@click.command(cls=_Chain)
@click.argument("file", type=Path, shell_complete=_complete_file)
@options.input_option
@options.input_file_option
@options.auto_option
@options.keep_option
@options.pr_option
@options.dry_run_option
@options.untrusted_option
@options.repo_option
@options.profile_option
@options.fresh_option
@options.backend_option
@options.max_wait_option
@options.audience_options
def chain(
    audience: options.Audience,
    file: Path,
    text: str | None,
    input_file: str | None,
    dry_run: bool,
    **flags: Any,
) -> None:
    """Run the chain in FILE.

    \b
      ccr chain init [TEMPLATE]   writes a chain file
      ccr chain schema            prints the file's JSON Schema
    """
    from executor.chain.load import load_chain
    from executor.cli.foreground import plan_and_run
    from executor.run.request import RunRequest

    request = RunRequest(load_chain(file), Path.cwd(), options.chosen_input(text, input_file), **flags)
    sys.exit(plan_and_run(request, audience, dry_run=dry_run))
