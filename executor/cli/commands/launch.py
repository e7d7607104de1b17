"""`ccr NAME [ARGS]`: starts Claude Code with a profile, outside any sandbox."""

import os
import signal
import sys
from typing import NoReturn

import click

from executor.agent.binary import find_interactive_claude
from executor.cli.command_names import COMMANDS, RESERVED
from executor.cli.terminal.profile_picker import choose_profile, pick, show_warnings, warn
from executor.cli.terminal.questions import is_interactive
from executor.errors import UsageError
from profiles.catalog import NO_PROFILES, Catalog, UnknownName, load_catalog
from profiles.launch import launch_arguments, launch_environment
from profiles.overlay import remember
from profiles.profile import Profile


class _Unparsed(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # click would answer --help itself, and swallow `--`.
        ctx.params = {"name": args[0], "extra": args[1:]}
        return []


@click.command(cls=_Unparsed, add_help_option=False)
def launcher(name: str, extra: list[str]) -> None:
    if name in RESERVED:
        raise UsageError(f"`ccr {name}` is not a command. {RESERVED[name]}")
    catalog = load_catalog()
    try:
        profile = choose_profile(catalog, name)
    except UnknownName as unknown:
        raise UsageError(_with_advice(name, unknown)) from None
    show_warnings(catalog)
    _launch(catalog, profile, extra)


def _with_advice(name: str, unknown: UnknownName) -> str:
    from difflib import get_close_matches

    if name.lower().endswith((".yaml", ".yml")):
        return f"{name} is not a profile. Run a chain with `ccr chain {name}`."
    near = get_close_matches(name, COMMANDS, n=1, cutoff=0.75)
    return f"{unknown} Or did you mean the command `ccr {near[0]}`?" if near else str(unknown)


def pick_and_launch() -> None:
    catalog = load_catalog()
    show_warnings(catalog)
    if not catalog.profiles:
        raise UsageError(f"{NO_PROFILES} For the other commands, see `ccr --help`.")
    if not is_interactive():
        raise UsageError("The picker needs a terminal. Name a profile: `ccr NAME`. List them with `ccr ls`.")
    _launch(catalog, pick(catalog.profiles, "Start Claude Code with which profile?"), [])


def _launch(catalog: Catalog, profile: Profile, extra: list[str]) -> NoReturn:
    argv = [find_interactive_claude(), *launch_arguments(profile, extra)]
    env = launch_environment(profile, os.environ)
    for warning in profile.warnings:
        warn(warning)
    try:
        remember(catalog.locations.home, profile.qualified)
    except OSError as error:
        warn(
            f"{catalog.locations.home} cannot be written ({error.strerror}), so `ccr -` will not recall this."
        )
    try:
        _exec(argv, env)
    except OSError as error:
        raise UsageError(
            f"{argv[0]} cannot be started: {error.strerror}. Check it, or set CCR_CLAUDE."
        ) from None


def _exec(argv: list[str], env: dict[str, str]) -> NoReturn:
    if sys.platform == "win32":
        import subprocess

        # Windows has no exec. Ctrl-C reaches both processes, and is for claude to answer.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call(argv, env=env))
    else:
        # Python ignores these two, and the next program would inherit that.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        os.execve(argv[0], argv, env)
