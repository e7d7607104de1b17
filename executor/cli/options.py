"""The options that several commands share."""

import math
from typing import TYPE_CHECKING

import click

from executor.backends.table import CHOICES
from executor.errors import UsageError

if TYPE_CHECKING:
    from executor.cli.terminal.output import Verbosity

backend_option = click.option("--backend", type=click.Choice(CHOICES), help="Where segments run.")
auto_option = click.option("--auto", is_flag=True, help="Never pause, and merge if the reviews pass.")
keep_option = click.option("--keep", is_flag=True, help="Keep the work on its branch, and never merge.")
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


def amount(_ctx: click.Context, _param: click.Parameter, usd: float | None) -> float | None:
    if usd is not None and not 0 < usd < math.inf:
        raise click.BadParameter("Give an amount above 0, such as 25 or 0.5.")
    return usd


def verbosity(quiet: bool, verbose: bool) -> "Verbosity":
    if quiet and verbose:
        raise UsageError("-q and -v exclude each other. Give one of them.")
    return "quiet" if quiet else "verbose" if verbose else "normal"


def chosen_input(text: str | None, file: str | None) -> str | None:
    from executor.chain.load import read_input

    if text is not None and file is not None:
        raise UsageError("--input and --input-file exclude each other. Give one of them.")
    return text if file is None else read_input(file)
