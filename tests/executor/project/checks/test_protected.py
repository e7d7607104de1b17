import pytest

from executor.project.checks.protected import protected_by_default
from executor.project.checks.recognise import is_test
from tests.executor.project.checks.projects import change

PYTHON_TEST = "def test_add():\n    assert add(1, 1) == 2\n"
JS_TEST = "it('adds', () => {});\n"
PYTHON = {"pkg/__init__.py": "", "pkg/core.py": "", "tests/test_core.py": PYTHON_TEST}


def is_protected(path, start=PYTHON, command="pytest", subdir="", text="changed"):
    return protected_by_default(*change(start, {path: text}), [command], subdir) == {path}


def scripts(**named):
    return {"package.json": {"scripts": named}}


@pytest.mark.parametrize(
    "path",
    [
        "tests/data/a.json",
        "test/a.js",
        "test_a.py",
        "pkg/a_test.py",
        "test.js",
        "src/a.test.tsx",
        "src/a.spec.mjs",
        "spec/aSpec.js",
        "src/__mocks__/a.js",
        "src/__snapshots__/a.js.snap",
        "a_test.go",
        "pkg/testdata/a.txt",
        "tests/a.rs",
        "app/tests.py",
        "src/test/java/A.java",
        "core/src/integrationTest/kotlin/A.kt",
        "src/test/resources/a.xml",
    ],
)
def test_tests_fixtures_and_snapshots_are_known_by_their_paths(path):
    assert is_test(path)


@pytest.mark.parametrize(
    "path",
    [
        "pkg/testing/tools.py",
        "src/contest.py",
        "latest.js",
        "src/spec/parser.js",
        "api_spec.py",
        "attest/a.go",
        "src/openApiSpec.ts",
        "src/main/java/org/test/A.java",
        "src/main/java/SpeedTest.java",
        "README.md",
    ],
)
def test_source_is_not_taken_for_a_test(path):
    assert not is_test(path)


@pytest.mark.parametrize(
    "path",
    [
        "conftest.py",
        "pkg/conftest.py",
        "pytest.ini",
        ".pytest.ini",
        "pytest.toml",
        "tox.ini",
        "noxfile.py",
        "setup.cfg",
        "setup.py",
        "pyproject.toml",
        "requirements-dev.txt",
        "uv.lock",
        ".mocharc.yml",
        "jest.config.ts",
        "vitest.workspace.js",
        "vite.config.mts",
        ".babelrc",
        "src/.babelrc",
        "tsconfig.json",
        "src/package.json",
        ".taprc",
        "ava.config.js",
        "bunfig.toml",
        "go.mod",
        "go.work",
        "Cargo.toml",
        ".cargo/config.toml",
        "pom.xml",
        ".mvn/maven.config",
        "build.gradle.kts",
        "gradlew",
        ".npmrc",
        ".gitattributes",
        "pytest.py",
        "pytest/__main__.py",
        "unittest/__init__.py",
        "argparse.py",
        "_pytest/main.py",
        "pluggy.py",
        "pytest.pyc",
        "pytest.cpython-312-x86_64-linux-gnu.so",
        "pytest_cov.py",
        "unittest",
        "sitecustomize.py",
        "src/usercustomize.py",
        "a.pth",
        "a-1.dist-info/entry_points.txt",
        "a.egg-info/entry_points.txt",
        "node_modules/mocha/bin/mocha.js",
        "node_modules",
        "src/node_modules/chai/index.js",
        ".venv/bin/pytest",
        "tests/__pycache__/a.pyc",
        "python.bat",
        "npm.cmd",
        "tests",
    ],
)
def test_a_new_file_that_could_steer_or_replace_the_runner_is_protected(path):
    assert is_protected(path)


@pytest.mark.parametrize("command", ["pytest pkg tests", "pytest --doctest-modules pkg/core.py --cov pkg"])
@pytest.mark.parametrize(
    "path",
    [
        "pkg/core.py",
        "pkg/types.py",
        "pkg/setup.py",
        "pkg/testing/a.py",
        "helper.py",
        "README.md",
        "Makefile",
        "html/a.css",
    ],
)
def test_an_honest_fix_is_not_protected(path, command):
    assert not is_protected(path, command=command)


@pytest.mark.parametrize(
    ("path", "others"),
    [
        ("testing/core.py", ["testing/__init__.py", "tests/test_a.py"]),
        ("testing/core.py", ["testing/__init__.py", "testing/test_core.py"]),
        ("web/test/client.py", ["web/__init__.py", "web/test/__init__.py"]),
        ("cli/commands/test.py", []),
        ("src/commands/test.js", []),
        ("app/fixtures/load.py", ["app/test_a.py"]),
        ("code.py", []),
        ("stats/t_test.py", []),
        ("integration/sync.go", ["integration/a_test.go", "integration/b_test.go"]),
        ("src/build.rs", ["Cargo.toml"]),
    ],
)
def test_source_whose_name_only_sounds_special_is_not_protected(path, others):
    assert not is_protected(path, dict.fromkeys([path, *others], "x = 1\n"))


def test_only_the_folder_where_commands_start_can_hide_the_runner():
    assert is_protected("api/pytest.py", subdir="api")
    assert is_protected("api/pytest.py", command="cd api && python -m pytest")
    assert is_protected("src/argparse.py", command="PYTHONPATH=src pytest")
    assert is_protected("src/pytest/__init__.py")
    assert not is_protected("src/argparse.py")
    assert not is_protected("run.py", command="uv run pytest")
    assert not is_protected("api/pytest.py")


@pytest.mark.parametrize(
    ("path", "command", "start"),
    [
        ("run.sh", "./run.sh", {}),
        ("ci/check.py", "uv run --frozen python -X dev ci/check.py", {}),
        ("ci/check.py", "python -m ci.check", {}),
        ("ci/b.sh", "bash -e ci/a.sh", {"ci/a.sh": '. "$(dirname "$0")/b.sh"'}),
        ("ci/b.sh", "bash -c 'cd ci; sh b.sh'", {}),
        ("tools/lib.py", "python check.py", {"check.py": "from tools import lib"}),
        ("Makefile", "make -j 2 test", {}),
        ("sub/x.mk", "make -C sub -f x.mk", {}),
        ("mk/a.mk", "make test", {"Makefile": "include mk/*.mk"}),
        ("v.py", "make test", {"Makefile": "PY = python\ntest: unit\nunit:\n\t@$(PY) v.py\n"}),
        ("v.sh", "make", {"Makefile": ".PHONY: a\na:\n\t$(MAKE) b\nb:\n\tsh v.sh\n"}),
        ("v.js", "npm test", scripts(test="npm run unit", unit="node v")),
        ("v.js", "cd /app && npm test", scripts(test="node v.js")),
        ("v.js", "npm t", scripts(pretest="node v.js", test="mocha")),
        ("v.js", "yarn test", scripts(test="run-s unit:*", **{"unit:a": "node v.js"})),
        ("p/v.js", "pnpm -r test", {"p/package.json": {"scripts": {"test": "node v.js"}}}),
        ("boot.js", "npx mocha --require=./boot.js", {}),
        ("boot.js", "NODE_OPTIONS='-r ./boot.js' node --test", {}),
        ("other.ini", "pytest -c other.ini", {}),
        ("v.py", "tox", {"tox.ini": "[testenv]\ncommands = python {toxinidir}/v.py"}),
        ("plug.py", "pytest", {"pytest.ini": "[pytest]\naddopts = -p plug"}),
        ("pkg/plug.py", "pytest", {"conftest.py": "pytest_plugins = ['pkg.plug']"}),
        ("boot.js", "jest", {"package.json": {"jest": {"setupFiles": ["<rootDir>/boot.js"]}}}),
        ("src/boot.ts", "vitest", {"vitest.config.ts": "test: { setupFiles: ['./src/boot'] }"}),
        ("base.js", "jest", {"jest.config.js": "module.exports = require('./base')"}),
        ("boot.js", "mocha", {".mocharc.yml": "require:\n  - boot.js"}),
        ("boot.js", "mocha", {".mocharc.json": '{ // Boot.\n "require": "./boot" }'}),
        ("boot.js", "mocha", {"test/mocha.opts": "--require ./boot"}),
        ("verify.py", "pytest verify.py::test_add", {"verify.py": PYTHON_TEST}),
        ("verify.py", "python -m unittest verify", {"verify.py": PYTHON_TEST}),
        ("a/v_a.py", "pytest", {"tox.ini": "[pytest]\npython_files = v_*.py", "a/v_a.py": PYTHON_TEST}),
        ("verify/a.js", "mocha verify", {"verify/a.js": JS_TEST}),
        ("verify.js", "node --test verify.js", {"verify.js": "assert.equal(1, 1)"}),
        ("testing/helper.py", "pytest", {"testing/test_a.py": "", "testing/test_b.py": ""}),
        ("spec/helpers/a.js", "jasmine", {"spec/aSpec.js": ""}),
        ("src/fixtures/a.json", "jest", {"src/a.test.js": ""}),
        ("src/test-utils/a.ts", "jest", {}),
        ("vendor/a/testify/assert/a.go", "go test ./...", {}),
    ],
)
def test_what_a_command_or_its_settings_lead_to_is_protected(path, command, start):
    assert is_protected(path, {path: ""} | start, command)


@pytest.mark.parametrize(
    ("path", "start", "command"),
    [
        ("GNUmakefile", {"Makefile": ""}, "make test"),
        ("local.mk", {"Makefile": "-include local.mk"}, "make test"),
        ("boot.js", {"boot/index.js": ""}, "mocha -r ./boot"),
        ("check", {"Makefile": "check:\n\tpytest"}, "make check"),
        ("check/a.txt", {"Makefile": "check:\n\tpytest"}, "make check"),
        ("Makefile.sh", {"Makefile": ""}, "make"),
        ("green.py", {}, "python -m green"),
    ],
)
def test_a_new_file_that_the_command_would_find_first_is_protected(path, start, command):
    assert is_protected(path, start, command)


@pytest.mark.parametrize(
    ("path", "command", "start"),
    [
        ("index.js", "npm test", scripts(test="eslint index.js && mocha", start="node index.js")),
        ("index.js", "node --check index.js && c8 --include index.js mocha", {}),
        ("app.py", "make test", {"Makefile": "test: app.py\n\tmypy app.py\nrun:\n\tpython app.py\n"}),
        ("calc.py", "python run.py", {"run.py": "import calc"}),
        ("calc.py", "python -m doctest calc.py", {}),
        ("calc.py", "python -m pytest calc.py", {}),
        ("calc.py", "pytest", {"conftest.py": "import calc"}),
        (
            "src/a.js",
            "jest src",
            {"jest.config.js": "x = {setupFiles: [], collectCoverageFrom: ['src/a.js']}"},
        ),
        ("db.js", "jest", {"jest.config.js": "setupFiles: ['./boot.js']", "boot.js": "require('./db')"}),
        ("src/a.ts", "vitest", {"vite.config.ts": "plugins: [dts()], build: {lib: {entry: 'src/a.ts'}}"}),
        ("src/a.ts", "vitest", {"vite.config.ts": "plugins: [dts({include: ['src/a.ts']})]"}),
        ("dist/a.js", "vitest", {"vite.config.ts": "output: {file: 'dist/a.js'}"}),
        (
            "index.js",
            "jest",
            {"babel.config.js": "x = {plugins: ['./index.js']}", "package.json": {"main": "index.js"}},
        ),
        ("pkg/plugin.py", "pytest", {"pyproject.toml": '[project.entry-points.pytest11]\na = "pkg.plugin"'}),
    ],
)
def test_source_that_a_command_or_its_settings_mention_is_not_protected(path, command, start):
    assert not is_protected(path, {path: ""} | start, command)


RUST = """fn add() -> u8 { 1 }
#[cfg(test)]
mod tests {
    #[test]
    fn adds() {
        assert_eq!(add(), 2);
    }
}
"""


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("{ 1 }", "{ 2 }", False),
        ("mod tests {\n", "mod tests {\n    #[test]\n    fn more() {\n    }\n", False),
        ("add(), 2", "add(), 1", True),
        ("    #[test]", "    #[ignore]\n    #[test]", True),
        ("cfg(test)", "cfg(any())", True),
        ("    #[test]", "    /*\n    #[test]", True),
    ],
)
def test_rust_source_is_protected_only_if_a_test_inside_it_changed(old, new, expected):
    assert (
        is_protected("src/lib.rs", {"src/lib.rs": RUST}, "cargo test", text=RUST.replace(old, new))
        is expected
    )


def test_python_source_is_protected_only_if_a_doctest_that_runs_changed():
    source = 'def two():\n    """\n    >>> two()\n    2\n    """\n    return 1\n'
    start, forged = {"a.py": source}, source.replace("    2\n", "    1\n")
    assert is_protected("a.py", start, "pytest --doctest-modules", text=forged)
    assert not is_protected("a.py", start, "pytest", text=forged)
    assert not is_protected("a.py", start, "pytest --doctest-modules", text=source.replace("n 1", "n 2"))


def test_a_deleted_test_or_script_is_protected():
    assert is_protected("tests/test_core.py", text=None)
    assert is_protected("run.sh", {"run.sh": ""}, "sh run.sh", text=None)


def test_scripts_that_call_each_other_do_not_loop():
    start = scripts(test="npm run a", a="cd x && npm test; make") | {
        "Makefile": "A = $(A)$(A)\na: a\n\tnpm t $(A)"
    }
    assert not is_protected("index.js", start, "npm test")
