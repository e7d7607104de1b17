"""`ccr batch`."""

import os
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from executor.cli import options
from executor.cli.terminal.signals import on_signals
from executor.errors import UsageError

if TYPE_CHECKING:
    from executor.batch.record import Batch
    from executor.run.request import RunRequest

MAX_JOBS = 1000


@click.command()
@click.argument("file", type=click.Path(path_type=Path), required=False)
@click.option("--repos", metavar="LIST", help="A file with one URL or path a line, or - for stdin.")
@options.input_option
@options.input_file_option
@options.profile_option
@click.option(
    "-j",
    "--jobs",
    metavar="N",
    type=click.IntRange(1, MAX_JOBS),
    help="How many at once. Default: 4, or as many as the workers have threads.",
)
@click.option(
    "--max-cost-usd",
    metavar="USD",
    type=float,
    callback=options.positive_amount,
    help="Cap the whole batch's cost.",
)
@options.max_wait_option
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@click.option("--resume", metavar="ID", help="Run what a batch has not finished, lost jobs included.")
@click.option("--retry-failed", is_flag=True, help="With --resume, go on with failed runs too.")
@options.json_option
def batch(
    file: Path | None,
    repos: str | None,
    text: str | None,
    input_file: str | None,
    resume: str | None,
    retry_failed: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Run the chain in FILE on every repository in LIST.

    Each is cloned and run unattended in a container, as by `ccr chain --repo --auto`. Nothing is merged:
    each repository that changed leaves a patch.
    """
    from executor.batch.arguments import BatchArguments, new_batch, resumed_batch
    from executor.batch.repo_list import read_repos
    from executor.chain.load import load_chain
    from executor.cli.terminal.output import say, warning

    if retry_failed and resume is None:
        raise UsageError("--retry-failed goes with --resume ID.")
    if repos == input_file == "-":
        raise UsageError("--repos and --input-file cannot both read stdin. Put one in a file.")
    loaded = None if file is None else load_chain(file)
    listed, warnings = (None, []) if repos is None else read_repos(repos, Path.cwd())
    for each in warnings:
        say(warning(each))
    arguments = BatchArguments(loaded, listed, options.chosen_input(text, input_file), **flags)
    chosen = new_batch(arguments, Path.cwd()) if resume is None else resumed_batch(arguments, resume)
    _watch(*chosen, retry_failed=retry_failed, as_json=as_json)


def _watch(batch: "Batch", request: "RunRequest", *, retry_failed: bool, as_json: bool) -> None:
    from executor.batch.choose_runner import open_job_runner
    from executor.batch.job import check_sandbox
    from executor.batch.loop import BatchLoop
    from executor.cli.terminal.output import say
    from executor.cli.views.batch_progress import make_progress
    from executor.cli.views.batch_results import describe_plan, opening_lines, print_results
    from executor.run.stop import Stop

    if not batch.due(retry_failed):
        say("Nothing is left to run.")
        sys.exit(print_results(batch, None, as_json=as_json))
    stop = Stop()
    with on_signals(stop.request), ExitStack() as stack:
        with stop.interruptible():
            runner = stack.enter_context(open_job_runner(batch.state.scheduler, batch.state.id))
            for plan in dict.fromkeys(runner.call_everywhere(describe_plan, request)):
                say(plan)
            say("Checking the sandbox, and pulling its image if it is missing.")
            runner.call_everywhere(check_sandbox, request)
        stack.enter_context(batch.held())
        loop = BatchLoop(batch, request, runner, retry_failed=retry_failed)
        say("\n".join(opening_lines(batch, len(loop.waiting), loop.slots)))
        with stop.reacting(loop.interrupt), make_progress(batch, loop) as progress:
            halt = loop.run(progress.show)
        code = print_results(batch, halt, as_json=as_json)
        if loop.running:  # Python would wait for their threads. Their containers end with this process.
            os._exit(code)
    sys.exit(code)
