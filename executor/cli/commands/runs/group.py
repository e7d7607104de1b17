"""`ccr runs` and its subcommands."""

import click

from executor.cli import options
from executor.cli.commands.runs.cache import cache
from executor.cli.commands.runs.clean import clean
from executor.cli.commands.runs.continue_run import continue_run
from executor.cli.commands.runs.diff import diff
from executor.cli.commands.runs.discard import discard
from executor.cli.commands.runs.list_runs import list_runs
from executor.cli.commands.runs.logs import logs
from executor.cli.commands.runs.merge import merge
from executor.cli.commands.runs.pr import pr
from executor.cli.commands.runs.report import report
from executor.cli.commands.runs.resume import resume
from executor.cli.commands.runs.shell import shell
from executor.cli.commands.runs.show import show
from executor.cli.commands.runs.stop import stop
from executor.cli.commands.runs.wait import wait


@click.group(invoke_without_command=True)
@options.json_option
@click.pass_context
def runs(ctx: click.Context, as_json: bool) -> None:
    """List the runs, or act on one.

    An ID is a run's id, a unique prefix, or `last`: the newest run started in this repository.
    """
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_runs, as_json=as_json)
    elif as_json:
        raise click.UsageError(f"Put --json after `{ctx.invoked_subcommand}`.")


for _subcommand in (
    list_runs,
    show,
    logs,
    wait,
    stop,
    diff,
    report,
    resume,
    continue_run,
    shell,
    merge,
    pr,
    discard,
    clean,
    cache,
):
    runs.add_command(_subcommand)
