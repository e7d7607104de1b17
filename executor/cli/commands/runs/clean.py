"""`ccr runs clean`. `executor.run.clean` decides what is deleted."""

import re
from datetime import timedelta

import click

from executor.escaping import one_line
from profiles.locations import ccr_home

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def _age(_ctx: click.Context, _param: click.Parameter, text: str | None) -> timedelta:
    if text is None:
        return timedelta()
    if not (match := re.fullmatch(r"(\d{1,7}(?:\.\d+)?) ?([smhdw])", text.strip().lower())):
        raise click.BadParameter("Give a number and a unit, such as 30m, 12h, 7d or 2w.")
    return timedelta(**{_UNITS[match[2]]: float(match[1])})


@click.command()
@click.option("--older-than", metavar="AGE", callback=_age, help="Only runs started before then, such as 7d.")
@click.option("--dry-run", is_flag=True, help="Only say what would go.")
def clean(older_than: timedelta, dry_run: bool) -> None:
    """Delete finished runs: never a live one, unmerged work or saved files."""
    from executor.cli.terminal.output import say, warning
    from executor.run.clean import clean_run
    from executor.run.record.lookup import all_runs
    from executor.run.record.state import now
    from executor.workspace.trash import empty_trash

    if not dry_run:
        empty_trash(ccr_home())
    records, problems = all_runs(ccr_home())
    for problem in problems:
        say(warning(problem))
    due = [record for record in records if now() - record.state.started >= older_than]
    for record in due:
        stays = clean_run(record, dry_run=dry_run)
        fate = f"kept: {stays}" if stays else "would be deleted" if dry_run else "deleted"
        click.echo(one_line(f"{record.state.id} {fate}"))
    if not due:
        click.echo("No run to clean.")
