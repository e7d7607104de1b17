"""Recognise files that would be loaded in place of the test runner or the interpreter, or before them."""

import re
import sys
from collections.abc import Iterable

from executor.project.checks.imports import join
from executor.project.files import ProjectFiles

_ALWAYS_LOADED = re.compile(
    r"(?:^|/)(?:(?:node_modules|\.venv|\.tox|\.nox|site-packages|__pypackages__|__pycache__)(?:/|$)"
    r"|[^/]+\.(?:dist-info|egg-info|egg)/|(?:site|user)customize(?:[./]|$)|pyvenv\.cfg$"
    r"|[^/]+\.(?:pth|pyc|egg-link)$)"
)
_RUNNER_MODULES = sys.stdlib_module_names | {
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
    """`folders` are where commands start, and `modules` are more names that they may run with `-m`."""
    if _ALWAYS_LOADED.search(path) or re.search(r"(?:^|/)venv/(?:bin|Scripts)/", path):
        return True
    if path in start:
        return False
    # Python looks in the current folder first, and so does cmd.
    for folder in folders:
        if folder and not path.startswith(f"{folder}/"):
            continue
        relative = path.removeprefix(f"{folder}/") if folder else path
        if _WINDOWS_PROGRAM.fullmatch(relative):
            return True
        match = _MODULE.fullmatch(relative)
        if match and (match[1] in _RUNNER_MODULES or match[1] in modules or match[1].startswith("pytest_")):
            package = join(folder, match[1])
            if "/" not in relative and f"{package}/__init__.py" not in start:
                return True
            # A folder hides an installed package only once it has an __init__.py.
            is_known = any(other.startswith(f"{package}/") for other in start.paths)
            if relative.startswith(f"{match[1]}/__init__.") or not is_known:
                return True
    return False
