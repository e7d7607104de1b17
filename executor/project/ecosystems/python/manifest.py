"""What a project declares, whichever tool it is written for."""

import re
from dataclasses import dataclass

from dependency_groups import DependencyGroupResolver

from executor.project.documents import table
from executor.project.ecosystems.python import poetry
from executor.project.ecosystems.python.folder import PythonFolder, strings
from executor.project.ecosystems.python.needs import (
    Needs,
    package_name,
    parse_requirement,
    with_included_files,
)
from executor.project.ecosystems.python.setup_py import setup_arguments


@dataclass(frozen=True)
class Manifest:
    folder: PythonFolder
    file: str | None
    """The file that makes it a package that can be installed, if it is one."""
    name: str
    dependencies: list[str]
    extras: dict[str, list[str]]
    groups: dict[str, list[str]]
    """The standard dependency groups, and those in the tables of Poetry, PDM, uv and Pipenv."""
    tests_require: list[str]
    requires_python: tuple[str, str] | None
    """The versions that it allows, and the file that says so."""

    def packages(self, needs: Needs) -> set[str]:
        """Name the packages that the project and `needs` ask for directly."""
        needs = with_included_files(self.folder, needs)
        waiting = [*self.dependencies, *needs.requirements]
        waiting += [line for group in needs.groups for line in self.groups.get(group, [])]
        waiting += [line for extra in needs.extras for line in self.extras.get(extra, [])]
        seen: set[str] = set()
        while waiting:
            line = waiting.pop()
            if line not in seen and package_name(line) == self.name and (own := parse_requirement(line)):
                waiting += [line for extra in own.extras for line in self.extras.get(package_name(extra), [])]
            seen.add(line)
        return {package_name(line) for line in seen}


def read_manifest(folder: PythonFolder) -> Manifest:
    project, setup = table(folder.pyproject, "project"), setup_arguments(folder)
    pipfile = folder.toml("Pipfile")
    required = {
        name: value
        for name, value in (folder.tool("poetry", "dependencies") | table(pipfile, "packages")).items()
        if not table(value).get("optional")
    }
    extras = {
        **table(setup, "extras_require"),
        **folder.tool("poetry", "extras"),
        **folder.tool("flit", "metadata", "requires-extra"),
        **folder.tool("setuptools", "dynamic", "optional-dependencies"),
        **table(project, "optional-dependencies"),
    }
    python = [
        (project.get("requires-python"), "pyproject.toml"),
        (poetry.specifier(str(folder.tool("poetry", "dependencies").get("python", ""))), "pyproject.toml"),
        (
            setup.get("python_requires"),
            "setup.py" if "python_requires" in folder.text("setup.py") else "setup.cfg",
        ),
        (poetry.specifier(f"~{table(pipfile, 'requires').get('python_version', '')}"), "Pipfile"),
    ]
    return Manifest(
        folder,
        file=_package_file(folder, setup),
        name=package_name(str(project.get("name") or folder.tool("poetry").get("name") or setup.get("name"))),
        dependencies=strings(project.get("dependencies"))
        + (poetry.requirements(required) if "dependencies" not in project else [])
        + strings(setup.get("install_requires")),
        extras={package_name(name): strings(value) for name, value in extras.items() if ":" not in name},
        groups=_groups(folder, pipfile),
        tests_require=strings(setup.get("tests_require")),
        requires_python=next(((text, file) for text, file in python if text and isinstance(text, str)), None),
    )


def _package_file(folder: PythonFolder, setup: dict[str, object]) -> str | None:
    switches = [folder.tool("poetry").get("package-mode"), folder.tool("uv").get("package")]
    if False in [*switches, folder.tool("pdm").get("distribution")]:
        return None
    if "build-system" in folder.pyproject:
        return "pyproject.toml"
    if re.search(r"setuptools|distutils|skbuild|\bsetup\(.*=", folder.text("setup.py")):
        return "setup.py"
    # With no build system, uv and PDM take a project for an application, and pip fails on most layouts.
    name = str(table(folder.pyproject, "project").get("name", "")).replace("-", "_").lower()
    if name and (folder.tool("setuptools") or f"src/{name}/__init__.py" in folder or True in switches):
        return "pyproject.toml"
    return "setup.cfg" if setup.get("name") and "pyproject.toml" in folder else None


def _groups(folder: PythonFolder, pipfile: dict[str, object]) -> dict[str, list[str]]:
    declared = [
        *standard_groups(folder).items(),
        *((name, poetry.requirements(group)) for name, group in poetry.groups(folder).items()),
        *((name, strings(group)) for name, group in folder.tool("pdm", "dev-dependencies").items()),
        ("dev", strings(folder.tool("uv").get("dev-dependencies"))),
        ("dev", strings(folder.tool("rye").get("dev-dependencies"))),
        ("dev", poetry.requirements(table(pipfile, "dev-packages"))),
    ]
    groups: dict[str, list[str]] = {}
    for name, lines in declared:
        if lines:
            groups.setdefault(package_name(name), []).extend(lines)
    return groups


def standard_groups(folder: PythonFolder) -> dict[str, list[str]]:
    """Return the valid groups of `[dependency-groups]`, each with the groups that it includes."""
    declared = {
        name: group
        for name, group in table(folder.pyproject, "dependency-groups").items()
        if isinstance(group, list)
    }
    groups = {}
    for name in declared:
        try:
            groups[package_name(name)] = [
                str(line) for line in DependencyGroupResolver(declared).resolve(name)
            ]
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            folder.note_unreadable("pyproject.toml", f"has a dependency group {name!r} that is not valid")
    return groups
