"""Tells an agent where it is, from its segment's real settings."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from executor.wording import duration
from executor.workspace.protocol import NOTES
from guard.tools import SHELL_TOOLS, split_rule

QUESTION = "question.md"


@dataclass(frozen=True)
class Situation:
    tools: Sequence[str]
    """The entries of `allow_tools`."""
    is_review: bool
    contained: bool
    isolated: bool
    root: str
    temporary: Sequence[str]
    writable: Sequence[str]
    readable: Sequence[str]
    hosts: Sequence[str]
    services: Sequence[str]
    deny_commands: Sequence[str]
    timeout: float
    is_set_up: bool
    checks: Sequence[tuple[str, bool]]
    """The command of each later `run:` review, and whether it runs in the clean room."""
    is_reviewed: bool
    protects_tests: bool


def can_ask_question(allow_tools: Iterable[str]) -> bool:
    rules = map(split_rule, allow_tools)
    return any(
        tool == "Write" or (tool in ("Edit", "Bash", "PowerShell") and not rule) for tool, rule in rules
    )


def briefing(here: Situation) -> str:
    has_shell = any(split_rule(entry)[0] in SHELL_TOOLS for entry in here.tools)
    lines = [
        "Nobody is watching, and nobody will answer a question or approve a call. A refused call was "
        "refused by ccr's guard, whose message says what to do instead. Decide what is open, and say so in "
        "your answer.",
        _way_out(here),
        _places(here, has_shell),
        *(_shell_lines(here) if has_shell else _network(here) if "WebFetch" in " ".join(here.tools) else ()),
        f"You are stopped after {duration(here.timeout)}.",
        *(() if here.is_review else _checks(here)),
    ]
    return "\n- ".join(["You work on one step of an automated run of ccr.", *lines])


def _way_out(here: Situation) -> str:
    lead = "If you cannot go on, or the task is impossible as given,"
    if not can_ask_question(here.tools):
        return f"{lead} say why in your answer."
    return (
        f"{lead} write why to {NOTES}/{QUESTION} in your starting directory, and end. That stops the run "
        "for the user."
    )


def _places(here: Situation, has_shell: bool) -> str:
    text = f"{here.root} is " + (
        "a copy of the user's project." if here.isolated else "the user's own folder, with no undo."
    )
    if has_shell or can_ask_question(here.tools):
        text += f" Temporary files go in {', '.join(here.temporary)}."
        text += f" You may also write in {', '.join(here.writable)}." if here.writable else ""
    text += f" You may also read {', '.join(here.readable)}." if here.readable else ""
    return text + (" The container's system folders are read-only." if here.contained and has_shell else "")


def _network(here: Situation) -> list[str]:
    if not here.contained:
        return ["This is the user's own machine, with its network. Install nothing outside the project."]
    if here.hosts:
        return [f"Through the proxy in $https_proxy you can reach only: {', '.join(here.hosts)}."]
    return [
        "There is no network, so nothing can be installed or fetched. A server that you start on localhost "
        "works."
    ]


def _shell_lines(here: Situation) -> list[str]:
    denied = f" So is any command with: {', '.join(here.deny_commands)}." if here.deny_commands else ""
    return [
        *_network(here),
        *(["The project's set-up has run, and its programs are on your PATH."] if here.is_set_up else []),
        *(
            [f"These services run on localhost, and under their names: {', '.join(here.services)}."]
            if here.services
            else []
        ),
        "These are always refused: `rm -rf` (use `[ ! -e PATH ] || rm -r PATH`), `git push` (publishing is "
        "up to the user), `dd if=` (use `cp` or `head -c`), and whatever formats a disk or stops the "
        f"machine.{denied}",
        "Your final answer ends every background command, and none will wake you. Wait first for any that "
        "you need.",
    ]


def _checks(here: Situation) -> list[str]:
    lines = (
        ["ccr commits your files when you end, apart from those that git ignores."] if here.isolated else []
    )
    for command, is_clean in here.checks:
        where = (
            ", in a clean checkout that lacks your ignored files and whatever you installed"
            if is_clean
            else ""
        )
        lines.append(f"Then `{command.strip()}` must pass{where}.")
    if here.protects_tests:
        lines.append(
            "You may add tests, and declare dependencies in the manifest, which set-up installs for that "
            "check. Work that passes only with changed tests or test settings is held for the user, so "
            "change a test only if the task changes what it tests."
        )
    return [*lines, "A model then reviews the work."] if here.is_reviewed else lines
