"""`ccr doctor`: what a chain needs of this machine and of the providers, each failure with its remedy."""

import sys
from collections.abc import Iterator

import click

from containers.docker.diagnosis import Diagnosis
from executor.agent.binary import find_claude
from executor.backends.table import BACKENDS, choose_backend
from executor.cli.tab_completion import complete_profile
from executor.cli.terminal.profile_picker import choose_profile
from executor.doctor.machine import check_claude, check_git, check_profile_files
from executor.doctor.providers import check_providers
from executor.escaping import one_line
from profiles.catalog import load_catalog
from profiles.locations import ccr_home


@click.command()
@click.argument("name", required=False, shell_complete=complete_profile)
@click.option(
    "--sandbox", is_flag=True, help="Also start a real sandbox, and test its restrictions from inside."
)
def doctor(name: str | None, sandbox: bool) -> None:
    """Check git, Claude Code, the Docker engine and every profile's provider; or only the profile NAME.

    No model is called and no key is sent. The exit status is 1 if any check fails.
    """
    failed = False
    for check in _checks(name, sandbox):
        mark = click.style("ok  ", fg="green") if check.ok else click.style("FAIL", fg="red")
        click.echo(f"{mark}  {one_line(check.name)}: {one_line(check.detail)}")
        failed |= not check.ok
        if check.remedy and not check.ok:
            click.echo(f"      {one_line(check.remedy)}")
    sys.exit(1 if failed else 0)


def _checks(name: str | None, sandbox: bool) -> Iterator[Diagnosis]:
    catalog = load_catalog()
    if name is None:
        yield check_git()
        yield check_claude()
        yield from BACKENDS[choose_backend(None)].load().diagnose()
        yield from check_profile_files(catalog)
    yield from check_providers(catalog.profiles if name is None else [choose_profile(catalog, name)])
    if sandbox:
        from executor.doctor.sandbox_probes import probe_sandbox

        yield from probe_sandbox(find_claude(), ccr_home(), lambda text: click.echo(one_line(text), err=True))
