"""The arguments that the subcommands of `ccr runs` share."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from executor.cli import options
from profiles.locations import ccr_home

if TYPE_CHECKING:
    from executor.run.record.state import Amendment
    from executor.run.record.store import Record


def _complete_id(_ctx: click.Context, _param: click.Parameter, typed: str) -> list[str]:
    ids = sorted(path.parent.name for path in ccr_home().glob("runs/*/run.json"))
    return [name for name in ("last", *ids) if name.startswith(typed)]


id_argument = click.argument("run", metavar="ID", shell_complete=_complete_id)
message_option = click.option("-m", "--message", metavar="TEXT", help="The message of the one commit.")
yes_option = click.option("-y", "--yes", is_flag=True, help="Do not ask.")


def open_run(run: str) -> "Record":
    from executor.cli.views.runs import recover
    from executor.run.record.lookup import find_run

    record = find_run(ccr_home(), run)
    recover(record)
    return record


def _hosts(_ctx: click.Context, _param: click.Parameter, entries: tuple[str, ...]) -> list[str]:
    from containers.gateway.allow_hosts import parse_host_rule

    try:
        return [str(parse_host_rule(entry)) for entry in entries]
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


allow_host_option = click.option(
    "--allow-host", "allow_hosts", metavar="HOST", multiple=True, callback=_hosts, help="Grant this host too."
)
network_option = click.option(
    "--network", type=click.Choice(["none", "setup", "public"]), help="Change what the work may reach."
)


def amendment_options(command: Callable[..., None]) -> Callable[..., None]:
    return options.profile_option(options.max_cost_option(allow_host_option(network_option(command))))


def amendment_from(flags: dict[str, Any]) -> "Amendment | None":
    """Take the values of `amendment_options` out of `flags`."""
    from executor.run.record.state import Amendment

    given = {name: flags.pop(name) for name in ("profile", "max_cost_usd", "allow_hosts", "network")}
    return Amendment(**given) if any(given.values()) else None
