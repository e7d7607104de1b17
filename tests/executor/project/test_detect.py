"""Detection as a whole: which folders it asks, and how it combines their answers."""

import json

import pytest

from executor.project.detect import detect
from executor.project.ecosystems import make
from executor.project.recipe import Recipe, Target
from tests.executor.project.in_memory import CONTAINER, project

PYTHON = {"requirements.txt": "pytest\n", "tests/test_a.py": "def test_a(): pass\n"}
NODE = {"package.json": json.dumps({"scripts": {"test": "mocha"}, "devDependencies": {"mocha": "10"}})}
DEV_CONTAINER = {".devcontainer.json": '{"image": "team/image:1", "privileged": true}'}


def found(texts: dict[str, str], start: str = "", target: Target = CONTAINER) -> Recipe:
    return detect(project(texts), start, target)


def under(folder: str, texts: dict[str, str]) -> dict[str, str]:
    return {f"{folder}/{path}": text for path, text in texts.items()}


def test_an_unknown_project_names_every_flag():
    recipe = found({"README": ""})
    assert (recipe.image, recipe.setup, recipe.test) == (None, None, None)
    assert all(flag in " ".join(recipe.notes) for flag in ("--setup", "--test", "--image"))


def test_a_start_inside_a_project_looks_upward():
    recipe = found(PYTHON | {"tests/requirements.txt": "mock"}, "tests")
    assert recipe.test.value == "(cd .. && python -m pytest)"
    assert recipe.setup.value.startswith("(\ncd ..\n")
    assert "../requirements.txt" in recipe.inputs


def test_a_start_in_a_monorepo_takes_that_project_alone():
    recipe = found(under("api", PYTHON) | under("web", NODE), "api")
    assert recipe.test.value == "python -m pytest"
    assert "npm" not in recipe.setup.value


def test_projects_below_an_empty_root_are_combined():
    recipe = found(under("backend", PYTHON) | under("frontend", NODE))
    assert recipe.image.value.startswith("python:")
    assert 'cd backend\nexport PATH="$PWD/.venv/bin:$PATH"\npython -m pytest' in recipe.test.value
    assert "cd frontend" in recipe.test.value
    assert {"/backend/requirements.txt", "/frontend/package.json"} <= set(recipe.inputs)


def test_a_second_language_is_added_only_to_an_official_image():
    assert found(PYTHON | NODE).packages == ("nodejs", "npm")
    assert found(PYTHON).packages == found(PYTHON | NODE | DEV_CONTAINER).packages == ()
    assert found(PYTHON | NODE, target=Target(contained=False)).packages == ()


def test_a_root_that_only_configures_a_linter_does_not_claim_the_tests_below():
    recipe = found({"pyproject.toml": "[tool.ruff]"} | under("backend", PYTHON))
    assert recipe.setup.source == "backend/requirements.txt"


def test_an_ecosystem_without_tests_is_left_out_and_named():
    recipe = found(NODE | {"requirements.txt": "mkdocs"})
    assert recipe.image.value.startswith("node:")
    assert "pip" not in recipe.setup.value
    assert any(note.startswith("requirements.txt was left out") for note in recipe.notes)


@pytest.mark.parametrize("folder", ["docs", "examples", "vendor", ".github"])
def test_examples_and_the_like_are_not_projects(folder):
    assert "npm" not in found(PYTHON | under(folder, NODE)).test.value


def test_tests_with_no_manifest_are_found():
    assert found({"a.py": "", "test_a.py": "def test_a(): pass"}).test.value == "python -m pytest"


def test_a_folder_name_stays_text():
    assert "cd '$(id) x'\n" in found(under("$(id) x", PYTHON)).setup.value
    assert "cd ./-P\n" in found(under("-P", PYTHON)).setup.value
    assert "/\\[a\\]/requirements.txt" in found(under("[a]", PYTHON)).inputs


def test_cmd_gets_pushd_and_no_name_that_it_would_expand():
    windows = Target(contained=False, windows=True)
    lines = found(under("api", PYTHON), target=windows).test.value.splitlines()
    assert lines == ["pushd api", 'set "PATH=.venv\\Scripts;%PATH%"', "python -m pytest", "popd"]
    for name in ("%PATH%", "!PATH!", "!=C!="):
        recipe = found(under(name, PYTHON), target=windows)
        assert (recipe.setup, recipe.test) == (None, None)
        assert "--setup" in " ".join(recipe.notes)


def test_the_dev_container_gives_the_image_and_the_rest_is_named():
    recipe = found(PYTHON | DEV_CONTAINER)
    assert (recipe.image.value, recipe.image.source) == ("team/image:1", ".devcontainer.json")
    assert "privileged" in recipe.notes[0]


def test_an_untrusted_repository_does_not_name_its_image():
    recipe = found(PYTHON | DEV_CONTAINER, target=Target(contained=True, trusted=False))
    assert recipe.image.value == "python:3.12-bookworm"


@pytest.mark.parametrize("text", ["{", '{"build": {"dockerfile": "Dockerfile"}}'])
def test_a_dev_container_with_no_image_gives_a_note(text):
    recipe = found(PYTHON | {".devcontainer.json": text, "Dockerfile": ""})
    assert recipe.image.value == "python:3.12-bookworm"
    assert ".devcontainer.json" in recipe.notes[0]


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("test:\n\t./run\n", "make test"),
        ("all test: a.out\n", "make test"),
        ("test: ; ./run\n", "make test"),
        ("check:\n\n# Why.\n\t./run\n", "make check"),
        (".PHONY: test\n", None),
        ("test := a\n", None),
        ("test: FLAGS = -g\n", None),
        ("test:\n\t@echo none yet\n", None),
    ],
)
def test_a_makefile_needs_a_target_that_does_something(text, command):
    recipe = make.detect(project({"Makefile": text}), "", CONTAINER)
    assert (recipe and recipe.test.value) == command


def test_make_runs_the_tests_that_no_ecosystem_knows():
    recipe = found({"requirements.txt": "a", "Makefile": "test:\n\t./run\n", "src/a.py": ""}, "src")
    assert recipe.test.value == "(cd .. && make test)"
    assert recipe.setup


def test_make_wins_over_a_guess_only_if_it_plainly_calls_the_same_runner():
    plain = {"Makefile": "PY = python\ntest:\n\t@MODE=test $(PY) -m pytest -x\n"}
    assert found(PYTHON | plain).test.value == "make test"
    assert found(PYTHON | plain | {"pytest.ini": ""}).test.value == "python -m pytest"
    assert found(PYTHON | {"Makefile": "test:\n\tpoetry run pytest\n"}).test.value == "python -m pytest"
