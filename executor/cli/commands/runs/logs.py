"""`ccr runs logs`."""

import codecs

import click

from executor.cli.commands.runs.arguments import id_argument, open_run
from executor.escaping import plain


@click.command()
@id_argument
@click.option("-f", "--follow", is_flag=True, help="Keep printing until the run ends.")
def logs(run: str, follow: bool) -> None:
    """Print what a run has shown so far."""
    from executor.cli.following import while_live
    from executor.cli.views.runs import print_run

    record, decoder, printed = open_run(run), codecs.getincrementaldecoder("utf-8")("replace"), 0

    def print_news() -> None:
        nonlocal printed
        if record.log_file.exists():
            with record.log_file.open("rb") as file:
                file.seek(printed)
                click.echo(plain(decoder.decode(file.read())), nl=False)
                printed = file.tell()

    for _ in while_live(record) if follow else ():
        print_news()
    print_news()
    if not printed:  # A batch's runs have no log, and neither have those of an earlier version.
        print_run(record, as_json=False)
