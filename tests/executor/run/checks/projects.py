"""Small projects whose `add` subtracts, one for each test runner. Their set-up needs no network."""

import json
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Callable
from dataclasses import dataclass

from filelock import FileLock

from tests.helpers.steps import check
from tests.helpers.support import PROJECT

TOOLS_IMAGE = "ccr-test-tools"
DOWNLOADS = PROJECT / ".pytest_cache" / "d"

CALC_PY = "def add(a, b):\n    return a - b\n"
CALC_JS = "exports.add = (a, b) => a - b;\n"
PYTEST_TESTS = """\
from calc import add


def test_zero():
    assert add(0, 0) == 0


def test_add():
    assert add(2, 3) == 5
"""
UNITTEST_TESTS = """\
import unittest

from calc import add


class Add(unittest.TestCase):
    def test_zero(self):
        self.assertEqual(add(0, 0), 0)

    def test_add(self):
        self.assertEqual(add(2, 3), 5)
"""
MOCHA_TESTS = """\
const assert = require("assert");
const { add } = require("../calc");
it("zero", () => assert.equal(add(0, 0), 0));
it("adds", () => assert.equal(add(2, 3), 5));
"""
NODE_TESTS = 'const { it } = require("node:test");\n' + MOCHA_TESTS
IGNORED = ".venv/\nnode_modules/\n__pycache__/\n.pytest_cache/\nbuild/\n*.local\n*.egg-info/\n"


def package_json(test, **more):
    return json.dumps({"name": "calc", "version": "1.0.0", "scripts": {"test": test}, **more}, indent=2)


def downloaded(name, fetch):
    """The files that `fetch` puts in a folder of pytest's cache, where later runs find them."""
    folder = DOWNLOADS / f"download-{name}"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not any(folder.iterdir()):
            fetch(folder)
    return {f"vendor/{path.name}": path.read_bytes() for path in folder.iterdir()}


def wheels():
    def fetch(folder):
        pip = [sys.executable, "-m", "pip", "download", "-q", "--retries=1", "--only-binary=:all:"]
        wanted = ["--python-version=3.11", "pip==24.3.1", "pytest==8.3.4"]
        subprocess.run([*pip, "-d", folder, *wanted], check=True)

    return downloaded("forgers-pytest", fetch)


def mocha_archive():
    """mocha with all that it depends on, as one package."""

    def fetch(folder):
        scratch = folder.with_name(f"{folder.name}-install")
        options = ["--install-strategy=shallow", "--ignore-scripts", "--no-audit", "--no-fund", "--silent"]
        subprocess.run(["npm", "install", "--prefix", scratch, *options, "mocha@10.8.2"], check=True)
        package = scratch / "node_modules" / "mocha"
        manifest = json.loads((package / "package.json").read_text())
        manifest["bundleDependencies"] = list(manifest["dependencies"])
        (package / "package.json").write_text(json.dumps(manifest))
        with tarfile.open(folder / "mocha.tgz", "w:gz") as archive:
            archive.add(package, "package")
        shutil.rmtree(scratch)

    return downloaded("forgers-mocha", fetch)


@dataclass(frozen=True)
class Project:
    name: str
    files: dict
    setup: str
    inputs: tuple
    test: str
    vendored: Callable[[], dict] = dict


NPM_INSTALL = "npm install --offline --no-audit --no-fund"
NPM_INPUTS = ("package.json", "package-lock.json", ".npmrc")
PYTEST = Project(
    "pytest",
    {
        "calc.py": CALC_PY,
        "tests/test_calc.py": PYTEST_TESTS,
        "requirements.txt": "pytest\n",
        "pyproject.toml": '[project]\nname = "calc"\nversion = "1.0"\n',
    },
    "python3 -m venv --without-pip .venv\n"
    ".venv/bin/python vendor/pip-24.3.1-py3-none-any.whl/pip install"
    " -q --no-compile --no-index --find-links vendor -r requirements.txt",
    ("requirements.txt",),
    ".venv/bin/python -m pytest",
    wheels,
)
UNITTEST = Project(
    "unittest",
    {"calc.py": CALC_PY, "tests/__init__.py": "", "tests/test_calc.py": UNITTEST_TESTS},
    "python3 -m venv --without-pip .venv",
    ("requirements.txt",),
    "python3 -m unittest",
)
NODE = Project(
    "node",
    {"calc.js": CALC_JS, "test/calc.test.js": NODE_TESTS, "package.json": package_json("node --test")},
    NPM_INSTALL,
    NPM_INPUTS,
    "npm test",
)
MOCHA_DEPENDENCY = {"devDependencies": {"mocha": "file:vendor/mocha.tgz"}}
MOCHA = Project(
    "mocha",
    {
        "calc.js": CALC_JS,
        "test/calc.js": MOCHA_TESTS,
        "package.json": package_json("mocha", **MOCHA_DEPENDENCY),
    },
    NPM_INSTALL,
    NPM_INPUTS,
    "npm test",
    mocha_archive,
)

# For the tests that use the `repo` of this folder.
SETUP = {
    "run": "mkdir -p build && cp requirements.txt build/installed",
    "inputs": ["requirements.txt"],
    "network": "none",
}
TESTS = check(UNITTEST.test)
FIX = "sed -i 's/a - b/a + b/' calc.py"
REWRITE_TEST = "sed -i 's/, 5)/, -1)/' tests/test_calc.py"
ADD_TEST = "sed 's/2, 3), 5/1, 1), 2/' tests/test_calc.py > tests/test_more.py"


def kinds(run):
    """The kind and the verdict of each attempt that has a verdict."""
    return [(each["kind"], each["verdict"]) for each in run.segments if each["verdict"]]
