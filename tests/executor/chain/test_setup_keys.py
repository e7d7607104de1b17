"""The keys for set-up, services and the clean room, as a chain file gives them."""

import pytest

from executor.chain.patterns import matcher
from executor.chain.schema import Chain
from executor.errors import UsageError

SEGMENTS = "segments: [{prompt: Go}, {run: make test, review: true}]\n"


def test_they_are_read_with_their_types_and_come_back_from_a_record(load):
    loaded = load(
        "isolate: true\nsetup: make deps\nbaseline: true\npause: last\nprotect: []\nenv: {PORT: 80}\n"
        f"services:\n  db: {{image: db, command: serve -c 'a b', timeout: 5s}}\n{SEGMENTS}"
    )
    chain = loaded.chain
    assert (chain.setup.command, chain.protect, chain.env, loaded.warnings) == (
        "make deps",
        (),
        {"PORT": "80"},
        [],
    )
    assert (chain.services["db"].command, chain.services["db"].timeout) == (("serve", "-c", "a b"), 5)
    assert list(map(chain.is_clean, chain.segments)) == [False, True]
    assert Chain.model_validate_json(chain.model_dump_json(by_alias=True)) == chain


@pytest.mark.parametrize("key", ["setup", "env", "services", "protect", "baseline", "pause", "set_up"])
def test_a_key_that_holds_an_anchor_stays_only_that(load, key):
    loaded = load(f"isolate: true\n{key}: &shared {{timeout: 5m}}\nsegments: [{{<<: *shared, run: auto}}]\n")
    assert loaded.chain == load("isolate: true\nsegments: [{timeout: 5m, run: auto}]\n").chain
    assert not loaded.chain.needs_detection
    assert len(loaded.warnings) == (key != "set_up")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("setup: make", "Add `isolate: true`"),
        ("container: {dockerfile: Dockerfile}", "Add `isolate: true`"),
        ("isolate: true\nsetup: {run: make, secrets: [TOKEN]}", "needs `inputs`"),
        ("isolate: true\nsetup: {secrets: [ANTHROPIC_API_KEY]}", "ccr controls"),
        ("isolate: true\nsetup: {secrets: ['A=hunter2']}", "never their values"),
        ("isolate: true\nsetup: {input: [a]}", "Did you mean `inputs`"),
        ("isolate: true\nsetup: {network: setup}", "'none' or 'public'"),
        ("isolate: true\nsetup: make {{input}}", "never filled in"),
        ("isolate: true\nprotect: [tests]", "acts on clean reviews"),
        ("container: {image: a, devcontainer: b}", "Keep one"),
        ("container: {packages: [-o Dir=/]}", "not the name of a Debian package"),
        ("services: {My DB: {image: a}}", "becomes a host's"),
        ("services: {db: {image: a, redy: b}}", "Did you mean `ready`"),
        ("services: {db: {env: {A: b}}}", "`image` is missing"),
        ("env: {HOME: /}", "ccr controls"),
    ],
)
def test_a_mistake_is_named_with_what_to_do(load, text, said):
    with pytest.raises(UsageError) as refusal:
        load(f"{text}\n{SEGMENTS}")
    assert said in str(refusal.value) and "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("pattern", "matches"),
    [
        ("*.lock", [0, 1]),
        ("/a.lock", [0]),
        ("./a.lock", [0]),
        ("../a.lock", [2]),
        ("src", [1]),
        ("src/**", [1]),
    ],
)
def test_a_pattern_starts_in_the_folder_where_the_run_does(pattern, matches):
    paths = ["app [1]/a.lock", "app [1]/src/a.lock", "a.lock"]
    assert list(filter(matcher([pattern], "app [1]"), paths)) == [paths[at] for at in matches]
