"""Python projects: what to install into `.venv`, and how to run the tests."""

import posixpath

from executor.project.ecosystems.python.folder import PythonFolder
from executor.project.ecosystems.python.hatch import hatch_environment
from executor.project.ecosystems.python.inputs import setup_inputs
from executor.project.ecosystems.python.install import Installer
from executor.project.ecosystems.python.manifest import read_manifest
from executor.project.ecosystems.python.needs import requirements_files
from executor.project.ecosystems.python.runner import choose_runner, pytest_settings
from executor.project.ecosystems.python.selection import declared_needs, undeclared_needs
from executor.project.ecosystems.python.suite import Suite
from executor.project.ecosystems.python.tox import tox_environment
from executor.project.ecosystems.python.versions import DEFAULT_PYTHON, python_version
from executor.project.ecosystems.python.workspace import members
from executor.project.ecosystems.shell import UnquotableError, in_folder
from executor.project.files import ProjectFiles
from executor.project.recipe import Finding, Recipe, Target

_MANIFESTS = ("pyproject.toml", "setup.py", "Pipfile")
_PARTS_OF_A_PROJECT = ("test", "tests", "testing", "doc", "docs", "requirements")


def detect(files: ProjectFiles, folder: str, target: Target) -> Recipe | None:
    project = PythonFolder(files, folder)
    markers = list(_MANIFESTS)
    if posixpath.basename(folder) not in _PARTS_OF_A_PROJECT:
        markers += [
            *requirements_files(project),
            "setup.cfg",
            "tox.ini",
            "tox.toml",
            "pytest.ini",
            "manage.py",
        ]
    if "__init__.py" in project and folder:
        markers.remove("setup.py")  # Inside a package it is a module like any other.
    source = next((name for name in markers if name in project), None)
    return _recipe(project, source, target) if source else None


def detect_bare(files: ProjectFiles, folder: str, target: Target) -> Recipe | None:
    """Return a recipe for a folder that has Python tests and no file that describes a project."""
    project = PythonFolder(files, folder)
    tests = Suite(project).files
    return _recipe(project, tests[0], target) if tests else None


def _recipe(folder: PythonFolder, source: str, target: Target) -> Recipe:
    manifest, suite = read_manifest(folder), Suite(folder)
    source = manifest.file or source
    asked = python_version(manifest)
    python = asked or Finding(DEFAULT_PYTHON, folder.path(source))
    image = Finding(f"python:{python.value}-bookworm", python.source)
    environment = tox_environment(folder, python.value) or hatch_environment(folder)
    needs = declared_needs(manifest, suite, environment)
    runner = choose_runner(suite, environment, manifest.packages(needs))
    undeclared = undeclared_needs(manifest, suite, runner, needs)
    has_tested_member = any(Suite(folder.child(path)).files for path in members(folder))
    if has_tested_member and 'name = "pytest"' not in folder.text("uv.lock"):
        undeclared = sorted({"pytest", *undeclared})
    setup = test = None
    try:
        setup = Installer(manifest, suite, needs, undeclared, asked.value if asked else None, target).setup(
            source
        )
        tests = [Finding(runner.command(target), folder.path(runner.file))] if runner else []
        if not (runner and (environment or "testpaths" in pytest_settings(folder)[1])):
            tests += _tests_of_members(folder, target)
        test = Finding("\n".join(each.value for each in tests), tests[0].source) if tests else None
    except UnquotableError as error:
        folder.note(str(error))
    return Recipe(image, setup, setup_inputs(manifest, needs), test, tuple(folder.notes))


def _tests_of_members(root: PythonFolder, target: Target) -> list[Finding]:
    """Run each workspace member's tests in its own folder, since several may have a package named `tests`."""
    tests = []
    for path in members(root):
        member = root.child(path)
        manifest, suite = read_manifest(member), Suite(member)
        if suite.files and (
            runner := choose_runner(suite, None, manifest.packages(declared_needs(manifest, suite, None)))
        ):
            tests.append(Finding(in_folder(path, runner.command(target), target), member.path(runner.file)))
    return tests
