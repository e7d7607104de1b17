"""Runs a test script so that it ends by itself and needs no network."""

import re
from dataclasses import dataclass

from executor.project.ecosystems.node.linters import lacks_settings
from executor.project.ecosystems.node.managers import Manager
from executor.project.ecosystems.node.packages import Package
from executor.project.ecosystems.node.scripts import commands, reached, scripts_called, steps, with_hooks
from executor.project.ecosystems.shell import quote, quote_script
from executor.project.recipe import Target

_ONLINE = re.compile(
    r"(?:(?:npm|pnpm|yarn|yarn npm|bun) (?:audit|outdated|view|install|ci|dlx)|aud|nsp|snyk|audit-ci|retire"
    r"|better-npm-audit|codecov|coveralls|codeclimate-test-reporter|david|ncu)(?: |$)"
)
_WATCH_FLAG = re.compile(r" --watch(?:All)?(?:=true)?(?= |$)(?! false)")
_SHORT_WATCH_FLAG = re.compile(r"(\b(?:mocha|ava|vitest|tsc|tap)\b[^|&;]*?) -w(?= |$)")
_VITEST_WATCH = re.compile(r"\bvitest (?:watch|dev)(?= |$)")
_ENDING_FLAGS = {"ng test": "--watch=false", "karma start": "--single-run"}
"""These watch unless they are told not to, whatever CI is set to."""
_DEEPEST = 8
_MOST_SCRIPTS = 200


@dataclass
class ScriptRunner:
    """Writes the commands for one package's scripts. A script is taken apart only where it must be."""

    package: Package
    manager: Manager
    target: Target
    installed: frozenset[str]
    """The names of the dependencies, which `npx` finds with no network."""
    notes: list[str]
    _opened: int = 0

    def run(self, name: str, depth: int = 0) -> list[str]:
        """Return the commands that run a script, which are none if no step of it can run."""
        names = [name] if self.manager.berry else with_hooks(name, self.package)
        scripts = [self.package.scripts[each] for each in names]
        self._opened += 1
        if depth > _DEEPEST or self._opened > _MOST_SCRIPTS or not any(map(self._needs_change, scripts)):
            return [self.by_name(name)]
        return [
            command for script in scripts for step in steps(script) for command in self._step(step, depth)
        ]

    def by_name(self, name: str) -> str:
        # `bun test` is Bun's own runner, and not the script.
        if name == "test" and self.manager.name != "bun":
            return f"{self.manager.name} test"
        return f"{self.manager.name} run {quote(name, self.target)}"

    def shell(self, text: str) -> str:
        """Run text as a script would be run, with the package's programs on PATH."""
        if self.manager.berry:
            return f"yarn exec {quote_script(text, self.target)}"
        if self.manager.name == "npm":
            return f"npm exec --call {quote_script(text, self.target)}"
        if self.manager.name == "pnpm":
            return f"pnpm --shell-mode exec {quote_script(text, self.target)}"
        return f"{'cmd /c' if self.target.windows else 'sh -c'} {quote_script(text, self.target)}"

    def _step(self, step: str, depth: int) -> list[str]:
        parts = commands(step)
        if any(map(self._is_online, parts)):
            self.notes.append(
                f"A step of the tests in {self.package.source} needs the network, so it is left out: "
                f"{step[:80]!r}. Name another command with --test."
            )
            # What only passes its output on to an uploader still runs.
            before, pipe, _ = step.rpartition(" | ")
            return self._step(before, depth + 1) if pipe and depth < _DEEPEST else []
        if len(parts) == 1 and lacks_settings(parts[0], self.package):
            self.notes.append(
                f"A step of the tests in {self.package.source} has no settings file, so it is left out: "
                f"{step[:80]!r}. Name another command with --test."
            )
            return []
        if len(parts) == 1 and (called := self._plain_call(step, parts[0])):
            return [command for name in called for command in self.run(name, depth + 1)]
        return [self.shell(_without_watching(step))]

    def _plain_call(self, step: str, words: list[str]) -> list[str]:
        """Name the scripts that a step runs, if it gives them no variable and no argument."""
        called = scripts_called(words, self.package)
        others = [word for word in words[1:] if word not in ("run", "run-script", "-s", "--silent", *called)]
        many = words[0].startswith(("run-", "npm-run-all"))
        plain = step.startswith(words[0]) and (many or not others)
        return [name for name in called if not name.startswith("-")] if plain else []

    def _needs_change(self, script: str) -> bool:
        return any(
            self._is_online(words)
            or lacks_settings(words, self.package)
            or _without_watching(" ".join(words)) != " ".join(words)
            for words in reached(script, self.package)
        )

    def _is_online(self, words: list[str]) -> bool:
        if words[0] in ("npx", "bunx"):
            words = [word for word in words[1:] if not word.startswith("-")]
            # A program's name may differ from its package's, so only a version shows that npx must fetch it.
            name, versioned, _ = "".join(words[:1])[1:].partition("@")
            if versioned and words[0][0] + name not in self.installed:
                return True
        return bool(_ONLINE.match(" ".join(words))) or any("coveralls/bin" in word for word in words[:2])


def _without_watching(step: str) -> str:
    step = _VITEST_WATCH.sub("vitest run", _SHORT_WATCH_FLAG.sub(r"\1", _WATCH_FLAG.sub("", step)))
    for runner, flag in _ENDING_FLAGS.items():
        if re.search(rf"\b{runner}\b[^|&;]*$", step) and not re.search(r"watch|single-?run", step, re.I):
            return f"{step} {flag}"
    return step
