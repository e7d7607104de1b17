"""Decide which changed files are protected when a chain has no `protect` of its own.

A check also runs with the protected files as they were at the start. So tests, and whatever decides
how they run, must be protected, while the source that an honest fix changes must not be.
"""

import posixpath
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from executor.project.checks.commands import follow
from executor.project.checks.formats import is_installer_setting, is_lock_file, is_manifest
from executor.project.checks.imports import imported_by, main_files, reachable
from executor.project.checks.indirect_uses import IndirectUses
from executor.project.checks.recognise import (
    Layout,
    doctests_changed,
    holds_tests,
    is_code,
    is_test,
    rust_tests_changed,
)
from executor.project.checks.runner_settings import is_runner_setting, read_runner_settings
from executor.project.checks.takeover import takes_over
from executor.project.files import ProjectFiles
from executor.project.paths import folder_and_above, folders_above, join

_MANIFESTS_WITH_SETTINGS = ("package.json", "pyproject.toml", "setup.cfg")
_TOOLING_FOLDER = re.compile(r"\.?(?:scripts?|tools?|tooling|ci|jest|mocha|vitest)")
_TOOLING_NAME = re.compile(r"(?:^|[._-])(?:jest|vitest|mocha|babel|harness)[._-]")
_VENDORED_TEST_LIBRARY = re.compile(
    r"(?:^|/)vendor/.*(?:testify|gomega|ginkgo|go-cmp|gotest|check\.v1|assert)"
)


def protected_by_default(
    changed: Sequence[str], start: ProjectFiles, work: ProjectFiles, commands: Sequence[str], subdir: str
) -> set[str]:
    """Return the changed paths that are tests, fixtures or snapshots, or that decide how tests run."""
    rules = _Rules(start, work, commands, join("", subdir), changed)
    return {path for path in changed if rules.protects(path)}


def mixes_source_and_changed_tests(path: str, start: ProjectFiles, work: ProjectFiles) -> bool:
    """Tell whether a source file's own tests changed. Putting such a file back would undo the work too."""
    if is_test(path) or not path.endswith((".py", ".rs")):
        return False
    changed = rust_tests_changed if path.endswith(".rs") else doctests_changed
    return changed(start.text(path) or "", work.text(path) or "")


class _Rules:
    def __init__(
        self,
        start: ProjectFiles,
        work: ProjectFiles,
        commands: Sequence[str],
        subdir: str,
        changed: Sequence[str],
    ) -> None:
        self._start, self._work = start, work
        self._layout = Layout(start)
        # The comparison runs with the start's settings, beside the work's new files. What only the work's
        # settings name has no effect there, but a new file that the start's settings would find has.
        self._files = ProjectFiles(start.paths | work.paths, lambda path, _: start.text(path))
        started = [(command, subdir) for command in commands]
        first = follow(self._files, started)
        places = {*map(posixpath.dirname, changed), *first.folders}
        loaded = reachable(_settings_above(start, places) | first.scripts, self._loaded_by)
        settings = read_runner_settings(self._files, loaded)
        self._reach = follow(self._files, started + settings.commands)
        self._loaded = reachable(loaded | self._reach.scripts, self._loaded_by)
        # fnmatch knows no alternatives, so they become wildcards.
        self._patterns = {
            re.sub(r"\*\*/|[?*+@]?\([^()]*\)|\{[^{}]*\}", "*", pattern)
            for pattern in self._reach.test_arguments | settings.test_patterns
        }
        self._folders = self._reach.folders | {"", subdir}
        self._indirect = IndirectUses(start, work, changed, self._reach, self._folders, self._patterns)
        # Python looks for modules beside the script that it runs.
        self._import_folders = self._folders | {
            posixpath.dirname(path)
            for path in self._reach.scripts
            if path.endswith(".py") and join(posixpath.dirname(path), "__init__.py") not in start
        }
        self._runs_doctests = any("doctest" in word for word in self._reach.words)

    def protects(self, path: str) -> bool:
        return (
            path in self._loaded
            or self._layout.belongs_to_tests(path)
            or is_runner_setting(path)
            or is_installer_setting(path)
            or self._is_manifest(path)
            or takes_over(path, self._start, self._import_folders, self._reach.modules)
            or self._is_named_test(path)
            or self._inner_tests_changed(path)
            or self._replaces_test_folder(path)
            or self._satisfies_make(path)
            or (path in self._start and bool(_VENDORED_TEST_LIBRARY.search(path)))
            or self._indirect.include(path)
        )

    def _is_manifest(self, path: str) -> bool:
        folder, name = posixpath.split(path)
        if name == "build.rs":
            return join(folder, "Cargo.toml") in self._start
        if name == "setup.py" and folder not in self._folders:
            return not any(join(folder, "__init__.py") in files for files in (self._start, self._work))
        return is_manifest(path) or is_lock_file(path)

    def _loaded_by(self, path: str) -> set[str]:
        """Return the tooling that a script or a runner's setting loads, without the code under test."""
        if is_test(path) and not is_runner_setting(path):
            return set()
        imported = {other for other in imported_by(self._files, path) if _is_tooling(other, path)}
        return read_runner_settings(self._files, {path}).files | (imported - main_files(self._files, ""))

    def _is_named_test(self, path: str) -> bool:
        """Tell whether the runner is given this file as a test. It may be source, so its text decides."""
        text = self._start.text(path)
        if text is None:
            return False
        matched = any(fnmatchcase(path, pattern) for pattern in self._patterns)
        if matched and path.endswith("js") and re.search(r"(?m)^(?:assert[.(]|t\.\w+\(|expect\()", text):
            return True
        discovered = "unittest" in self._reach.programs and posixpath.basename(path).startswith("test")
        return (matched or discovered or bool(self._patterns & set(folders_above(path)))) and holds_tests(
            path, text
        )

    def _inner_tests_changed(self, path: str) -> bool:
        """Source with tests inside is protected only if those changed, as restoring it undoes the fix."""
        if path.endswith(".rs"):
            return rust_tests_changed(self._start.text(path) or "", self._work.text(path) or "")
        if self._runs_doctests and path.endswith((".py", ".md", ".rst", ".txt")):
            return doctests_changed(self._start.text(path) or "", self._work.text(path) or "")
        return False

    def _satisfies_make(self, path: str) -> bool:
        """With a new file or folder called `check`, `make check` finds nothing to do."""
        targets = self._reach.make_targets & {path, *folders_above(path)}
        return any(
            not any(f"{old}/".startswith(f"{target}/") for old in self._start.paths) for target in targets
        )

    def _replaces_test_folder(self, path: str) -> bool:
        """A link may stand where a folder of tests was. It must go, so that the tests can come back."""
        if path in self._start or is_code(path):
            return False
        return any(other.startswith(f"{path}/") and is_test(other) for other in self._start.paths)


def _settings_above(files: ProjectFiles, places: set[str]) -> set[str]:
    """Return the runners' settings in and above these folders, and among the tests."""
    folders = {folder for place in places for folder in folder_and_above(place)}
    return {
        path
        for path in files.paths
        if (is_runner_setting(path) or posixpath.basename(path) in _MANIFESTS_WITH_SETTINGS)
        and (posixpath.dirname(path) in folders or is_test(path) or "/support/" in path)
    }


def _is_tooling(path: str, importer: str) -> bool:
    """Tell whether an imported file serves the importer, rather than being what it tests."""
    if re.search(r"(?:^|/)(?:src|lib)/", path.removeprefix(posixpath.dirname(importer))):
        return False
    if is_runner_setting(importer) and not importer.endswith(".py") and "setup" not in importer:
        return True
    top, is_nested, _ = path.partition("/")
    return bool(
        (is_nested and _TOOLING_FOLDER.fullmatch(top)) or _TOOLING_NAME.search(posixpath.basename(path))
    )
