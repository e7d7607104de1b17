"""The environment in which Hatch runs the tests."""

import re

from executor.project.documents import table
from executor.project.ecosystems.python.environment import Environment, first_test_command, split
from executor.project.ecosystems.python.folder import PythonFolder, strings
from executor.project.ecosystems.python.needs import Needs, package_name, read_lines

_HATCH_TEST_PACKAGES = ["pytest", "pytest-mock", "pytest-rerunfailures", "pytest-xdist"]
"""Those that `hatch test` brings of its own and that tests can rely on."""


def hatch_environment(folder: PythonFolder) -> Environment | None:
    own_file = table(folder.toml("hatch.toml"), "envs")
    environments = folder.tool("hatch", "envs") | own_file
    for name in ("hatch-test", "test", "tests", "testing", "default"):
        if name not in environments:
            continue
        settings = _inherited(environments, name)
        lines = strings(settings.get("dependencies")) + strings(settings.get("extra-dependencies"))
        command = first_test_command(_scripts(table(settings, "scripts")))
        if name == "hatch-test":
            lines += [] if "dependencies" in settings else _HATCH_TEST_PACKAGES
            command = ["-m", "pytest", *strings(settings.get("default-args"))]
        needs = read_lines(folder, [re.sub(r".*@\s*\{root:uri\}", ".", line) for line in lines]) + Needs(
            extras=[package_name(extra) for extra in strings(settings.get("features"))],
            groups=[package_name(group) for group in strings(settings.get("dependency-groups"))],
        )
        if name != "default" or command or any("pytest" in line for line in lines):
            variables = {key: str(value) for key, value in table(settings, "env-vars").items()}
            return Environment(
                "hatch.toml" if name in own_file else "pyproject.toml", needs, command, ".", variables
            )
    return None


def _inherited(environments: dict[str, object], name: str) -> dict[str, object]:
    settings: dict[str, object] = {}
    seen = set()
    while name not in seen:
        seen.add(name)
        own = table(environments, name)
        settings = own | settings
        if not own.get("detached") and name != "hatch-test":
            name = str(own.get("template", "default"))
    return settings


def _scripts(scripts: dict[str, object]) -> list[list[str]]:
    """Return the commands of all scripts, with those that are named for the tests first."""
    names = sorted(
        scripts, key=lambda name: (name not in ("test", "tests", "run"), "test" not in name, len(name))
    )
    lines = [line for name in names for line in strings(scripts[name])]
    return [split(re.sub(r"\{args:?([^{}]*)\}", r"\1", line)) for line in lines]
