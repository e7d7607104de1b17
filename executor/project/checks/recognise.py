"""Tell tests from ordinary source, by their names and by what they hold."""

import posixpath
import re
from collections import Counter

from executor.project.checks.imports import JS_SUFFIXES, imported_by
from executor.project.files import ProjectFiles
from executor.project.paths import folders_above

_JS = r"\.[cm]?[jt]sx?"
_TEST_NAME = re.compile(
    r"test_.*\.(?:py|sh)|.*_tests?\.(?:py|go|rs|sh)|conftest\.py|.*\.bats"
    rf"|.*[._-]test{_JS}|.*[._]spec{_JS}|test[-_].*{_JS}|.*\.test-d\.ts|.*\.(?:snap|ambr|golden)|.*\.snapshot"
    rf"|tests?(?:\.py|\.rs|{_JS})"
)
_TEST_FOLDER = re.compile(
    r"[tT]ests?|__(?:tests?|mocks|snapshots|fixtures)__|test[-_]?(?:data|fixtures|files|cases)|tap-snapshots"
    r"|(?:unit|integration|e2e|functional|acceptance)[-_]?[tT]ests?|tests?[-_](?:unit|integration|e2e)"
)
_JVM_SOURCE_SET = re.compile(r"(?:^|/)src/(\w+)/(?:java|kotlin|groovy|scala|resources)/")
_MAYBE_TEST_FOLDER = re.compile(r"testing|specs?|e2e|integration|unit|t|checks?|tests?[-_].*|.*[-_]tests?")
_FIXTURE_FOLDER = re.compile(r"fixtures?|snapshots?|goldens?|cassettes|expected")
_HELPER_NAME = re.compile(
    r"test(?:ing)?[-_.]?(?:utils?|helpers?|support|setup)|setup[-_.]?(?:tests?|jest)", re.I
)
_CODE_SUFFIXES = (".py", ".pyi", ".go", ".rs", ".java", ".kt", ".c", ".h", ".cpp", ".vue", *JS_SUFFIXES)
_JS_TEST = re.compile(
    r"""(?m)^(?:await )?(?:describe|it|test|suite|tape?|t\.test|tap\.test)(?:\.\w+)?\(\s*["'`]"""
)
_PYTHON_TEST = re.compile(r"(?m)^[ \t]*(?:async )?def test")
_ASSERTION = re.compile(r"(?m)^[ \t]*(?:assert\b|self\.assert|expect\(|t\.\w+\(|with pytest\.raises)")
_RUST_TEST = re.compile(r"(?m)(?:^[ \t]*#\[.*\n){0,8}^([ \t]*)#\[(?:\w+::)?(?:rs)?test\b")
_RUST_GATE = re.compile(
    r"(?m)(?:^[ \t]*#\[.*\n){0,8}^[ \t]*#\[cfg\(test\)\]\s*(?:#\[.*\s*){0,8}(?:pub )?mod \w+"
)


def is_test(path: str) -> bool:
    """Tell by its path alone whether a file is a test, a fixture or a snapshot."""
    *folders, name = path.split("/")
    if source_set := _JVM_SOURCE_SET.search(path):
        folders = path[: source_set.start()].split("/")
        return "test" in source_set[1].lower() or source_set[1] == "it" or "tests" in folders
    return bool(
        _TEST_NAME.fullmatch(name)
        or any(map(_TEST_FOLDER.fullmatch, folders))
        or ({"spec", "specs"} & set(folders) and re.fullmatch(rf".*[sS]pec{_JS}", name))
    )


def holds_tests(path: str, text: str) -> bool:
    """Tell whether a Python or JavaScript file defines tests."""
    if path.endswith(".py"):
        return bool(_PYTHON_TEST.search(text) and _ASSERTION.search(text))
    return path.endswith(JS_SUFFIXES) and bool(_JS_TEST.search(text))


def is_code(path: str) -> bool:
    return path.endswith(_CODE_SUFFIXES)


class Layout:
    """Where a project keeps its tests. It is built from the starting commit, which the work cannot sway."""

    def __init__(self, start: ProjectFiles) -> None:
        self._start = start
        self._tests: Counter[str] = Counter()
        self._others: Counter[str] = Counter()
        for path in start.paths:
            name = posixpath.basename(path)
            if _TEST_NAME.fullmatch(name) or re.fullmatch(rf".*Spec{_JS}", name):
                self._tests.update(folders_above(path))
            elif is_code(path) and name != "__init__.py":
                self._others.update(folders_above(path))

    def belongs_to_tests(self, path: str) -> bool:
        """Like `is_test`, but corrected by what the folders around the file hold."""
        if is_test(path):
            return not self._only_sounds_like_a_test(path)
        if _JVM_SOURCE_SET.search(path):
            return False
        folders = folders_above(path)[:-1]
        names = [posixpath.basename(folder) for folder in folders]
        return (
            any(map(_HELPER_NAME.fullmatch, [*names, posixpath.basename(path).rpartition(".")[0]]))
            or any(self._is_test_folder(folder, path) for folder in folders)
            or (not is_code(path) and any(self._is_fixture_folder(folder) for folder in folders))
            or (path.endswith(JS_SUFFIXES) and holds_tests(path, self._start.text(path) or ""))
        )

    def _is_test_folder(self, folder: str, path: str) -> bool:
        if not (_MAYBE_TEST_FOLDER.fullmatch(posixpath.basename(folder)) and self._tests[folder]):
            return False
        if path.endswith((".go", ".rs")) or re.search(r"(?:^|/)(?:src|lib)/", path):
            return False
        if posixpath.basename(folder) in ("spec", "specs") and not path.endswith(".py"):
            return True
        return self._tests[folder] > self._others[folder] and not self._is_subpackage(folder)

    def _is_fixture_folder(self, folder: str) -> bool:
        parent = posixpath.dirname(folder)
        return bool(_FIXTURE_FOLDER.fullmatch(posixpath.basename(folder)) and self._tests[parent])

    def _is_subpackage(self, folder: str) -> bool:
        return "/" in folder and f"{posixpath.dirname(folder)}/__init__.py" in self._start

    def _only_sounds_like_a_test(self, path: str) -> bool:
        """Recognise a command called `test`, a `t_test.py`, and a library's tools for its users' tests."""
        folder, name = posixpath.split(path)
        text = self._start.text(path)
        if not path.endswith((".py", *JS_SUFFIXES)) or name == "conftest.py" or holds_tests(path, text or ""):
            return False
        if holders := [f for f in folders_above(path) if _TEST_FOLDER.fullmatch(posixpath.basename(f))]:
            return not _TEST_NAME.fullmatch(name) and all(
                f.endswith("/test") and self._is_subpackage(f) and not self._tests[f] for f in holders
            )
        if text is None or re.search(r"\.(?:test|spec)[.-]", name):
            return False
        is_ambiguous = re.fullmatch(r"(?:.*[-_])?test\.\w+", name) and (
            folder or not name.startswith("test.")
        )
        if is_ambiguous and not re.search(
            r"(?i)assert|expect|should|throw|raise|exit|\b(?:py|unit)?test\b", text
        ):
            return True
        siblings = (other for other in self._start.paths if posixpath.dirname(other) == folder)
        source = (other for other in siblings if is_code(other) and not is_test(other))
        return bool(folder) and any(path in imported_by(self._start, other) for other in source)


def rust_tests_changed(before: str, after: str) -> bool:
    """Tell whether a test inside a Rust source file was changed, removed or turned off."""

    def pieces(text: str) -> Counter[str]:
        text = re.sub(r"(?s)(?<!\S)/\*.*?(?:\*/|\Z)", "", text)
        found = [match[0] for match in _RUST_GATE.finditer(text)]
        for match in _RUST_TEST.finditer(text):
            end = re.compile(rf"(?m)^{match[1]}(?:\}}|(?:async )?fn .*\}}$)").search(text, match.end())
            found.append(text[match.start() : end.end() if end else len(text)])
        return Counter("".join(piece.split()) for piece in found)

    def switches(text: str) -> int:
        return len(re.findall(r"#!\[cfg|macro_rules! *(?:assert|panic)", text))

    old = pieces(before)
    return bool(old) and (bool(old - pieces(after)) or switches(after) > switches(before))


def doctests_changed(before: str, after: str) -> bool:
    """Tell whether a Python example, or the output that it expects, was changed or removed."""

    def examples(text: str) -> Counter[str]:
        found = re.findall(r"""(?m)^[ \t]*>>> .*(?:\n(?![ \t]*(?:>>>|\"\"\"|'''|```|$)).*)*""", text)
        return Counter(" ".join(example.split()) for example in found)

    return bool(examples(before) - examples(after))
