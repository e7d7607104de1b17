"""The rules that involve a chain's top-level keys, and that the type of one value cannot express."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from executor.chain.patterns import check_pattern
from executor.chain.problems import Problem, quoted
from executor.chain.schema import Chain, ContainerSettings, Setup
from executor.chain.segment_checks import check_env, check_hosts, first_placeholder
from guard.tools import MCP

MAX_SERVICES = 20
_PACKAGE = re.compile(r"[a-z0-9][a-z0-9+.-]*[a-z0-9+](:[a-z0-9]+)?(=[\w.+:~-]+)?", re.ASCII)
_HOST_NAME = re.compile(r"(?!localhost$)[a-z]([a-z0-9_-]{0,61}[a-z0-9])?")


def check_chain(chain: Chain) -> Iterator[Problem]:
    yield from check_env(chain.env)
    yield from _below("container", _container(chain.container))
    yield from _patterns("protect", chain.protect)
    yield from _services(chain)
    if (chain.container.dockerfile or chain.container.devcontainer) and not chain.isolate:
        yield Problem(["container"], "An image is built only from the starting commit. Add `isolate: true`.")
    if chain.setup:
        yield from _below("setup", _setup(chain.setup, detects=chain.detects_setup))
        if not chain.isolate:
            yield Problem(["setup"], "`setup` installs into a copy of your files. Add `isolate: true`.")
    for index, segment in enumerate(chain.segments):
        if segment.network == "setup" and not chain.setup:
            message = "`network: setup` grants the hosts that set-up reached. Add `setup`, or name the hosts."
            yield Problem(["segments", index, "network"], message)
        for position, tool in enumerate(segment.allow_tools or ()):
            if tool.startswith(MCP) and not chain.claude.mcp:
                message = (
                    f"Unknown tool {quoted(tool)}. Name its MCP server's file under `claude: {{mcp: […]}}`."
                )
                yield Problem(["segments", index, "allow_tools", position], message)
        if segment.clean and segment.is_check and not chain.isolate:
            message = "A clean review runs on a commit of the work. Add `isolate: true`."
            yield Problem(["segments", index, "clean"], message)
    if not any(map(chain.is_clean, chain.segments)):
        for key in ("baseline", "protect"):
            if getattr(chain, key):
                message = f"`{key}` acts on clean reviews. Add `setup`, or give a `run` review `clean: true`."
                yield Problem([key], message, warning=key == "baseline")


def _below(key: str, problems: Iterable[Problem]) -> Iterator[Problem]:
    return (replace(problem, keys=(key, *problem.keys)) for problem in problems)


def _container(container: ContainerSettings) -> Iterator[Problem]:
    given = [key for key in ("image", "dockerfile", "devcontainer") if getattr(container, key)]
    if len(given) > 1:
        yield Problem([given[1]], f"`{given[0]}` and `{given[1]}` both name the image. Keep one.")
    for position, package in enumerate(container.packages):
        if not _PACKAGE.fullmatch(package):
            message = f"{quoted(package)} is not the name of a Debian package. Give each an item of its own."
            yield Problem(["packages", position], message)


def _setup(setup: Setup, *, detects: bool) -> Iterator[Problem]:
    yield from check_env(setup.env)
    yield from check_hosts(setup.allow_hosts)
    yield from _patterns("inputs", setup.inputs)
    if first_placeholder(setup.run):
        yield Problem(["run"], "A placeholder is never filled in inside `setup`. Write the command out.")
    for position, name in enumerate(setup.secrets):
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            yield Problem(
                ["secrets", position], "`secrets` lists the names of variables, never their values."
            )
        elif any(check_env({name: ""})):
            yield Problem(
                ["secrets", position], f"`secrets` may not pass {quoted(name)}, which ccr controls."
            )
    if setup.secrets and setup.inputs is None and not detects:
        message = "`secrets` needs `inputs`, which then become sensitive. List the files that set-up reads."
        yield Problem(["secrets"], message)


def _patterns(key: str, patterns: Sequence[str] | None) -> Iterator[Problem]:
    for position, pattern in enumerate(patterns or ()):
        if fault := check_pattern(pattern):
            yield Problem([key, position], f"`{key}`: {fault}")


def _services(chain: Chain) -> Iterator[Problem]:
    if len(chain.services) > MAX_SERVICES:
        yield Problem(["services"], f"A chain may have at most {MAX_SERVICES} services.")
    for name, service in chain.services.items():
        if not _HOST_NAME.fullmatch(name):
            message = "A service's name becomes a host's. Use small letters, digits and dashes, as in `db`."
            yield Problem(["services", name], message)
        if any(not variable or "=" in variable for variable in service.env):
            yield Problem(["services", name, "env"], "Write each variable as `NAME: value`.")
