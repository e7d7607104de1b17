"""The rules for Python projects, each on the fewest files that show it."""

import shlex

import pytest

from executor.project.ecosystems import python
from executor.project.ecosystems.python.poetry import specifier
from executor.project.recipe import Recipe, Target
from tests.executor.project.in_memory import CONTAINER, project

PACKAGE = '[build-system]\nrequires = ["hatchling"]\n[project]\nname = "shop"\n'
TESTS = {"tests/test_a.py": "def test_a(): pass\n"}
CASE = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n"


def found(texts: dict[str, str], folder: str = "", target: Target = CONTAINER) -> Recipe:
    return python.detect(project(texts), folder, target)


def package(more: str = "", others: dict[str, str] | None = None, target: Target = CONTAINER) -> Recipe:
    return found({"pyproject.toml": PACKAGE + more, **TESTS, **(others or {})}, target=target)


def installed(recipe: Recipe) -> list[str]:
    return shlex.split(recipe.setup.value.splitlines()[-1].partition("--no-cache-dir")[2])


def test_a_folder_with_no_python_project_is_not_one():
    assert found({"a.py": ""}) is None
    assert found({"shop/__init__.py": "", "shop/setup.py": ""}, "shop") is None


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ("", ["-e", ".", "pytest"]),
        ('[project.optional-dependencies]\ntesting = ["pytest"]\ndev = ["tox"]', ["-e", ".[testing]"]),
        ('[project.optional-dependencies]\ndev = ["shop[a]"]\na = ["pytest"]', ["-e", ".[dev]"]),
        (
            '[dependency-groups]\ntest = [{include-group = "a"}]\na = ["pytest"]',
            ["-e", ".", "--group", "test"],
        ),
        ('[tool.poetry.group.dev.dependencies]\npytest = "^7.2"\nfuro = "*"', ["-e", ".", "pytest>=7.2,<8"]),
        (
            '[project.optional-dependencies]\ntoc = ["a"]\n[tool.pdm.dev-dependencies]\ndev = ["pytest"]',
            ["-e", ".[toc]", "pytest"],
        ),
        (
            '[tool.hatch.envs.default]\ndependencies = ["pytest>7"]\nfeatures = ["a"]',
            ["-e", ".[a]", "pytest>7"],
        ),
        (
            '[tool.pytest.ini_options]\naddopts = "--cov -n auto"',
            ["-e", ".", "pytest", "pytest-cov", "pytest-xdist"],
        ),
    ],
)
def test_what_the_tests_need_is_installed_with_the_project(more, expected):
    assert installed(package(more)) == expected


def test_an_import_installs_a_declared_package_or_a_usual_one_and_no_other():
    tests = {"tests/test_a.py": "import yaml\nimport mock\nimport stranger\ndef test_a(): pass"}
    recipe = package('[project.optional-dependencies]\ny = ["PyYAML"]\nz = ["torch"]', tests)
    assert installed(recipe) == ["-e", ".[y]", "mock", "pytest"]


def test_requirements_files_and_those_that_they_name_are_inputs():
    recipe = found(
        {
            "requirements/test.txt": "-r base.txt\n-c ../pins.txt\npytest",
            "requirements/base.txt": "-r test.txt",
            "pins.txt": "",
            **TESTS,
        }
    )
    assert installed(recipe) == ["-r", "requirements/base.txt", "-r", "requirements/test.txt"]
    assert {"/requirements/base.txt", "/requirements/test.txt", "/pins.txt"} <= set(recipe.inputs)


def test_hashed_requirements_are_installed_apart_from_the_project():
    recipe = package("", {"requirements-test.txt": "pytest==8 \\\n  --hash=sha256:00"})
    assert recipe.setup.value.splitlines()[-2].endswith("-r requirements-test.txt")
    assert installed(recipe) == ["-e", "."]


def test_setup_py_is_read_without_being_run():
    text = (
        "from setuptools import setup\nraise SystemExit\nA = ['mock']\nB = B\n"
        "setup(name=B, tests_require=A + ['pytest'], python_requires='<3.11')"
    )
    recipe = found({"setup.py": text, **TESTS})
    assert installed(recipe) == ["-e", ".", "mock", "pytest"]
    assert recipe.image.value == "python:3.10-bookworm"


def test_setup_cfg_gives_extras():
    config = "[metadata]\nname = shop\n[options.extras_require]\ntest =\n  pytest\n"
    recipe = found({"setup.py": "import setuptools", "setup.cfg": config, **TESTS})
    assert installed(recipe) == ["-e", ".[test]"]


TOX = """
[tox]
envlist = lint, py3{11,12}-django{42,main}
[base]
deps = pytest
[testenv]
deps =
    {[base]deps}
    django42: django~=4.2
    djangomain: django>9
    !py312: old
    -r{toxinidir}/more.txt
    --index-url https://example.com
extras = a
setenv = DJANGO_SETTINGS_MODULE = tests.settings
commands =
    coverage run -m pytest --cov shop --basetemp={envtmpdir} \\
        -m "not network" {posargs:tests missing}
"""


def test_tox_gives_the_packages_and_the_command_of_this_python():
    recipe = package("", {"tox.ini": TOX, "more.txt": "", "shop/a.py": ""})
    assert installed(recipe) == ["-e", ".[a]", "-r", "more.txt", "pytest", "django~=4.2"]
    assert (
        recipe.test.value == "DJANGO_SETTINGS_MODULE=tests.settings python -m pytest -m 'not network' tests"
    )


@pytest.mark.parametrize("file", ["pyproject.toml", "tox.toml"])
def test_tox_is_read_from_toml(file):
    table = (
        '[env_run_base]\ndeps = ["pytest>8"]\n'
        'commands = [["pytest", {replace = "posargs", default = ["tests"]}]]'
    )
    recipe = (
        package("", {file: table}) if file == "tox.toml" else package(table.replace("[env", "[tool.tox.env"))
    )
    assert (recipe.test.value, recipe.test.source) == ("python -m pytest tests", file)
    assert "pytest>8" in installed(recipe)


@pytest.mark.parametrize(
    ("texts", "command"),
    [
        ({"tests.py": CASE}, "python -m unittest discover"),
        ({"tests/test_a.py": CASE}, "python -m unittest discover -s tests"),
        ({"tests/test_a.py": CASE, "tests/__init__.py": ""}, "python -m unittest discover -s tests -t ."),
        ({"src/a/test_a.py": CASE, "src/a/__init__.py": ""}, "python -m unittest discover -s src/a -t src"),
        ({"tests/a/test_a.py": CASE, "tests/b/test_b.py": CASE}, "python -m pytest"),
        ({"tests/a_test.py": CASE}, "python -m pytest"),
        ({"tests/test_b.py": CASE, **TESTS}, "python -m pytest"),
        ({"tests.py": "def test_a(): pass"}, "python -m pytest tests.py"),
        ({"examples/test_b.py": "", **TESTS}, "python -m pytest tests"),
        ({"manage.py": "import django", "a/tests.py": CASE}, "python manage.py test"),
        (
            {"src/test_a.py": CASE, "tox.ini": "[testenv]\nchangedir = src\ncommands = python -m unittest"},
            "(cd src && python -m unittest)",
        ),
        (
            {"tests/test_a.py": CASE, "tox.ini": "[testenv]\ncommands = python -m unittest"},
            "python -m unittest discover -s tests",
        ),
        ({"shop/testing.py": "def helper(): pass"}, None),
    ],
)
def test_the_command_reaches_the_tests(texts, command):
    test = found({"pyproject.toml": PACKAGE, **texts}).test
    assert (test and test.value) == command


@pytest.mark.parametrize(
    ("lock", "command"),
    [
        ("uv.lock", 'uv" sync'),
        ("poetry.lock", 'poetry" install'),
        ("pdm.lock", 'pdm" export'),
        ("Pipfile.lock", 'pipenv" sync'),
    ],
)
def test_a_lock_file_is_read_by_its_tool_from_a_temporary_folder(lock, command):
    recipe = package('[tool.poetry]\nversion = "1"', {lock: ""})
    assert f'"$tools/bin/{command}' in recipe.setup.value
    assert recipe.setup.source == lock
    assert f"/{lock}" in recipe.inputs


WORKSPACE = {
    "pyproject.toml": '[tool.uv.workspace]\nmembers = ["libs/*"]',
    "uv.lock": "",
    **{
        f"libs/{name}/{path}": text
        for name in "ab"
        for path, text in {"pyproject.toml": PACKAGE, **TESTS}.items()
    },
}


def test_a_workspace_is_installed_once_and_tested_member_by_member():
    recipe = found(WORKSPACE)
    assert recipe.setup.value.count("--all-packages") == 1
    assert recipe.test.value == "(cd libs/a && python -m pytest)\n(cd libs/b && python -m pytest)"


def test_a_member_uses_the_environment_and_the_lock_file_of_its_workspace():
    recipe = found(WORKSPACE, "libs/a")
    assert "--python ../../.venv/bin/python" in recipe.setup.value
    assert {"../../uv.lock", "../../libs/b/pyproject.toml"} <= set(recipe.inputs)


@pytest.mark.parametrize(
    ("required", "pinned", "version"),
    [
        (">=3.8", "", "3.12"),
        (">=3.13", "", "3.13"),
        ("==3.10.4", "", "3.10"),
        (">=3.8", "3.9.2\n", "3.9"),
        (">=3.10", "3.9\n", "3.12"),
        (">=3.8", "evil/image:latest", "3.12"),
        ("nonsense", "", "3.12"),
    ],
)
def test_the_image_has_the_version_asked_for(required, pinned, version):
    recipe = package(f'requires-python = "{required}"', {".python-version": pinned})
    assert recipe.image.value == f"python:{version}-bookworm"


def test_a_version_from_git_has_a_stand_in_for_a_missing_tag():
    recipe = package("[tool.setuptools_scm]", {"CHANGELOG.md": "# Changes\n## [1.6.0] - 2025"})
    assert recipe.setup.value.splitlines()[0].endswith("|| export SETUPTOOLS_SCM_PRETEND_VERSION=1.6.0")


def test_sources_are_inputs_only_if_set_up_compiles_them():
    sources = {"a.c": "", "b.pyx": ""}
    assert "/**/*.c" not in package("", sources).inputs
    assert {"/**/*.c", "/**/*.pyx"} <= set(package("", sources | {"setup.py": "setup(ext_modules=a)"}).inputs)
    assert package("", {"setup.py": "setup(ext_modules=mypycify(a))"}).inputs == ()


@pytest.mark.parametrize(
    ("constraint", "expected"),
    [
        ("^1.2", ">=1.2,<2"),
        ("^0.2.3", ">=0.2.3,<0.3"),
        ("~1.2.3", ">=1.2.3,<1.3"),
        ("1.*", "==1.*"),
        ("*", ""),
        ("^1 || ^2", ">=2,<3"),
    ],
)
def test_poetry_constraints_become_specifiers(constraint, expected):
    assert specifier(constraint) == expected


def test_text_from_the_repository_stays_text():
    hostile = "a; os_name == '$(id)'"
    recipe = package("", {"tox.ini": f"[testenv]\ndeps =\n  {hostile}\n  b; id\ncommands = pytest -k '`id`'"})
    assert installed(recipe) == ["-e", ".", hostile, "pytest"]
    assert recipe.test.value == "python -m pytest -k '`id`'"


def test_windows_gets_its_own_paths_and_quotes():
    recipe = package('[tool.pdm.dev-dependencies]\ndev = ["pytest!=7"]', target=Target(False, windows=True))
    assert recipe.setup.value.splitlines() == [
        "python -m venv .venv",
        '.venv\\Scripts\\python -m pip install --no-cache-dir -e . "pytest!=7"',
    ]


@pytest.mark.parametrize(
    "name", ["pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "tox.toml", "Pipfile"]
)
def test_a_malformed_file_gives_a_note(name):
    recipe = package("", {name: "[(\n=\0"})
    assert any(note.startswith(name) and "--setup" in note for note in recipe.notes)


@pytest.mark.parametrize(
    "value", ["1", '"a"', "[1, [2], {a = 1}]", "{a = 1, dev = [1], default = {scripts = 1}}"]
)
@pytest.mark.parametrize(
    "key",
    [
        *("project", "project.optional-dependencies", "project.requires-python", "dependency-groups", "tool"),
        *(
            "tool.poetry.dependencies",
            "tool.poetry.group",
            "tool.hatch.envs",
            "tool.tox.env_run_base.commands",
        ),
        *("tool.uv.workspace.members", "tool.uv.sources", "tool.pytest.ini_options.addopts", "build-system"),
    ],
)
def test_a_value_of_the_wrong_type_is_passed_over(key, value):
    assert found({"pyproject.toml": f"{key} = {value}", **TESTS}).setup
