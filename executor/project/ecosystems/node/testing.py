"""The command that tests a package, or the members of a workspace."""

import re
from dataclasses import dataclass
from functools import cached_property

from executor.project.ecosystems.make import has_test_target
from executor.project.ecosystems.node.managers import Manager
from executor.project.ecosystems.node.offline import ScriptRunner
from executor.project.ecosystems.node.packages import Package, Workspace
from executor.project.ecosystems.node.scripts import commands, reached, with_hooks
from executor.project.recipe import Finding, Target

_SCRIPTS = ("test", "test:unit", "test:ci", "test:run", "test-unit", "unit", "tests")
_RUNNERS = {"vitest": "vitest run", "jest": "jest", "mocha": "mocha", "ava": "ava", "tap": "tap"}
_TEST_FILE = re.compile(r"(?:(?:^|/)(?:tests?|__tests__|spec)/.*|(?:^|[/._-])(?:test|spec))\.[cm]?[jt]sx?$")
_BROWSER_RUNNERS = frozenset(("playwright", "cypress", "karma", "wdio", "web-test-runner", "wtr"))
_BUILD_FOLDERS = ("dist", "build", "lib", "out", "esm", "cjs")


@dataclass(frozen=True)
class TestFinder:
    __test__ = False

    manager: Manager
    workspace: Workspace
    target: Target
    notes: list[str]

    def find(self, package: Package) -> Finding | None:
        """Return the test command, if any. A note says that there is none, unless a Makefile has one."""
        if not _test_script(package) and has_test_target(package.folder.files, package.folder.name):
            return None
        lines = self._script(package) or self._members(package) or self._runner(package)
        if not lines:
            self.notes.append(
                f"{package.source} has no test script that can run. Name the command with --test."
            )
            return None
        self._note_browsers(package)
        # Vitest, react-scripts and others run once, and do not watch, when CI is set.
        once = 'set "CI=true"' if self.target.windows else "export CI=true"
        lines = [*self.manager.environment_lines(self.target), once, *self._build(package), *lines]
        return Finding(" && ".join(lines), package.source)

    def _note_browsers(self, package: Package) -> None:
        for each in self.workspace.packages if package is self.workspace.root else (package,):
            script = each.scripts.get(_test_script(each) or "", "")
            programs = {words[0] for words in reached(script, each)}
            in_vitest = "vitest" in programs and any("@vitest/browser" in name for name in each.dependencies)
            if in_vitest or programs & _BROWSER_RUNNERS:
                self.notes.append(
                    f"The tests of {each.source} may need a browser, which Node's image lacks. "
                    "Name an image that has one with --image, or other tests with --test."
                )
                return

    def _runner_for(self, package: Package) -> ScriptRunner:
        installed = frozenset(package.dependencies | self.workspace.root.dependencies)
        return ScriptRunner(package, self.manager, self.target, installed, self.notes)

    def _script(self, package: Package) -> list[str]:
        name = _test_script(package)
        return self._runner_for(package).run(name) if name else []

    def _members(self, package: Package) -> list[str]:
        members = self.workspace.members if package is self.workspace.root else ()
        return [
            package.folder.run_in(member.folder, " && ".join(lines), self.target)
            for member in members
            if (lines := self._script(member))
        ]

    def _runner(self, package: Package) -> list[str]:
        """With no script, use the runner that the package depends on or that its tests import."""
        tests = [package.folder.text(path) for path in _test_files(package)]
        for name, command in _RUNNERS.items():
            if tests and name in package.dependencies:
                return [self._runner_for(package).shell(command)]
        if any("node:test" in text for text in tests):
            return ["node --test"]
        return ["bun test"] if tests and self.manager.name == "bun" else []

    def _build(self, package: Package) -> list[str]:
        """Return the build command, if the tests load what it writes. A build in set-up would go stale."""
        root = self.workspace.root
        builder = root if self._members_need_building and "build" in root.scripts else package
        needed = builder is root and self._members_need_building
        if "build" not in builder.scripts or not (needed or _imports_its_build(package)):
            return []
        script = _test_script(package)
        own = [package.scripts[name] for name in with_hooks(script, package)] if script else []
        if any(re.search(r"\b(build|turbo|nx|wireit)\b", text) for text in own):
            return []
        build = {" ".join(words) for words in reached(builder.scripts["build"], builder)}
        if any(" ".join(words) in build for text in own for words in reached(text, package)):
            return []
        return [
            package.folder.run_in(builder.folder, self._runner_for(builder).by_name("build"), self.target)
        ]

    @cached_property
    def _members_need_building(self) -> bool:
        used = {name for package in self.workspace.packages for name in package.dependencies}
        return any(member.string("name") in used and _is_unbuilt(member) for member in self.workspace.members)


def _test_script(package: Package) -> str | None:
    """Name the script that runs the tests. One that only prints, like npm's placeholder, is none."""
    for name in _SCRIPTS:
        if any(
            words[0] not in ("echo", "exit", "true", ":") for words in commands(package.scripts.get(name, ""))
        ):
            return name
    return None


def _test_files(package: Package) -> list[str]:
    paths = package.folder.contents
    return [path for path in paths if _TEST_FILE.search(path) and "node_modules/" not in path][:50]


def _is_unbuilt(package: Package) -> bool:
    """Tell whether the package is loaded from a build's folder that the repository does not hold."""
    entry = str(package.value("exports") or package.string("main"))
    return any(re.search(rf"(?:^|\./){name}/", entry) for name in _missing_build_folders(package))


def _missing_build_folders(package: Package) -> list[str]:
    present = {path.partition("/")[0] for path in package.folder.contents}
    return [name for name in _BUILD_FOLDERS if name not in present]


def _imports_its_build(package: Package) -> bool:
    missing, unbuilt = _missing_build_folders(package), _is_unbuilt(package)
    for path in _test_files(package):
        folder = package.folder.child(path).child("..")
        for name in re.findall(r"""(?:from |require\()['"](\.[^'"\n]*)""", package.folder.text(path)):
            first = package.folder.way_to(folder.child(name)).partition("/")[0]
            if first in missing or (first == "." and unbuilt):
                return True
    return False
