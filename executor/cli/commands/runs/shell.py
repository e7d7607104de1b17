"""`ccr runs shell`."""

import re
import sys
from contextlib import ExitStack

import click

from executor.cli.commands.runs.arguments import allow_host_option, id_argument, network_option, open_run


def _ports(_ctx: click.Context, _param: click.Parameter, texts: tuple[str, ...]) -> list[tuple[int, int]]:
    found = [re.fullmatch(r"(?:([0-9]{1,5}):)?([0-9]{1,5})", text) for text in texts]
    pairs = [(int(each[1] or each[2]), int(each[2])) for each in found if each]
    if len(pairs) < len(texts) or not all(0 < port < 65536 for pair in pairs for port in pair):
        raise click.BadParameter(
            "Give a port, such as 3000, or this machine's and the sandbox's, as in 8080:3000."
        )
    return pairs


@click.command()
@id_argument
@click.argument("command", nargs=-1)
@click.option(
    "--publish", metavar="PORT", multiple=True, callback=_ports, help="Show this port on your loopback."
)
@allow_host_option
@network_option
def shell(
    run: str,
    command: tuple[str, ...],
    publish: list[tuple[int, int]],
    allow_hosts: list[str],
    network: str | None,
) -> None:
    """Open a shell in a run's sandbox, or run the COMMAND that follows `--` there."""
    from executor.cli.terminal.console import StandardStreams
    from executor.cli.terminal.output import say, warning
    from executor.cli.terminal.signals import ctrl_c_left_to_tool, on_signals
    from executor.escaping import one_line
    from executor.run import recovery
    from executor.run.context import open_run_context
    from executor.run.plan import plan_shell
    from executor.run.record import events
    from executor.run.segment.shell_runner import ShellRequest, run_shell
    from executor.run.stop import Stop

    def show(event: events.Event) -> None:
        if isinstance(event, events.Progress | events.Warned):
            say(one_line(event.text))

    record, stop, request = open_run(run), Stop(), ShellRequest(command, publish, allow_hosts, network)
    with recovery.hold_stopped_run(record), on_signals(stop.request), ExitStack() as stack:
        if not record.state.contained:
            say(warning("This run has no container, so what you start here runs as you."))
            stack.enter_context(ctrl_c_left_to_tool())
        context = stack.enter_context(open_run_context(plan_shell(record), show, stop))
        sys.exit(run_shell(context, request, StandardStreams()))
