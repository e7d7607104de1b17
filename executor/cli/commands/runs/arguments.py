"""The arguments that the subcommands of `ccr runs` share."""

from typing import TYPE_CHECKING

import click

from profiles.locations import ccr_home

if TYPE_CHECKING:
    from executor.run.record.store import Record


def _complete_id(_ctx: click.Context, _param: click.Parameter, typed: str) -> list[str]:
    ids = sorted(path.parent.name for path in ccr_home().glob("runs/*/run.json"))
    return [name for name in ("last", *ids) if name.startswith(typed)]


id_argument = click.argument("run", metavar="ID", shell_complete=_complete_id)
yes_option = click.option("-y", "--yes", is_flag=True, help="Do not ask.")


def open_run(run: str) -> "Record":
    from executor.cli.views.runs import recover
    from executor.run.record.lookup import find_run

    record = find_run(ccr_home(), run)
    recover(record)
    return record
