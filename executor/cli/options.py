"""The options that several commands share."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import click

from executor.backends.table import CHOICES
from executor.errors import UsageError

if TYPE_CHECKING:
    from executor.cli.terminal.output import Verbosity

backend_option = click.option("--backend", type=click.Choice(CHOICES), help="Where segments run.")
auto_option = click.option("--auto", is_flag=True, help="Never pause, and merge if the reviews pass.")
keep_option = click.option("--keep", is_flag=True, help="Keep the work on its branch, and never merge.")
pr_option = click.option("--pr", is_flag=True, help="Push work that passes, and open a draft pull request.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object on stdout.")
quiet_option = click.option("-q", "--quiet", is_flag=True, help="Show only grants, warnings and the summary.")
verbose_option = click.option(
    "-v", "--verbose", is_flag=True, help="Also show all that the agent says and does."
)
input_option = click.option("-i", "--input", "text", metavar="TEXT", help="What {{input}} stands for.")
input_file_option = click.option(
    "--input-file", metavar="FILE", help="Read the input from FILE, or - for stdin."
)
profile_option = click.option("--profile", metavar="NAME", help="Use this profile for every segment.")
dry_run_option = click.option(
    "--dry-run", is_flag=True, help="Check everything and print the plan. Run nothing."
)
untrusted_option = click.option(
    "--untrusted", is_flag=True, help="Work on a clean clone, in a container, and never merge."
)
repo_option = click.option("--repo", metavar="URL|PATH", help="Work on this repository. Implies --untrusted.")
fresh_option = click.option("--fresh", is_flag=True, help="Run set-up even if its files are stored.")


def positive_amount(_ctx: click.Context, _param: click.Parameter, usd: float | None) -> float | None:
    if usd is not None and not 0 < usd < math.inf:
        raise click.BadParameter("Give an amount above 0, such as 25 or 0.5.")
    return usd


def _waiting_time(_ctx: click.Context, _param: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    from executor.chain.values import parse_time

    try:
        return 0 if text == "0" else parse_time(text)
    except ValueError as error:
        raise click.BadParameter(f"It {error}.") from None


max_wait_option = click.option(
    "--max-wait",
    metavar="TIME",
    callback=_waiting_time,
    help="The longest to wait for providers. Default: 6h.",
)
max_cost_option = click.option(
    "--max-cost-usd", metavar="USD", type=float, callback=positive_amount, help="Cap the run's cost."
)
_AUDIENCE_OPTIONS = (
    click.option("--detach", is_flag=True, help="Print the run's id, and go on in the background."),
    click.option(
        "--notify", metavar="COMMAND", help="Run this, with the JSON on stdin, when it ends or needs you."
    ),
    json_option,
    quiet_option,
    verbose_option,
)


@dataclass(frozen=True)
class Audience:
    """The options that say how the user follows a run."""

    verbosity: "Verbosity" = "normal"
    as_json: bool = False
    detach: bool = False
    notify: str | None = None
    hints: bool = True
    """Whether the summary ends with the commands to type next."""


def audience_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options of an `Audience`, which the command gets as its first argument."""

    @functools.wraps(command)
    def gathered(
        as_json: bool, detach: bool, notify: str | None, quiet: bool, verbose: bool, **others: object
    ) -> None:
        command(Audience(_verbosity(quiet, verbose), as_json, detach, notify), **others)

    for option in reversed(_AUDIENCE_OPTIONS):
        option(gathered)
    return gathered


def _verbosity(quiet: bool, verbose: bool) -> "Verbosity":
    if quiet and verbose:
        raise UsageError("-q and -v exclude each other. Give one of them.")
    return "quiet" if quiet else "verbose" if verbose else "normal"


def chosen_input(text: str | None, file: str | None) -> str | None:
    from executor.chain.load import read_input

    if text is not None and file is not None:
        raise UsageError("--input and --input-file exclude each other. Give one of them.")
    return text if file is None else read_input(file)
