import json

import pytest

from executor.project.devcontainer import DevContainer, find_devcontainer, read_devcontainer
from executor.project.files import ProjectFiles

PATH = ".devcontainer/devcontainer.json"


def read(config: object) -> DevContainer:
    texts = {PATH: config if isinstance(config, str) else json.dumps(config), ".devcontainer/Dockerfile": ""}
    return read_devcontainer(ProjectFiles(texts, lambda path, limit: texts[path]), PATH)


def test_the_usual_places_come_first():
    paths = [PATH, ".devcontainer.json", ".devcontainer/a/devcontainer.json"]
    for index, expected in enumerate([*paths, None]):
        assert find_devcontainer(ProjectFiles(paths[index:], lambda path, limit: "")) == expected


def test_comments_and_trailing_commas_are_read():
    assert read('// Ours.\n{"name": "a", "image": "node:22", /* b */}') == DevContainer(image="node:22")


def test_what_is_never_used_is_named():
    unused = {"initializeCommand": "a", "mounts": ["a"], "privileged": True, "features": {"a": {}}}
    assert read({"image": "a", "runArgs": [], **unused}).left_out == tuple(unused)


def test_a_build_has_paths_from_the_root_and_no_variable_of_the_host(monkeypatch):
    monkeypatch.setenv("TOKEN", "secret")
    arguments = {"A": 3, "B": "${localEnv:TOKEN}", "C": "${localEnv:TOKEN:none}"}
    build = {
        "dockerfile": "Dockerfile",
        "context": "..",
        "args": arguments,
        "target": "dev",
        "options": ["a"],
    }
    assert read({"build": build}) == DevContainer(
        None,
        ".devcontainer/Dockerfile",
        ".",
        {"A": "3", "C": "none"},
        "dev",
        ("build.options", "build.args.B"),
    )


def test_the_old_keys_are_read():
    assert read({"dockerFile": "Dockerfile"}).context == ".devcontainer"


@pytest.mark.parametrize(
    "path", ["../..", "/etc", "..\\..\\a", "C:\\a", "${localWorkspaceFolder}/..", "${localEnv:HOME}"]
)
@pytest.mark.parametrize("key", ["dockerfile", "context"])
def test_a_path_outside_the_repository_is_refused(key, path):
    with pytest.raises(ValueError, match="inside the repository"):
        read({"build": {"dockerfile": "Dockerfile", key: path}})


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("{\n,", "not valid JSON at line 2"),
        ("", "not valid JSON"),
        pytest.param("[" * 5000, "not valid JSON", id="deep"),
        ([], "JSON object"),
        ({}, "no image and no Dockerfile"),
        ({"dockerComposeFile": "a.yml"}, "Docker Compose"),
        ({"image": "--privileged"}, "not the name of an image"),
        ({"image": []}, "must be a string"),
        ({"build": "a"}, "must be an object"),
        ({"build": {"dockerfile": "Other"}}, "does not have"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(config, message):
    with pytest.raises(ValueError, match=message):
        read(config)
