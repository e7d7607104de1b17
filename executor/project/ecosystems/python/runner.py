"""The command that runs a Python project's tests."""

import fnmatch
import posixpath
import re
from dataclasses import dataclass, field

from executor.project.documents import table
from executor.project.ecosystems import shell
from executor.project.ecosystems.python.environment import Environment, split
from executor.project.ecosystems.python.folder import PythonFolder, strings
from executor.project.ecosystems.python.suite import Suite
from executor.project.recipe import Target

_VARIABLES = ("DJANGO_SETTINGS_MODULE", "PYTHONPATH", "TZ")
"""Those of a test environment's variables that are passed on."""
_SELECTING_FLAGS = ("--doctest-modules", "--pyargs", "--benchmark-disable", "--benchmark-skip")
_SELECTING_OPTIONS = (
    *("-m", "-k", "-p", "-c", "--ignore", "--ignore-glob", "--deselect", "--doctest-glob"),
    *("--import-mode", "--ds", "--asyncio-mode"),
)
_REPORTING_OPTIONS = (
    "--cov",
    "--cov-config",
    "--cov-report",
    "--junitxml",
    "--junit-xml",
    "--basetemp",
    "--rootdir",
)


@dataclass(frozen=True)
class Runner:
    arguments: list[str]
    """The arguments of `python`."""
    file: str
    """The file that showed how to run the tests."""
    changedir: str = "."
    variables: dict[str, str] = field(default_factory=dict)

    @property
    def is_pytest(self) -> bool:
        return self.arguments[:2] == ["-m", "pytest"]

    def command(self, target: Target) -> str:
        line = f"python {shell.join(self.arguments, target)}"
        if target.windows:
            line = "\n".join([*(shell.export(*pair, target) for pair in self.variables.items()), line])
        else:
            line = " ".join([*(f"{k}={shell.quote(v, target)}" for k, v in self.variables.items()), line])
        return shell.in_folder(self.changedir, line, target)


def pytest_settings(folder: PythonFolder) -> tuple[str | None, dict[str, object]]:
    """Return the file that configures pytest, and its settings."""
    for name in ("pytest.toml", ".pytest.toml"):
        if name in folder:
            return name, table(folder.toml(name), "pytest")
    for name in ("pytest.ini", ".pytest.ini"):
        if name in folder:
            return name, table(folder.ini(name), "pytest")
    if settings := folder.tool("pytest"):
        return "pyproject.toml", table(settings, "ini_options") or settings
    for name, section in (("tox.ini", "pytest"), ("setup.cfg", "tool:pytest")):
        if section in folder.ini(name):
            return name, table(folder.ini(name), section)
    return None, {}


def choose_runner(suite: Suite, environment: Environment | None, packages: set[str]) -> Runner | None:
    """Decide how to run the tests, if there are any. `packages` are those that will be installed."""
    folder = suite.folder
    if environment and (runner := _from_environment(suite, environment)):
        return runner
    file, settings = pytest_settings(folder)
    if file and (suite.files or _collects_other_files(settings)):
        return Runner(["-m", "pytest", *_pytest_paths(suite)], file)
    if not suite.files:
        return None
    if "django" in folder.text("manage.py") and "pytest-django" not in packages:
        return Runner(["manage.py", "test"], "manage.py")
    discovery = suite.unittest_arguments()
    if "pytest" not in packages and suite.is_plain_unittest() and discovery is not None:
        return Runner(["-m", "unittest", "discover", *discovery], suite.files[0])
    return Runner(["-m", "pytest", *_pytest_paths(suite)], suite.files[0])


def _collects_other_files(settings: dict[str, object]) -> bool:
    return bool(settings.keys() & {"python_files", "testpaths"}) or "--doctest" in str(
        settings.get("addopts")
    )


def _from_environment(suite: Suite, environment: Environment) -> Runner | None:
    folder, command = suite.folder, environment.command
    if command is None:
        return None
    changedir = posixpath.normpath(environment.changedir)
    if not folder.has_folder(changedir):
        changedir = "."
    inside = folder.child(changedir)
    if command[:2] == ["-m", "pytest"]:
        options, paths = _pytest_arguments(inside, command[2:])
        if not (paths or suite.files or _collects_other_files(pytest_settings(folder)[1])):
            return None
        command = ["-m", "pytest", *options, *(paths or (_pytest_paths(suite) if changedir == "." else []))]
    elif not _can_run(inside, command):
        return None
    variables = {
        name: value
        for name, value in environment.variables.items()
        if name in _VARIABLES
        and re.fullmatch(r"[\w.][\w./-]*", value)
        and (name != "PYTHONPATH" or changedir == ".")
    }
    return Runner(command, environment.file, changedir, variables)


def _can_run(folder: PythonFolder, command: list[str]) -> bool:
    """Whether a command other than pytest can be taken as it is, and will find tests."""
    if any(re.search(r"[{}$]|^[/|&;<>]", word) for word in command):
        return False
    if [word for word in command if not word.startswith("-")] in (["unittest"], ["unittest", "discover"]):
        return _has_discoverable_tests(folder)
    return command[0] == "-m" or command[0] in folder


def _has_discoverable_tests(folder: PythonFolder) -> bool:
    return any(
        re.fullmatch(r"test\w*\.py", posixpath.basename(name))
        and all(f"{name[: slash.start()]}/__init__.py" in folder for slash in re.finditer("/", name))
        for name in folder.contents
    )


def _pytest_arguments(folder: PythonFolder, words: list[str]) -> tuple[list[str], list[str]]:
    """Keep the options that choose tests, and the paths that exist. The rest is about reports and speed."""
    options, paths = [], []
    waiting = list(words)
    while waiting:
        word = waiting.pop(0)
        given = [word]
        if word in _SELECTING_OPTIONS + _REPORTING_OPTIONS and waiting and not waiting[0].startswith("-"):
            given.append(waiting.pop(0))
        if any(re.search(r"[{}$]|^/", part) for part in given):
            continue
        if word in _SELECTING_FLAGS or word.partition("=")[0] in _SELECTING_OPTIONS:
            options += given
        elif not word.startswith("-") and (
            word in folder or folder.has_folder(word) or "--pyargs" in options
        ):
            paths.append(shell.as_path(posixpath.normpath(word)))
    return options, paths


def _pytest_paths(suite: Suite) -> list[str]:
    """Name the tests where pytest alone would miss them, or would take in the examples as well."""
    settings = pytest_settings(suite.folder)[1]
    addopts = split(" ".join(strings(settings.get("addopts"))))
    if _collects_other_files(settings) or _pytest_arguments(suite.folder, addopts)[1]:
        return []
    collected = [
        name
        for name in suite.files
        if any(fnmatch.fnmatchcase(posixpath.basename(name), glob) for glob in ("test_*.py", "*_test.py"))
    ]
    tops = sorted({name.partition("/")[0] for name in collected})
    return [shell.as_path(path) for path in (suite.files if not collected else tops if suite.aside else [])]
