"""A project's test files, and what they show of how to run them."""

import posixpath
import re
import sys
from functools import cached_property

from executor.project.ecosystems.python.folder import PythonFolder

_TEST_FILE = re.compile(r"(test[^/]*|[^/]*_tests?)\.py")
_ASIDE = re.compile(
    r"(^|/)(\.[^/]+|venv|site-packages|node_modules|_?vendor(ed)?|third_party)/"
    r"|^(docs?|examples?|samples?|bench(marks?)?|scripts|tools|build|dist|templates?|contrib)/"
)
_MOST_FILES = 300
"""How many test files are read, since each read may start a process."""


def _nested_projects(folder: PythonFolder) -> tuple[str, ...]:
    """Name the folders below that are projects of their own, each with a slash at its end."""
    markers = ("pyproject.toml", "setup.py", "Pipfile", "requirements.txt")
    found = {posixpath.dirname(name) for name in folder.contents if posixpath.basename(name) in markers}
    return tuple(
        f"{path}/"
        for path in found - {""}
        if f"{path}/__init__.py" not in folder and not re.search(r"(^|/)test", path)
    )


class Suite:
    def __init__(self, folder: PythonFolder) -> None:
        self.folder = folder
        named = [name for name in folder.contents if _TEST_FILE.fullmatch(posixpath.basename(name))]
        self._nested = _nested_projects(folder)
        self.aside = [name for name in named if self._is_aside(name)]
        """Files that are named like tests but belong to examples, documents or another project."""
        own = sorted(set(named) - set(self.aside), key=lambda name: (name.count("/"), name))
        self.files = [name for name in own[:_MOST_FILES] if self._holds_tests(name)] + own[_MOST_FILES:]
        self.conftests = [
            name
            for name in folder.contents
            if posixpath.basename(name) == "conftest.py" and not self._is_aside(name)
        ]

    def _is_aside(self, name: str) -> bool:
        return bool(_ASIDE.search(name)) or name.startswith(self._nested)

    def _holds_tests(self, name: str) -> bool:
        pattern = r"^[ \t]*(async )?def (test|load_tests)|^class (Test|\w+\(.*Test)"
        return bool(re.search(pattern, self.folder.text(name), re.MULTILINE))

    @cached_property
    def text(self) -> str:
        return "\n".join(self.folder.text(name) for name in (self.conftests + self.files)[:_MOST_FILES])

    @cached_property
    def imports(self) -> set[str]:
        """The modules of other packages that the tests cannot be loaded without."""
        found = set(re.findall(r"^(?:import (\w+)|from (\w+)[\w.]* import )", self.text, re.MULTILINE))
        own = {
            part.removesuffix(".py")
            for name in self.folder.contents
            if name.endswith(".py")
            for part in name.split("/")
        }
        return {plain or dotted for plain, dotted in found} - own - sys.stdlib_module_names

    def is_plain_unittest(self) -> bool:
        """Whether unittest would find every test that pytest would."""
        needs_pytest = r"^(async )?def test|^class Test\w*(\((object)?\))?:|^\s*(import|from) pytest"
        return (
            "unittest" in self.text
            and not self.conftests
            and not re.search(needs_pytest, self.text, re.MULTILINE)
        )

    def unittest_arguments(self) -> list[str] | None:
        """Return the arguments with which `unittest discover` reaches every file, if there are any."""
        if not self.files or not all(posixpath.basename(name).startswith("test") for name in self.files):
            return None
        folders = {posixpath.dirname(name) for name in self.files}
        start = posixpath.commonpath(list(folders))
        # Discovery only goes down into packages.
        if any(len(self._package_root(folder)) > len(start) for folder in folders):
            return None
        top = self._package_root(start)
        if start.startswith("-"):
            return None
        return (["-s", start] if start else []) + (["-t", top or "."] if top != start else [])

    def _package_root(self, folder: str) -> str:
        while folder and f"{folder}/__init__.py" in self.folder:
            folder = posixpath.dirname(folder)
        return folder
