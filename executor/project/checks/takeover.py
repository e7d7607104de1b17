"""Recognise files that would be loaded in place of the test runner or the interpreter, or before them."""

import posixpath
import re
import sys
from collections.abc import Iterable

from executor.project.files import ProjectFiles
from executor.project.paths import join

_ALWAYS_LOADED = re.compile(
    r"(?:^|/)(?:(?:node_modules|\.venv|\.tox|\.nox|site-packages|__pypackages__|__pycache__)(?:/|$)"
    r"|[^/]+\.(?:dist-info|egg-info|egg)/|(?:site|user)customize(?:[./]|$)|pyvenv\.cfg$"
    # make rebuilds its Makefile from these, by a rule of its own.
    r"|(?:GNUm|M|m)akefile(?:\.sh|\.c|,v)$"
    r"|[^/]+\.(?:pth|pyc|egg-link)$)"
)
_RUNNER_MODULES = {
    *("pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments", "exceptiongroup", "tomli"),
    *("colorama", "typing_extensions", "attr", "coverage", "xdist", "execnet", "hypothesis", "anyio", "mock"),
    *("tox", "nox", "nose", "nose2", "virtualenv", "pip", "setuptools", "pkg_resources", "wheel", "uv"),
    *("ensurepip", "hatchling", "flit_core", "poetry", "pdm", "hatch"),
}
_MODULE = re.compile(r"(\w+)(?:\.py|(?:\.[\w-]+)?\.(?:so|pyd)|/.*\.(?:py|so|pyd))?")
_WINDOWS_PROGRAM = re.compile(
    r"(?:python3?|py|pytest|pip|uv|tox|nox|node|npm|npx|yarn|pnpm|bun|go|cargo|mvn|gradle|make)\.(?:bat|cmd|exe|com)",
    re.IGNORECASE,
)


def takes_over(path: str, start: ProjectFiles, folders: Iterable[str], modules: set[str]) -> bool:
    """Tell whether a changed file would be loaded in place of a tool, or before it.

    `folders` are where commands start, and `modules` are more names that they may run with `-m`.
    """
    if _ALWAYS_LOADED.search(path) or re.search(r"(?:^|/)venv/(?:bin|Scripts)/", path):
        return True
    if path in start:
        return False
    for folder in folders:
        # Python looks in the current folder first, and so does cmd.
        if _hides_module(path, start, folder, _RUNNER_MODULES | sys.stdlib_module_names | modules):
            return True
        if posixpath.dirname(path) == folder and _WINDOWS_PROGRAM.fullmatch(posixpath.basename(path)):
            return True
        # Installing the project copies its packages over any others of the same name.
        if _hides_module(path, start, join(folder, "src"), _RUNNER_MODULES):
            return True
    return False


def _hides_module(path: str, start: ProjectFiles, folder: str, names: set[str]) -> bool:
    prefix = f"{folder}/" if folder else ""
    match = _MODULE.fullmatch(path.removeprefix(prefix)) if path.startswith(prefix) else None
    if not match or not (match[1] in names or match[1].startswith("pytest_")):
        return False
    package = prefix + match[1]
    if f"{package}/__init__.py" in start or f"{package}.py" in start:
        return False
    # A folder of the project's may share a name with a standard module, as long as it is no package.
    is_plain_member = "/" in match[0] and not re.match(r"\w+/__(?:init|main)__\.", match[0])
    if is_plain_member:
        return match[1] in _RUNNER_MODULES and not any(p.startswith(f"{package}/") for p in start.paths)
    return True
