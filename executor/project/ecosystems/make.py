"""A Makefile's target for the tests."""

import posixpath
import re

from executor.project.checks.makefiles import MAKEFILE_NAMES
from executor.project.files import ProjectFiles
from executor.project.recipe import Finding, Recipe, Target

_TARGETS = ("test", "tests", "check")
_RULE = re.compile(
    r"^([^\s#:=][^#:=\n]*)::?(?![:=])([^=;#\n]*)(?:[;#](.*))?$((?:\n(?:\t.*|#.*|$))*)", re.MULTILINE
)
_VARIABLE = re.compile(r"^(\w+)[ \t]*[:?]*=[ \t]*(.*)", re.MULTILINE)
_RUNNER = re.compile(r"(?:\w+=\S* +)*(?:\S*python3? -m +|\S*node_modules/\.bin/)?([\w-]+)(?: [^;&|`$]*)?")


def detect(files: ProjectFiles, folder: str, target: Target) -> Recipe | None:
    found = _test_rule(files, folder)
    return Recipe(test=Finding(f"make {found[1]}", found[0])) if found else None


def has_test_target(files: ProjectFiles, folder: str) -> bool:
    """Tell whether `make test` does anything. A target called `check` may be only a linter."""
    found = _test_rule(files, folder)
    return found is not None and found[1] == "test"


def plain_runner(files: ProjectFiles, folder: str) -> str | None:
    """Name the program that the target runs, if one call of it is all that the target does."""
    found = _test_rule(files, folder)
    if not found:
        return None
    path, _, prerequisites, lines = found
    if prerequisites or len(lines) != 1:
        return None
    variables = dict(_VARIABLE.findall(_text(files, path)))
    line = re.sub(r"\$[({](\w+)[)}]", lambda use: str(variables.get(use[1], "")), lines[0])
    match = _RUNNER.fullmatch(" ".join(line.lstrip("@").split()))
    return match[1] if match else None


def _text(files: ProjectFiles, path: str) -> str:
    return (files.text(path) or "").replace("\\\n", " ")


def _test_rule(files: ProjectFiles, folder: str) -> tuple[str, str, list[str], list[str]] | None:
    """Return the file, the target, its prerequisites and its commands."""
    path = next((path for name in MAKEFILE_NAMES if (path := posixpath.join(folder, name)) in files), None)
    if path is None:
        return None
    rules = _RULE.findall(_text(files, path))
    for name in _TARGETS:
        own = [rule for rule in rules if name in rule[0].split()]
        prerequisites = [word for rule in own for word in rule[1].split()]
        lines = [line.strip() for rule in own for line in f"{rule[2]}\n{rule[3]}".splitlines()]
        lines = [line for line in lines if line and not line.startswith("#")]
        # A target that only prints would pass without running a test.
        if prerequisites or any(not re.fullmatch(r"[@-]*(echo\b[^;&|]*|true|:)", line) for line in lines):
            return path, name, prerequisites, lines
    return None
