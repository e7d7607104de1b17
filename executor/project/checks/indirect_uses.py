"""Recognise files that tests or their runner use, though neither a name nor a setting marks them as tests."""

import posixpath
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cached_property

from executor.project.checks.commands import Reach
from executor.project.checks.formats import reader_for
from executor.project.checks.imports import JS_SUFFIXES, imported_by, reachable, resolve_file
from executor.project.checks.python_manifests import read_requirements
from executor.project.checks.recognise import holds_tests, is_code, is_test
from executor.project.documents import keyed_strings, parse_json, parse_or_empty, parse_toml, table
from executor.project.files import ProjectFiles
from executor.project.paths import folders_above, join

_EXPECTED_OUTPUT = re.compile(r"(?:^|[/._-])(?:expected|golden|approved)(?:[/._-]|$)", re.IGNORECASE)
_USES_A_FRAMEWORK = re.compile(r"(?m)^(?:import|from) (?:pytest|unittest)\b|^[ \t]+self\.assert[A-Z]")
_SAMPLE = 20
"""How many of the files that a pattern matches are read, to tell whether they are tests."""


class IndirectUses:
    """Tells which changed files the tests use in a way that their names do not show.

    `folders` are where the checks start, and `patterns` are where their runners look for tests.
    """

    def __init__(
        self,
        start: ProjectFiles,
        work: ProjectFiles,
        changed: Sequence[str],
        reach: Reach,
        folders: set[str],
        patterns: set[str],
    ) -> None:
        self._start, self._work, self._changed = start, work, changed
        self._reach, self._folders, self._patterns = reach, folders, patterns
        self._selects_tests: dict[str, bool] = {}

    def include(self, path: str) -> bool:
        if self._is_program(path):
            return True
        if path in self._start:
            return self._is_expected_output(path) or self._is_inherited_test(path)
        return self._is_collected(path) or self._hides_dependency(path)

    @cached_property
    def _tests(self) -> list[str]:
        return [path for path in self._start.paths if is_test(path) and is_code(path)]

    @cached_property
    def _imported_by_tests(self) -> set[str]:
        return {path for test in self._tests for path in imported_by(self._start, test)}

    def _is_program(self, path: str) -> bool:
        """A program that the command runs may come from a folder on PATH, or from a local package."""
        folder, name = posixpath.split(path)
        if folder in self._reach.program_folders and name in self._reach.programs:
            return True
        for package in folders_above(path)[:-1]:
            manifest = parse_or_empty(parse_json, self._start.text(join(package, "package.json")))
            programs = table(manifest, "bin") or {str(manifest.get("name")): manifest.get("bin")}
            files = (str(file) for program, file in programs.items() if program in self._reach.programs)
            if any(path in resolve_file(self._start, package, file) for file in files):
                return True
        return False

    def _is_expected_output(self, path: str) -> bool:
        if is_code(path) or not (match := _EXPECTED_OUTPUT.search(path)):
            return False
        # A test may build the file's name, so the word that marks it is all that is looked for.
        word = re.escape(match[0].strip("/._-"))
        in_a_path = re.compile(rf"""["'`][\w./*{{}}$-]*{word}[\w./*{{}}$-]*["'`]""")
        return any(posixpath.basename(path) in each for each in self._reach.words) or any(
            in_a_path.search(self._start.text(test) or "") for test in self._tests
        )

    def _is_inherited_test(self, path: str) -> bool:
        text = self._start.text(path) or "" if path.endswith(".py") else ""
        defines_tests = holds_tests(path, text) and bool(_USES_A_FRAMEWORK.search(text))
        return defines_tests and path in self._imported_by_tests

    def _is_collected(self, path: str) -> bool:
        """Tell whether the runner would import this new file. Even with no test, it could alter others."""
        folder, name = posixpath.split(path)
        if name == "__init__.py" and folder in self._folders:
            return True
        if "unittest" in self._reach.programs and fnmatchcase(name, "test*.py"):
            return path not in self._used_by_source
        return is_code(path) and any(
            _matches(path, pattern) and self._is_pattern_of_tests(pattern) for pattern in self._patterns
        )

    def _is_pattern_of_tests(self, pattern: str) -> bool:
        if pattern not in self._selects_tests:
            files = sorted(path for path in self._start.paths if is_code(path) and _matches(path, pattern))
            sample = files[:: len(files) // _SAMPLE + 1]
            tests = sum(holds_tests(path, self._start.text(path) or "") for path in sample)
            # Tests that lie beside the source have names that tell them from it, which the runner goes by.
            is_named = any(is_test(path) for path in files) and not all(map(is_test, files))
            self._selects_tests[pattern] = 2 * tests > len(sample) and not is_named
        return self._selects_tests[pattern]

    @cached_property
    def _used_by_source(self) -> set[str]:
        """The new files that the changed source, or a test as it was at the start, leads to."""
        mixed = ProjectFiles(
            self._work.paths, lambda path, _: (self._start if is_test(path) else self._work).text(path)
        )
        roots = [*self._tests, *(path for path in self._changed if path in self._start)]
        return reachable(roots, lambda path: imported_by(mixed, path) - self._start.paths)

    def _hides_dependency(self, path: str) -> bool:
        """Python finds a module in the current folder before an installed one of the same name."""
        for folder in self._folders.intersection(folders_above(path)):
            inside = path.removeprefix(folder).lstrip("/")
            if (match := re.fullmatch(r"(\w+)(?:/__init__)?\.py", inside)) and match[1] in self._dependencies:
                return join(folder, f"{match[1]}.py") not in self._start
        return False

    @cached_property
    def _dependencies(self) -> set[str]:
        """The names by which the project's Python dependencies are likely to be imported."""
        lines, own = list[str](), set[str]()
        for path in self._start.paths:
            if posixpath.basename(path) == "pyproject.toml":
                document = parse_or_empty(parse_toml, self._start.text(path))
                own.add(str(table(document, "project").get("name")))
                for keys, value in keyed_strings(document):
                    if any("dependenc" in key for key in keys):
                        lines.append(keys[-1] or value)
            elif reader_for(path) is read_requirements:
                lines += (self._start.text(path) or "").splitlines()
        names = {match[0] for line in lines if (match := re.match(r"\w[\w.-]*", line))} - own
        return {re.sub(r"[-.]", "_", name.lower()) for name in names}


def _matches(path: str, pattern: str) -> bool:
    """JavaScript's runners load all of a folder that they are given. Python's go by the file's name."""
    return fnmatchcase(path, pattern) or (path.endswith(JS_SUFFIXES) and pattern in folders_above(path))
