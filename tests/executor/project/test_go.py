import pytest

from executor.project.ecosystems import go
from tests.executor.project.in_memory import CONTAINER, project

MODULE = {"go.mod": "module a\n", "a_test.go": ""}
WORKSPACE = {"go.work": "go 1.24\nuse (\n\t./a // Ours.\n)\nuse ./b\n"} | {
    f"{folder}/{name}": text for folder in "abc" for name, text in MODULE.items()
}


def detect(files, folder=""):
    return go.detect(project(files), folder, CONTAINER)


def test_a_module_downloads_and_tests_every_package():
    recipe = detect(MODULE)
    assert recipe.setup.value == "go mod download -modcacherw\ngo test -exec true ./... || true"
    assert recipe.test.value == "go test ./..."
    assert detect(MODULE, "other") is None


@pytest.mark.parametrize(
    ("lines", "tag"), [("go 1.12", "1"), ("go 1.23.4", "1.23"), ("go 1.22\ntoolchain go1.24.1", "1.24")]
)
def test_the_image_is_the_newest_version_asked_for(lines, tag):
    assert detect({"go.mod": f"module a\n{lines}\n"}).image.value == f"golang:{tag}"


def test_vendored_code_needs_no_download():
    assert "download" not in detect(MODULE | {"vendor/modules.txt": ""}).setup.value


def test_a_workspace_names_its_members():
    assert detect(WORKSPACE).test.value == "go test ./a/... ./b/..."
    assert detect(WORKSPACE, "a").image.source == "go.work"
    assert "../**/go.sum" in detect(WORKSPACE, "a").inputs


def test_a_module_outside_the_workspace_turns_it_off():
    assert detect(WORKSPACE, "c").test.value == "GOWORK=off go test ./..."


def test_a_malformed_module_with_no_tests_gives_notes():
    recipe = detect({"go.mod": "\0"})
    assert recipe.test is None
    assert len(recipe.notes) == 2
