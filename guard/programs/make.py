"""The recipes that make would run, from a Makefile that the same command wrote."""

import re

from guard.programs.launchers import Launch
from guard.programs.options import Options
from guard.programs.readers import note_reads
from guard.shells.scope import Scope
from guard.shells.script import follow_script
from guard.shells.trace import UNKNOWN

_RULE = r"(?m)^([^\s:=#][^\n:=#]*+)::?(?![:=])([^\n]*+)((?:\n++\t[^\n]*+)*)"


def follow_make(scope: Scope, args: list[str], stdin: str) -> list[Launch]:
    note_reads(scope, "make", args)
    options = Options(args, "C f I o W directory file makefile")
    scope = scope.process(next(iter(options.values("C directory")), None))
    files = options.values("f file makefile") or ["GNUmakefile", "makefile", "Makefile"]
    text = "\n".join(scope.content(file, stdin) for file in files)
    if options.has("n dry-run just-print") or not text.strip(UNKNOWN + "\n"):
        return []
    scope.trace.meter.spend(len(text))
    rules: dict[str, list[tuple[str, str]]] = {}
    for targets, needs, recipe in re.findall(_RULE, text):
        for target in targets.split():
            rules.setdefault(target, []).append((needs, recipe))
    goals = [word for word in options.operands if "=" not in word and not word.isdecimal()]
    goals = goals or [target for target in rules if not target.startswith(".")][:1]
    while goals:
        for needs, recipe in rules.pop(goals.pop(), ()):
            scope.trace.meter.spend(len(needs) + len(recipe))
            needs, _, first = needs.partition(";")
            goals += needs.split()
            for line in (first + recipe).replace("\\\n", " ").split("\n"):
                follow_script(scope.process(), "bash", _as_shell(line))
    return []


def _as_shell(line: str) -> str:
    """Turn a recipe's line into shell text: `$$` becomes `$`, and make's own variables become UNKNOWN."""
    return re.sub(
        r"\$(?:\$|\([^()]*+\)|\{[^{}]*+\}|.)",
        lambda match: "$" if match[0] == "$$" else UNKNOWN,
        line.lstrip(" \t@+-"),
    )
