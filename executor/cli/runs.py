"""`ccr runs` and its subcommands."""

import re
import sys
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import click

from executor.cli import driving
from executor.cli.text import one_line
from executor.errors import CcrError
from profiles.locations import ccr_home

if TYPE_CHECKING:
    from executor.run.record import Record

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def _complete_id(_ctx: click.Context, _param: click.Parameter, typed: str) -> list[str]:
    ids = sorted(path.parent.name for path in ccr_home().glob("runs/*/run.json"))
    return [name for name in ("last", *ids) if name.startswith(typed)]


def _age(_ctx: click.Context, _param: click.Parameter, text: str | None) -> timedelta:
    if text is None:
        return timedelta()
    if not (match := re.fullmatch(r"(\d{1,7}(?:\.\d+)?) ?([smhdw])", text.strip().lower())):
        raise click.BadParameter("Give a number and a unit, such as 30m, 12h, 7d or 2w.")
    return timedelta(**{_UNITS[match[2]]: float(match[1])})


id_argument = click.argument("run", metavar="ID", shell_complete=_complete_id)
yes_option = click.option("-y", "--yes", is_flag=True, help="Do not ask.")


def _find(run: str) -> "Record":
    from executor.cli.run_views import recover
    from executor.run.manage import find_run

    record = find_run(ccr_home(), run)
    recover(record)
    return record


@click.group(invoke_without_command=True)
@driving.json_option
@click.pass_context
def runs(ctx: click.Context, as_json: bool) -> None:
    """List the runs, or act on one.

    An ID is a run's id, a unique prefix, or `last`: the newest run started in this repository.
    """
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_runs, as_json=as_json)
    elif as_json:
        raise click.UsageError(f"Put --json after `{ctx.invoked_subcommand}`.")


@runs.command("list")
@driving.json_option
def list_runs(as_json: bool) -> None:
    """List the runs, newest first."""
    from executor.cli.run_views import print_runs

    print_runs(ccr_home(), as_json=as_json)


@runs.command()
@id_argument
@driving.json_option
def show(run: str, as_json: bool) -> None:
    """Show what each segment of a run did."""
    from executor.cli.run_views import print_run

    print_run(_find(run), as_json=as_json)


@runs.command()
@id_argument
def diff(run: str) -> None:
    """Print a run's work as a patch that `git apply` takes."""
    from executor.cli.diffs import page_diff
    from executor.run.manage import patch_of

    patch = patch_of(_find(run))
    if sys.stdout.isatty():
        page_diff(patch, err=False)
    else:
        sys.stdout.buffer.writelines(patch)


@runs.command()
@id_argument
@click.option("-o", "--output", type=Path, metavar="FILE", help="Default: report.html in the run's folder.")
def report(run: str, output: Path | None) -> None:
    """Write a run as one HTML page, and print its path."""
    from executor.cli.report import write_report

    record = _find(run)
    path = (output or record.folder / "report.html").absolute()
    write_report(record, path)
    click.echo(one_line(str(path)))


@runs.command()
@id_argument
@driving.auto_option
@driving.keep_option
@click.option("-i", "--input", "text", metavar="TEXT", help="The same input again, if ccr asks for it.")
@driving.input_file_option
@driving.json_option
@driving.quiet_option
@driving.verbose_option
def resume(
    run: str,
    auto: bool,
    keep: bool,
    text: str | None,
    input_file: str | None,
    as_json: bool,
    quiet: bool,
    verbose: bool,
) -> None:
    """Go on from a run's first unfinished segment."""
    from executor.cli.summary import print_summary
    from executor.cli.watch import watch
    from executor.run import manage
    from executor.run.loop import carry_on
    from executor.run.plan import plan_resume

    verbosity, record = driving.verbosity(quiet, verbose), manage.find_run(ccr_home(), run)
    with manage.taken(record):
        if outcome := manage.final_outcome(record):
            print_summary(record, as_json=as_json)
            sys.exit(outcome.exit_code)
        plan = plan_resume(record, auto=auto, keep=keep, input=driving.chosen_input(text, input_file))
        sys.exit(watch(carry_on, plan, verbosity, as_json=as_json))


@runs.command()
@id_argument
@yes_option
def merge(run: str, yes: bool) -> None:
    """Merge a run's work, even if its reviews refused it."""
    from executor.cli.manual_merge import merge_run

    sys.exit(merge_run(_find(run), yes=yes))


@runs.command()
@id_argument
@yes_option
def discard(run: str, yes: bool) -> None:
    """Drop a run's workspace and branch. Its record and saved files stay."""
    from executor.cli.answers import confirm
    from executor.cli.summary import leftovers_line
    from executor.cli.view import say
    from executor.listing import listed
    from executor.run import manage

    record = _find(run)
    with manage.taken(record, to_discard=True) as workspace:
        state = record.state
        if manage.has_unmerged_work(record, workspace) and not yes:
            say(one_line(f"Run {state.id} has unmerged work in {state.place.root}"))
            with suppress(CcrError):
                say(f"  {listed(change.path for change in workspace.changes())}")
            if not confirm("Drop it for good?"):
                say("Nothing was dropped. --yes skips the question.")
                sys.exit(5)
        manage.discard(record, workspace)
    click.echo(f"Run {state.id} is discarded.")
    if state.saved:
        click.echo(one_line(f"Its saved files are still in {record.saved}."))
    if state.leftovers:
        click.echo(leftovers_line(state.leftovers))


@runs.command()
@click.option("--older-than", metavar="AGE", callback=_age, help="Only runs started before then, such as 7d.")
@click.option("--dry-run", is_flag=True, help="Only say what would go.")
def clean(older_than: timedelta, dry_run: bool) -> None:
    """Delete finished runs: never a live one, unmerged work or saved files."""
    from executor.cli.view import say, warning
    from executor.run import manage
    from executor.run.state import now

    records, problems = manage.all_runs(ccr_home())
    for problem in problems:
        say(warning(problem))
    due = [record for record in records if now() - record.state.started >= older_than]
    for record in due:
        stays = manage.clean(record, dry_run=dry_run)
        fate = f"kept: {stays}" if stays else "would be deleted" if dry_run else "deleted"
        click.echo(one_line(f"{record.state.id} {fate}"))
    if not due:
        click.echo("No run to clean.")
