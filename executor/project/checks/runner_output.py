"""Count the tests that a command ran, from the summaries that test runners print."""

import re
from collections.abc import Callable
from typing import NamedTuple

_MAX_LINE = 1000
"""No summary is longer, so longer lines are not searched."""
_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\([A-Z])")
_PREFIX = re.compile(r"^(?:\[(?:INFO|WARNING|ERROR)\]|[@\w./-]+[ :]test[\w:-]{0,40}:) +")
"""Maven puts a level before each line, and workspace tools put the package and its script."""
_N = r"(\d{1,9})"
_ITEM = r"\d{1,9} [a-z]+(?: [a-z]+)?"
_RAN_WORDS = {"passed", "failed", "xfailed", "xpassed", "pass", "fail", "expected fail"}
_SKIPPED_WORDS = {"skipped", "ignored", "pending", "todo", "skip"}
_PYTEST_WORD = r"\d{1,9} (?:subtests )?(?:x?passed|x?failed|skipped|deselected|warnings?|errors?|rerun)"


class _Count(NamedTuple):
    ran: int = 0
    skipped: int = 0
    doubtful: bool = False
    """Tests may have run that the line does not count, so a total of zero proves nothing."""


def _count_words(pairs: list[tuple[str, str]]) -> _Count:
    return _Count(
        sum(int(number) for number, word in pairs if word in _RAN_WORDS),
        sum(int(number) for number, word in pairs if word in _SKIPPED_WORDS),
        any(word.startswith(("error", "subtests passed")) for _, word in pairs),
    )


def _listed(match: re.Match[str]) -> _Count:
    """Read a list such as "2 failed, 3 passed, 1 skipped"."""
    return _count_words(re.findall(rf"\b{_N} ([a-z]+(?: [a-z]+)?)", match[1]))


def _labelled(match: re.Match[str]) -> _Count:
    """Read a list such as "pass: 3, skip: 1"."""
    return _count_words([(number, word) for word, number in re.findall(rf"\b([a-z]+): {_N}", match[1])])


def _ran(match: re.Match[str]) -> _Count:
    return _Count(ran=int(match[1]))


def _skipped(match: re.Match[str]) -> _Count:
    return _Count(skipped=int(match[1]))


def _total_and_skipped(match: re.Match[str]) -> _Count:
    skipped = int(match[2] or 0)
    return _Count(max(int(match[1]) - skipped, 0), skipped)


def _none_ran(_: re.Match[str]) -> _Count:
    return _Count()


def _uncounted(_: re.Match[str]) -> _Count:
    return _Count(doubtful=True)


def _compile(*rules: tuple[str, Callable[[re.Match[str]], _Count]]) -> Callable[[str], _Count | None]:
    compiled = [(re.compile(pattern), read) for pattern, read in rules]

    def count(line: str) -> _Count | None:
        return next((read(match) for pattern, read in compiled if (match := pattern.fullmatch(line))), None)

    return count


_read_summary = _compile(
    # pytest. With -qq it prints its progress and no summary.
    (rf"(?:=+ )?({_PYTEST_WORD}(?:, {_ITEM})*) in [\d.]+(?:s| seconds)(?: \([\d:]+\))?(?: =+)?", _listed),
    (r"(?:=+ )?no tests ran in [\d.]+(?:s| seconds)(?: =+)?", _none_ran),
    (r"s*\.[.sxXFE]* +\[ *\d+%\]", _uncounted),
    # node:test, tape and tap
    (rf"[#ℹ] (?:pass|fail) +{_N}", _ran),
    (r"# \{ (total: \d+[\w:, ]*) \}", _labelled),
    # mocha
    (rf"{_N} passing \(\d+[a-z]+\)", _ran),
    # jest and vitest
    (rf"Tests: +((?:{_ITEM}, )*\d+ total)", _listed),
    (rf"Tests +({_ITEM}(?: \| {_ITEM})*) \(\d+\)", _listed),
    (r"Tests +no tests|No test(?:s| files) found, exiting with code \d", _none_ran),
    # ava
    (rf"(?:[✔✖✘] )?{_N} (?:tests? (?:passed|failed)|known failures?)", _ran),
    (rf"{_N} tests? (?:skipped|todo)", _skipped),
    (r"[✖✘] Couldn.t find any files to test", _none_ran),
    # jasmine and Bun
    (rf"{_N} specs?, \d+ failures?(?:, {_N} pending specs?)?", _total_and_skipped),
    (r"No specs found|The following filters did not match any test files:", _none_ran),
    # Cargo and nextest
    (r"test result: (?:ok|FAILED)\. (\d+ passed; \d+ failed; \d+ ignored);.*", _listed),
    (r"Summary \[ *[\d.]+s\] [\d/]+ tests? run: (.*)", _listed),
    # Maven's line for one class goes on with the time, so only a module's total matches.
    (rf"Tests run: {_N}, Failures: \d+, Errors: \d+, Skipped: {_N}(?:, Flakes: \d+)?", _total_and_skipped),
    (r"No tests to run\.|Tests are skipped\.", _none_ran),
    # Gradle gives a number only when a test fails.
    (rf"{_N} tests? completed, \d+ failed(?:, {_N} skipped)?", _total_and_skipped),
    (r"> Task [\w:.-]*:test NO-SOURCE", _none_ran),
    (r"> Task [\w:.-]*[tT]est(?: UP-TO-DATE| FROM-CACHE| FAILED)?", _uncounted),
    # Tests that could not be loaded or compiled do exist, and mending that may be the task.
    (r"Test (?:Suites:|Files) +\d+ failed.*|FAIL\s.*\[(?:build|setup) failed\]", _uncounted),
    (r"BUILD FAIL(?:URE|ED).*|error: could not compile .*", _uncounted),
    # Go, for a package without tests. With -cover it leaves out the question mark.
    (r"\?\s+\S+\s+\[no test files\]|\S+\t+coverage: 0\.0% of statements", _none_ran),
)
_read_detail = _compile(
    # These are too plain to prove that a runner is speaking, so they only add to a summary.
    (rf"{_N} (?:failing|pass|fail)", _ran),
    (rf"{_N} (?:pending|skip|todo)", _skipped),
    (r"# SKIP .*", lambda _: _Count(skipped=1)),
    (rf"[#ℹ] (?:skipped|skip|todo) +{_N}", _skipped),
)
_BUN_TOTAL = re.compile(r"Ran \d+ tests? across \d+ files?\..*")
_UNITTEST_TOTAL = re.compile(rf"Ran {_N} tests? in [\d.]+s")
_UNITTEST_VERDICT = re.compile(r"(?:OK|FAILED|NO TESTS RAN)(?: \((.*)\))?")
_UNITTEST_PASS = re.compile(r"s*\.[.sxuFE]*|.* \.\.\. ok")
_GO_TEST = re.compile(r"--- (PASS|FAIL|SKIP): [^\s/]+ \([\d.]+s\)")
_GO_PACKAGE = re.compile(r"(?:ok|FAIL) *\t\S+\s+(?:[\d.]+s|\(cached\))(.*)")


class RunnerTally:
    """Feed it a command's output, a line at a time. It keeps only counters."""

    def __init__(self) -> None:
        self._ran = 0
        self._skipped = 0
        self._reported = False
        self._doubtful = False
        self._unittest_total = 0
        self._unittest_passed = False
        self._go_package_counted = False

    @property
    def ran(self) -> int | None:
        """The number of tests that passed or failed, or None if the output does not tell.

        Without `-v`, Go names only the tests that fail, so a package that passes counts as one test.
        """
        if not self._reported or (self._doubtful and not self._ran):
            return None
        return self._ran

    @property
    def skipped(self) -> int:
        return self._skipped if self._reported else 0

    def feed(self, line: str) -> None:
        if len(line) > _MAX_LINE:
            return
        # A progress display redraws its line after a carriage return.
        line = _ESCAPES.sub("", line).rstrip().rpartition("\r")[2].strip()
        line = _PREFIX.sub("", line)
        if count := self._read_unittest(line) or self._read_go(line) or _read_summary(line):
            self._reported |= not count.doubtful or bool(count.ran)
            self._add(count)
        elif count := _read_detail(line):
            self._add(count)
        elif _BUN_TOTAL.fullmatch(line):
            self._reported = True

    def _add(self, count: _Count) -> None:
        self._ran += count.ran
        self._skipped += count.skipped
        self._doubtful |= count.doubtful

    def _read_unittest(self, line: str) -> _Count | None:
        if match := _UNITTEST_TOTAL.fullmatch(line):
            self._unittest_total = int(match[1])
            return _Count(ran=self._unittest_total)
        if match := _UNITTEST_VERDICT.fullmatch(line):
            total, passed = self._unittest_total, self._unittest_passed
            self._unittest_total, self._unittest_passed = 0, False
            if found := re.search(rf"skipped={_N}", match[1] or ""):
                # A skipped class or subtest counts as skipped without being part of the total.
                skipped = int(found[1])
                return _Count(max(total - skipped, int(passed and total > 0)) - total, skipped)
        elif _UNITTEST_PASS.fullmatch(line):
            self._unittest_passed = True
        return None

    def _read_go(self, line: str) -> _Count | None:
        if match := _GO_TEST.fullmatch(line):
            self._go_package_counted = True
            return _Count(skipped=1) if match[1] == "SKIP" else _Count(ran=1)
        if line == "testing: warning: no tests to run":
            self._go_package_counted = True
        if match := _GO_PACKAGE.fullmatch(line):
            counted, self._go_package_counted = self._go_package_counted, False
            return _Count(ran=0 if counted or "[no tests to run]" in match[1] else 1)
        return None
