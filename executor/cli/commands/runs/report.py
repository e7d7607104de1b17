"""`ccr runs report`."""

from pathlib import Path

import click

from executor.cli.commands.runs.arguments import id_argument, open_run
from executor.escaping import one_line


@click.command()
@id_argument
@click.option("-o", "--output", type=Path, metavar="FILE", help="Default: report.html in the run's folder.")
def report(run: str, output: Path | None) -> None:
    """Write a run as one HTML page, and print its path."""
    from executor.report.page import write_report

    record = open_run(run)
    path = (output or record.folder / "report.html").absolute()
    write_report(record, path)
    click.echo(one_line(str(path)))
