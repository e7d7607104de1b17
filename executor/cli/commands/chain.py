"""`ccr chain FILE`."""

import glob
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.shell_completion import CompletionItem

from executor.cli import options
from executor.cli.commands.chain_init import init
from executor.cli.commands.chain_schema import schema

if TYPE_CHECKING:
    from executor.run.plan import Plan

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
@click.option("--dry-run", is_flag=True, help="Check the chain and print the plan. Run nothing.")
@options.backend_option
@options.profile_option
@click.option("--untrusted", is_flag=True, help="Work on a clean clone, in a container, and never merge.")
@click.option("--repo", metavar="URL|PATH", help="Work on this repository. Implies --untrusted.")
@options.json_option
@options.quiet_option
@options.verbose_option
def chain(
    file: Path,
    text: str | None,
    input_file: str | None,
    dry_run: bool,
    as_json: bool,
    quiet: bool,
    verbose: bool,
    **flags: Any,
) -> None:
    """Run the chain in FILE.

    \b
      ccr chain init [TEMPLATE]   writes a chain file
      ccr chain schema            prints the file's JSON Schema
    """
    from executor.chain.load import load_chain
    from executor.cli.foreground import run_in_foreground
    from executor.cli.terminal.profile_picker import choose_profile
    from executor.run.loop import start_run
    from executor.run.plan import RunRequest, plan_run

    verbosity = options.verbosity(quiet, verbose)
    request = RunRequest(load_chain(file), Path.cwd(), options.chosen_input(text, input_file), **flags)
    plan = plan_run(request, choose_profile)
    if dry_run:
        _print_plan(plan, as_json)
    else:
        sys.exit(run_in_foreground(start_run, plan, verbosity, as_json=as_json))


def _print_plan(plan: "Plan", as_json: bool) -> None:
    from executor.cli.terminal.output import print_json, say, warning
    from executor.cli.views.plan import plan_lines
    from executor.run.record.summary import dry_run

    for line in plan_lines(plan, dry_run=True):
        say(line, err=as_json)
    for text in plan.warnings:
        say(warning(text))
    if as_json:
        print_json(dry_run(plan.state.backend))
