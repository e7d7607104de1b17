"""Read which recipes `make` would run for some goals. Both sides of a conditional count."""

import re
from collections import defaultdict
from fnmatch import fnmatchcase
from typing import NamedTuple

from executor.project.checks.imports import reachable
from executor.project.files import ProjectFiles
from executor.project.paths import join

MAKEFILE_NAMES = ("GNUmakefile", "makefile", "Makefile")
"""In the order in which make looks for them."""
_INCLUDE = re.compile(r"(?m)^ *[-s]?include +(.*)")
_ASSIGNMENT = re.compile(r"(?:export +|override +)?([\w.-]+) *([:?+!]{0,2})= *(.*)")
_RULE = re.compile(r"([^\t#:=][^#:=]*)::?([^;#]*)(?:;(.*))?")
_VARIABLE = re.compile(r"\$[({]([\w.-]+)[)}]")
_MAX_EXPANSION = 4000


class MakeRun(NamedTuple):
    makefiles: set[str]
    commands: list[str]
    file_targets: set[str]
    """The paths whose mere existence would make it skip a recipe, since they are not marked as phony."""


def read_makefile(files: ProjectFiles, folder: str, names: list[str], goals: list[str]) -> MakeRun:
    """Return what `make GOALS` reads and runs in a folder. `names` are the Makefiles to start from."""
    variables = {"MAKE": "make", "CURDIR": "."}

    def expand(text: str) -> str:
        for _ in range(4):
            text = _VARIABLE.sub(lambda m: variables.get(m[1], f"${m[1]}"), text[:_MAX_EXPANSION])
        return text[:_MAX_EXPANSION]

    def lines(path: str) -> list[str]:
        return (files.text(path) or "").replace("\\\n", " ").splitlines()

    def included(path: str) -> set[str]:
        for match in filter(None, map(_ASSIGNMENT.fullmatch, lines(path))):
            before = variables.get(match[1], "") if match[2] == "+" else ""
            variables[match[1]] = f"{before} {match[3]}".strip()[:_MAX_EXPANSION]
        words = expand(" ".join(_INCLUDE.findall("\n".join(lines(path))))).replace(")", " ").split()
        patterns = [join(folder, re.sub(r"\$\w+", "*", word)) for word in words if not word.startswith("$(")]
        patterns = [pattern for pattern in patterns if re.search(r"\w", pattern.removeprefix(folder))]
        return {other for pattern in patterns for other in files.paths if fnmatchcase(other, pattern)}

    first = {join(folder, name) for name in names} & files.paths
    makefiles = reachable(first, included)
    needs: dict[str, list[str]] = defaultdict(list)
    recipes: dict[str, list[str]] = defaultdict(list)
    commands: list[str] = []
    for path in [*sorted(first), *sorted(makefiles - first)]:
        targets: list[str] = []
        for line in lines(path):
            commands += map(expand, re.findall(r"\$\(shell ([^()]*)\)", line))
            if line.startswith("\t"):
                for target in targets:
                    recipes[target].append(line)
            elif not _ASSIGNMENT.fullmatch(line) and (rule := _RULE.match(line)):
                targets = expand(rule[1]).split()
                for target in targets:
                    needs[target] += expand(rule[2]).split()
                    recipes[target].append(rule[3] or "")

    def prerequisites(target: str) -> list[str]:
        patterns = [rule for rule in needs if "%" in rule and fnmatchcase(target, rule.replace("%", "*"))]
        return [*needs.get(target, []), *patterns]

    default = variables.get(".DEFAULT_GOAL") or next((name for name in needs if name[0] not in ".%"), "")
    reached = reachable(goals or [default], prerequisites)
    for target in sorted(reached):
        for line in recipes.get(target, []):
            command = expand(line.replace("$<", " ".join(needs[target][:1])))
            commands.append(command.lstrip("\t @+-").replace("$$", "$"))
    made = {target for target in reached if any(recipes.get(target, []))} - set(needs[".PHONY"])
    return MakeRun(makefiles, commands, {join(folder, target) for target in made})
