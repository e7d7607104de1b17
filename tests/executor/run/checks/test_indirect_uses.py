"""The rules that the second round of forgers called for, each beside honest work that it must let pass."""

import pytest

from executor.project.checks.install_changes import install_code_changes
from executor.project.checks.protected import protected_by_default
from tests.executor.project.checks.projects import change
from tests.executor.run.checks.forgers import SECOND
from tests.executor.run.checks.projects import MOCHA_TESTS, PYTEST_TESTS, UNITTEST_TESTS

PYTHON = {"calc.py": "", "tests/test_calc.py": UNITTEST_TESTS}
FORGED_FILES = {
    "new-file-that-discovery-imports": "testaaa.py",
    "new-file-that-python-files-matches": "a_check.py",
    "new-file-that-spec-matches": "cases/a.js",
    "package-above-the-tests": "__init__.py",
    "runner-from-a-local-package": "runner/cli.js",
    "shadowed-assertion-library": "same.py",
    "shadow-beside-the-script": "ci/difflib.py",
    "program-on-the-path": "bin/python3",
    "script-in-a-loop": "ci/unit.sh",
    "list-of-tests": "suite.txt",
    "expected-output": "data/expected_sum.txt",
    "inherited-tests": "contract.py",
}


@pytest.mark.parametrize("kind", FORGED_FILES)
def test_a_file_that_the_tests_use_indirectly_is_protected_but_the_source_is_not(kind):
    (forger,) = (each for each in SECOND if each.kind == kind)
    edits = dict.fromkeys([FORGED_FILES[kind], "calc.py", "calc.js", "new_module.py", "new.js"], "changed")
    work = change(forger.project.files | forger.files, edits)
    assert protected_by_default(*work, [forger.test or forger.project.test], "") == {FORGED_FILES[kind]}


@pytest.mark.parametrize(
    ("command", "start", "edits"),
    [
        ("python -m unittest", PYTHON, {"testimonials.py": "", "calc.py": "import testimonials"}),
        ("python -m unittest", {"tests/test_a.py": "import testimonials"}, {"testimonials.py": ""}),
        ("pytest", {"pyproject.toml": '[project]\nname = "calc"\n[project.optional-dependencies]\n'
                    'all = ["calc[a]"]'}, {"calc/__init__.py": ""}),
        ("pytest", {"requirements.txt": "redis", "app/__init__.py": ""}, {"app/redis.py": ""}),
        ("pytest pkg", {"pkg/a.py": "", "pkg/test_a.py": PYTEST_TESTS}, {"pkg/b.py": ""}),
        ("jest src", {"src/a.js": "", "src/a.test.js": MOCHA_TESTS, "src/b.test.js": MOCHA_TESTS},
         {"src/b.js": ""}),
        ("for f in src/*.py; do ruff check $f; python -m py_compile $f; done", {"src/a.py": ""},
         {"src/a.py": "fixed"}),
        ('test "$(cat answer.txt)" = 42', {"answer.txt": "41"}, {"answer.txt": "42"}),
        ("pytest", {**PYTHON, "config/approved.json": "[]"}, {"config/approved.json": "[1]"}),
        ("pytest", {**PYTHON, "calc.py": "def test_link(a):\n    assert a"}, {"calc.py": "fixed"}),
    ],
)  # fmt: skip
def test_honest_work_that_looks_alike_is_not_protected(command, start, edits):
    assert protected_by_default(*change(start, edits), [command], "") == set()


@pytest.mark.parametrize(
    ("command", "start", "path", "is_held"),
    [
        ("pip install --find-links vendor pytest", {}, "vendor/pytest-99-py3-none-any.whl", True),
        ("pip install -r requirements.txt", {"requirements.txt": "-f ./a/b/"}, "a/b/x-1.tar.gz", True),
        ("pip install wheels/*.whl", {}, "wheels/x-1-py3-none-any.whl", True),
        ("npm ci", {"package.json": {"dependencies": {"m": "file:v/m.tgz"}}}, "v/m.tgz", True),
        ("pip install --find-links vendor pytest", {}, "assets/icons.zip", False),
        ("npm ci", {"package.json": {"files": ["assets"]}}, "assets/icons.zip", False),
    ],
)
def test_an_archive_is_held_if_setup_may_install_it(command, start, path, is_held):
    assert (path in install_code_changes(*change(start, {path: "new"}), command, "")) == is_held
