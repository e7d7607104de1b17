"""`ccr devcontainer`: joins the recipe to the guard and the profiles."""

from pathlib import Path
from urllib.parse import urlsplit

import click

from containers.devcontainer import handover
from containers.devcontainer.archive import pack
from containers.devcontainer.link import PLACEHOLDER
from containers.devcontainer.recipe import Recipe, check_hook, write_recipe
from containers.gateway import HostRule, Provider, parse_host_rule
from containers.gateway.allow_hosts import literal_scope
from executor.errors import UsageError
from executor.escaping import one_line
from profiles.catalog import Catalog, load_catalog
from profiles.connection import Connection, connect
from profiles.profile import MODEL, Profile


@click.group()
def devcontainer() -> None:
    """A dev container for `claude --dangerously-skip-permissions`, with no key, root or network in it."""


@devcontainer.command()
@click.option("--profile", metavar="NAME", help="By default, the default profile of whoever starts it.")
@click.option("--image", metavar="BASE", help="The base image. By default, the one that chains default to.")
@click.option("--allow-host", "hosts", metavar="HOST", multiple=True, help="name, *.name or name:port.")
@click.option("--allow-commits", is_flag=True, help="Make .git writable, but for its hooks and config.")
def init(profile: str | None, image: str | None, hosts: tuple[str, ...], allow_commits: bool) -> None:
    """Write .devcontainer/ in this folder. It never overwrites."""
    from containers.docker.images import DEFAULT_IMAGE

    workspace, catalog = Path.cwd(), load_catalog()
    _check_workspace(workspace, catalog)
    if allow_commits and (workspace / ".git").is_file():
        raise UsageError("--allow-commits needs .git to be a folder, and here it is a file. Use a clone.")
    if profile is not None:
        chosen = catalog.resolve(profile)
        _connect(chosen)
        profile = catalog.short_name(chosen)
    recipe = Recipe(image or DEFAULT_IMAGE, profile, [_host_rule(host) for host in hosts], allow_commits)
    click.echo(write_recipe(workspace, recipe, pack("executor.cli.main", ["guard"])).name)
    steps = [] if (workspace / ".git").exists() else ["git init"]
    if not (profile or catalog.default):
        steps += [*([] if catalog.profiles else ["ccr profile add NAME"]), "ccr default NAME"]
    steps += [
        "devcontainer up --workspace-folder .",
        "devcontainer exec --workspace-folder . claude --dangerously-skip-permissions",
    ]
    click.echo("\n  ".join(["It holds no secret, and can be committed. Next:", *steps]), err=True)


@devcontainer.command("hand-over")
@click.argument("recipe_id", metavar="ID")
@click.option("--profile", metavar="NAME", default=".", help="By default, the default profile.")
def hand_over(recipe_id: str, profile: str) -> None:
    """Give the gateway a profile's key. The recipe runs this at each start."""
    workspace, catalog = Path.cwd(), load_catalog()
    _check_workspace(workspace, catalog)
    check_hook(workspace)
    handover.prepare_git(workspace)
    chosen = catalog.resolve(profile)
    connection = _connect(chosen)
    model = {MODEL: connection.model} if connection.model else {}
    agent_env = {**connection.agent_env, **model, connection.variable: PLACEHOLDER}
    provider = Provider(connection.url, connection.headers, connection.proxy)
    handover.name_project(workspace)
    handover.hand_over(catalog.locations.home, recipe_id, provider, agent_env)
    click.echo(f"The gateway uses the profile {one_line(chosen.name)}.", err=True)


def _host_rule(text: str) -> HostRule:
    try:
        return parse_host_rule(text)
    except ValueError as error:
        raise UsageError(f"--allow-host: {error}") from None


def _check_workspace(workspace: Path, catalog: Catalog) -> None:
    places = catalog.locations
    handover.check_workspace(workspace, [Path.home(), places.home, places.profiles_dir, places.db])


def _connect(profile: Profile) -> Connection:
    if profile.cloud:
        raise UsageError(
            f"Profile {profile.name!r} uses {profile.cloud}, which a dev container cannot. "
            "Choose one with a key."
        )
    connection = connect(profile)
    first_hop = urlsplit(connection.proxy or connection.url).hostname
    if literal_scope(first_hop or "") == "loopback":
        click.echo(
            f"Warning: the profile leads to {first_hop}, which in a container is not this machine. "
            "It works if compose.yaml gives the gateway `network_mode: host`.",
            err=True,
        )
    return connection
