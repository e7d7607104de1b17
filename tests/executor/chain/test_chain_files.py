"""`ccr chain init` and `ccr chain schema`, and the reference page's examples."""

import json
import re

import jsonschema
import pytest
import yaml

from executor.chain.load import load_chain
from executor.chain.schema import AllowedPath, Chain, ContainerSettings, Retry, Segment, json_schema
from executor.chain.templates import TEMPLATES, Findings, render
from tests.executor.chain.test_load import EVERY_KEY
from tests.helpers.support import PROJECT, WINDOWS, write_files

URL = "http://127.0.0.1:9"
FOUND = Findings(("node:22", "a\nb: c"), ("npm ci\nnpm run 'x: #y'", "a"), ["*.lock"], ("*test # all", "a"))
REFERENCE = PROJECT / "docs" / "chain-file.md"


def profiles_written(user):
    done = user.ccr("chain", "init", check=True)
    assert done.stdout.strip() == "plan-impl-review.chain.yaml"
    return {segment.profile for segment in load_chain(user.root / done.stdout.strip()).chain.segments}


def test_init_fills_in_the_default_profile(user):
    for name in ("a", "深度 #1"):
        user.profile(name, URL)
    write_files(user.ccr_home, {"overlay.json": json.dumps({"default": "深度 #1"})})
    assert profiles_written(user) == {"深度 #1"}


def test_with_no_default_init_takes_a_profile_that_a_chain_can_use(user):
    write_files(user.ccr_home, {"profiles/a-broken.json": "{", "profiles/b-no-key.json": "{}"})
    user.profile("c", URL)
    assert profiles_written(user) == {"c"}


def test_with_no_profile_init_says_how_to_add_one(user):
    assert "ccr profile add" in user.ccr("chain", "init", "fix-until-green", check=True).stderr
    chain = load_chain(user.root / "fix-until-green.chain.yaml").chain
    assert {segment.profile for segment in chain.segments} == {None}


def test_init_never_overwrites(user):
    write_files(user.root, {"plan-impl-review.chain.yaml": "mine"})
    done = user.ccr("chain", "init")
    assert (done.returncode, "already exists" in done.stderr) == (2, True)
    assert (user.root / "plan-impl-review.chain.yaml").read_text() == "mine"


def test_an_unknown_template_lists_the_known_ones(user):
    done = user.ccr("chain", "init", "fix")
    assert done.returncode == 2
    assert all(name in done.stderr for name in TEMPLATES)


@pytest.mark.parametrize("name", TEMPLATES)
@pytest.mark.parametrize("found", [Findings(), FOUND], ids=["nothing found", "all found"])
def test_a_template_loads_with_no_warning_and_fits_the_schema(load, name, found):
    text = render(name, "null", found)
    loaded = load(text)
    assert (loaded.chain.name, loaded.warnings) == (name, [])
    assert {segment.profile for segment in loaded.chain.segments if segment.prompt} == {"null"}
    jsonschema.validate(yaml.safe_load(text), json_schema())


@pytest.mark.parametrize("name", ["plan-impl-review", "fix-until-green"])
def test_what_was_detected_stays_text_in_a_template(load, name):
    chain = load(render(name, None, FOUND)).chain
    assert (chain.container.image, chain.setup.run, chain.setup.inputs) == (
        "node:22",
        FOUND.setup[0],
        ("*.lock",),
    )
    assert [each.run for each in chain.segments if chain.is_clean(each)] == ["*test # all"]


def test_init_writes_what_it_detects_in_a_node_repository(user):
    repo = user.repo({"package.json": '{"scripts": {"test": "node --test"}}', ".nvmrc": "20\n"})
    user.ccr("chain", "init", "fix-until-green", cwd=repo, env={"CCR_IMAGE": ""}, check=True)
    chain = load_chain(repo / "fix-until-green.chain.yaml").chain
    assert "npm install" in chain.setup.run and "/package.json" in chain.setup.inputs
    assert "npm test" in chain.segments[1].run
    assert chain.container.image == (None if WINDOWS else "node:20")


def test_the_printed_schema_takes_every_key_and_catches_mistakes(user):
    schema = json.loads(user.ccr("chain", "schema", check=True).stdout)
    jsonschema.Draft202012Validator.check_schema(schema)
    fits = jsonschema.Draft202012Validator(schema).is_valid
    assert fits(yaml.safe_load(EVERY_KEY) | {"x-shared": {}})
    for right, wrong in [
        ("isolate", "isolated"),
        ("1h30m", "30"),
        ("run: npm ci", "review: true"),
        ("from", "to"),
    ]:
        assert not fits(yaml.safe_load(EVERY_KEY.replace(right, wrong)))


def test_the_reference_lists_every_key_and_its_examples_load(load):
    page = REFERENCE.read_text(encoding="utf-8")
    keys = {
        key for part in (Chain, ContainerSettings, Segment, AllowedPath, Retry) for key in part.file_keys()
    }
    assert {key for key in keys if not re.search(rf"`(\w*\.)?{key}`", page)} == set()
    examples = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
    assert examples
    assert [load(example).warnings for example in examples] == [[]] * len(examples)
