"""The command gate: the built-in redlines, `deny_commands`, and rules such as `Bash(git diff:*)`."""

import re

from guard.fence import Fence, fence_for
from guard.policy import Policy, Refusal, quote
from guard.programs.options import Options
from guard.redlines import REDLINES
from guard.shells.trace import UNKNOWN, Command, Trace, in_unknown_folder, program_name


def check(policy: Policy, text: str, trace: Trace, rules: list[str] | None) -> None:
    commands = trace.commands + trace.implied_commands
    exempt = _clearing_known_paths(fence_for(policy), trace) if policy.may_clear_known_paths else []
    _check_redlines([command for command in commands if command not in exempt] if exempt else commands, text)
    _check_malformed(trace.malformed_scripts)
    if policy.deny_commands:
        _check_denied(policy.deny_commands, text, commands)
    if rules is not None:
        _check_rules(rules, trace)


def _clearing_known_paths(fence: Fence, trace: Trace) -> list[Command]:
    """Return the `rm` commands that name only known paths, each of them strictly inside a writable folder."""
    known = {written for written, _ in trace.writes}
    known -= {written for written, path in trace.writes if UNKNOWN in path or not fence.may_clear(path)}
    removals = (
        (command, Options(command.args).operands) for command in trace.commands if command.name == "rm"
    )
    return [command for command, operands in removals if operands and known.issuperset(operands)]


def _check_redlines(commands: list[Command], script: str) -> None:
    for name, given, text, _ in commands:
        # `${action:-push}` may well be `push`.
        args = [word.removeprefix(in_unknown_folder("")) for word in given]
        for redline in REDLINES:
            if redline.matches(name, args):
                raise Refusal(
                    "command",
                    f"{quote(_as_written(text, script))} {redline.what}, which is a redline. "
                    f"{redline.instead}",
                )


def _as_written(command: str, script: str) -> str:
    """Return the part of `script` that spells `command`, which has lost its quotes and variables."""
    if command in script:
        return command
    # The first two words are seldom variables. The later ones tell two such commands apart.
    words = command.split()[:20]
    parts = [part.strip() for part in re.split(r"&&|\|\||[;\n]", script[:20_000])]
    alike = [part for part in parts if words and set(words[:2]) <= set(re.split(r"[\s({'\"]+", part))]
    return max(alike, key=lambda part: sum(word in part for word in words), default=command)


def _check_malformed(scripts: list[str]) -> None:
    """Refuse a script that did not parse cleanly if its text contains a redline's substring."""
    for script in scripts:
        for redline in REDLINES:
            if redline.substring in _folded(script):
                raise Refusal(
                    "command",
                    f"The command does not parse cleanly, and it contains the redline `{redline.substring}`. "
                    "If that is only a mention, fix the quoting and send it again.",
                )


def _folded(text: str) -> str:
    return " ".join(text.lower().split())


def _check_denied(entries: tuple[str, ...], text: str, commands: list[Command]) -> None:
    spellings = [text.lower()]
    for command in commands:
        spellings += [command.text.lower(), " ".join([command.name, *command.args]).lower()]
    everything = "\n\n".join(spellings)
    for entry in entries:
        # Spaces around an entry may be deliberate, as in "su ", so only those inside it are collapsed.
        forms = (entry.lower(), entry.lower().replace(entry.lower().strip(), _folded(entry)))
        if entry.strip() and any(form in everything for form in forms):
            raise Refusal(
                "command",
                f"It contains {quote(entry)}, which is in deny_commands. Do the task without it, "
                "or say in your answer that it is needed.",
            )


def _check_rules(rules: list[str], trace: Trace) -> None:
    allowed = f"This segment may run only: {', '.join(rules)}."
    if trace.malformed_scripts:
        raise Refusal("command", f"The command does not parse cleanly. Fix its quoting. {allowed}")
    for command in trace.commands:
        if not any(_allows(rule, command) for rule in rules):
            raise Refusal("command", f"{quote(command.text)} matches no rule in allow_tools. {allowed}")


def _allows(rule: str, command: Command) -> bool:
    """Whether `rule` matches the command, or spells it out with its wrapper, as `uv run pytest:*` does."""
    if _matches(rule, command.text):
        return True
    named = map(program_name, rule.removesuffix(":*").split()[1:])
    return command.name in named and _matches(rule, command.wrapper)


def _matches(rule: str, text: str) -> bool:
    """Whether `rule` matches `text`. `*` is any text, and a final `:*` or ` *` any further arguments."""
    from fnmatch import fnmatchcase

    pattern = " ".join(rule.replace("'", "").replace('"', "").split())
    pattern = pattern.replace("[", "[[]").replace("?", "[?]")
    if pattern.endswith((":*", " *")):
        return fnmatchcase(text, pattern[:-2]) or fnmatchcase(text, pattern[:-2] + " *")
    return fnmatchcase(text, pattern)
