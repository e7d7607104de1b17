import shlex

import pytest

from executor.project.ecosystems import node
from tests.executor.project.in_memory import CONTAINER, HOST, WINDOWS, project

MOCHA = {"scripts": {"test": "mocha"}, "devDependencies": {"mocha": "^10"}}


def detect(manifest=MOCHA, others=None, folder="", target=CONTAINER):
    return node.detect(project({"package.json": manifest} | (others or {})), folder, target)


def command(recipe):
    return recipe.test.value.partition("export CI=true && ")[2]


def test_a_folder_with_no_manifest_is_no_project():
    assert detect(folder="src") is None


@pytest.mark.parametrize(
    ("declared", "files", "expected"),
    [
        (None, {"package-lock.json": "{}"}, "npm install --no-save"),
        (None, {"pnpm-lock.yaml": "lockfileVersion: '6.0'"}, "pnpm@8\n"),
        (None, {"pnpm-lock.yaml": "lockfileVersion: '9.0'"}, "pnpm@10\n"),
        (None, {"yarn.lock": "# yarn lockfile v1"}, "yarn install --pure-lockfile"),
        (None, {"yarn.lock": "__metadata:\n  version: 6\n"}, "@yarnpkg/cli-dist@3\n"),
        (None, {"bun.lock": "{}"}, "bun install"),
        ("pnpm@9.1.2+sha512.ab", {"yarn.lock": ""}, "pnpm@9.1.2\n"),
        ("yarn@4.5.0", {}, "export YARN_NODE_LINKER=node-modules"),
        ("yarn@4.5.0", {".yarnrc.yml": "yarnPath: y.cjs", "y.cjs": ""}, "command -v yarn"),
        ("pnpm@$(id)", {}, "pnpm@10\n"),
    ],
)
def test_the_manager_is_the_declared_one_or_else_that_of_the_lock_file(declared, files, expected):
    assert expected in detect(MOCHA | {"packageManager": declared}, files).setup.value


def test_several_lock_files_give_a_note():
    assert "--setup" in detect(others={"yarn.lock": "", "package-lock.json": "{}"}).notes[0]


def test_on_the_host_a_manager_goes_into_the_cache_and_no_cache_is_deleted():
    recipe = detect(others={"pnpm-lock.yaml": ""}, target=HOST)
    assert '--prefix "$CCR_CACHE_DIR/node-tools"' in recipe.setup.value
    assert "rm " not in recipe.setup.value
    assert "config set" not in recipe.setup.value
    assert recipe.test.value.startswith('export PATH="$CCR_CACHE_DIR/node-tools/bin:$PATH"')


@pytest.mark.parametrize(("settings", "kept"), [("", True), ("nodeLinker: node-modules", False)])
def test_yarn_s_cache_stays_only_if_packages_are_loaded_from_it(settings, kept):
    recipe = detect(MOCHA | {"packageManager": "yarn@4.5.0"}, {".yarnrc.yml": settings})
    assert ("$YARN_GLOBAL_FOLDER" not in recipe.setup.value) == kept


def test_a_set_up_with_nothing_to_install_still_reaches_the_registry():
    assert "npm ping" in detect({"scripts": {"test": "node --test"}}).setup.value
    assert "npm ping" not in detect().setup.value


@pytest.mark.parametrize(
    ("manifest", "files", "tag"),
    [
        ({}, {}, "22"),
        ({"engines": {"node": ">=24"}}, {".nvmrc": "# Ours.\nv20.11.1\n"}, "20.11.1"),
        ({}, {".node-version": "lts/iron"}, "20"),
        ({}, {".tool-versions": "python 3.12\nnodejs 18.20.4"}, "18.20.4"),
        ({"volta": {"node": "20.1.0"}}, {}, "20.1.0"),
        ({"engines": {"node": ">= 0.10"}}, {}, "22"),
        ({"engines": {"node": "^18.17 || ^20.3"}}, {}, "20"),
        ({"engines": {"node": ">=16 <20"}}, {}, "18"),
        ({"engines": {"node": "16 - 20"}}, {}, "20"),
        ({"engines": {"node": ">22"}}, {}, "24"),
        ({"engines": {"node": "20.x"}}, {}, "20"),
        ({"devDependencies": {"tap": "^14.1.0"}}, {}, "20"),
    ],
)
def test_the_image_has_the_version_that_is_asked_for(manifest, files, tag):
    assert detect(manifest, files).image.value == f"node:{tag}"


@pytest.mark.parametrize("asked", ["example.com/image", "20@sha256:ab", "0.10"])
def test_only_a_version_reaches_the_image_s_name(asked):
    recipe = detect(others={".nvmrc": asked})
    assert recipe.image.value in ("node:22", "node:20")


@pytest.mark.parametrize(
    ("scripts", "expected"),
    [
        ({"test": "vitest"}, "npm test"),
        ({"test": "jest --watchAll=false"}, "npm test"),
        ({"test": "jest --watchAll --coverage"}, "npm exec --call 'jest --coverage'"),
        ({"test": "xo\nava --watch"}, "npm exec --call 'xo\nava'"),
        ({"test": "vitest watch"}, "npm exec --call 'vitest run'"),
        ({"test": "mocha -w spec"}, "npm exec --call 'mocha spec'"),
        ({"test": "ng test"}, "npm exec --call 'ng test --watch=false'"),
        ({"test": "npm run unit", "unit": "ava --watch"}, "npm exec --call ava"),
        (
            {"pretest": "npm run a", "a": "xo", "test": "npm run b", "b": "ava", "posttest": "aud"},
            "npm run a && npm run b",
        ),
        ({"test": "ava", "posttest": "npx npm@'>= 10.2' audit --production"}, "npm exec --call ava"),
        ({"test": "run-s t:*", "t:unit": "ava", "t:safe": "npm audit"}, "npm run t:unit"),
        ({"test": "tap --cov | coveralls"}, "npm exec --call 'tap --cov'"),
        ({"test": "eslint . && npm run unit", "unit": "ava"}, "npm run unit"),
        ({"test": "echo 'Error: no test specified' && exit 1", "test:unit": "ava"}, "npm run test:unit"),
    ],
)
def test_the_tests_end_by_themselves_and_need_no_network(scripts, expected):
    assert command(detect({"scripts": scripts})) == expected


def test_a_step_that_is_left_out_is_named():
    assert "'npm audit'" in detect({"scripts": {"test": "ava && npm audit"}}).notes[0]


def test_a_linter_with_settings_stays():
    assert command(detect({"scripts": {"test": "eslint . && ava"}}, {"eslint.config.mjs": ""})) == "npm test"


def test_scripts_that_call_each_other_end_detection():
    scripts = {"test": "npm test && npm test && npm test && npm test && npm audit"}
    assert detect({"scripts": scripts}).test


def test_npm_s_placeholder_is_no_test():
    recipe = detect({"scripts": {"test": 'echo "Error: no test specified" && exit 1'}})
    assert recipe.test is None
    assert "--test" in recipe.notes[0]


def test_with_no_script_a_makefile_comes_before_a_guess():
    manifest, files = {"devDependencies": {"mocha": "*"}}, {"test/a.js": ""}
    assert command(detect(manifest, files)) == "npm exec --call mocha"
    recipe = detect(manifest, files | {"Makefile": "test:\n\tmocha\n"})
    assert (recipe.test, recipe.notes) == (None, ())


def test_a_makefile_whose_target_only_prints_does_not_hide_the_runner():
    files = {"test/a.js": "", "Makefile": "test:\n\t@echo none yet\n"}
    assert command(detect({"devDependencies": {"mocha": "*"}}, files)) == "npm exec --call mocha"


def test_bun_runs_the_script_and_not_its_own_runner():
    assert command(detect(others={"bun.lockb": ""})) == "bun run test"


@pytest.mark.parametrize(
    ("root", "files"),
    [
        ({"workspaces": ["packages/*"]}, {}),
        ({"workspaces": {"packages": ["./{apps,packages}/**"]}}, {}),
        ({}, {"pnpm-workspace.yaml": "packages: ['packages/*']"}),
    ],
)
def test_a_member_installs_from_the_root(root, files):
    recipe = detect(root, files | {"packages/a/package.json": MOCHA}, "packages/a")
    assert "(cd ../.. && " in recipe.setup.value
    assert "../../**/package.json" in recipe.inputs
    assert "cd " not in recipe.test.value


def test_a_package_that_the_workspace_leaves_out_stands_alone():
    recipe = detect({"workspaces": ["*", "!b"]}, {"b/package.json": MOCHA}, "b")
    assert "cd " not in recipe.setup.value


def test_a_root_with_no_script_tests_its_members_whose_names_stay_text():
    recipe = detect({"workspaces": ["*"]}, {"a $(b)/package.json": MOCHA, "c/package.json": {}})
    assert command(recipe) == f"(cd {shlex.quote('./a $(b)')} && npm test)"


def test_a_name_that_cmd_would_expand_gives_a_note():
    recipe = detect({"workspaces": ["*"]}, {"%a%/package.json": MOCHA}, target=WINDOWS)
    assert recipe.test is None
    assert "--test" in recipe.notes[0]


def test_tests_that_load_a_build_get_a_fresh_one():
    manifest = {"scripts": {"test": "mocha", "build": "rollup -c"}}
    assert command(detect(manifest, {"test/a.js": "require('../dist/a')"})) == "npm run build && npm test"
    assert command(detect(manifest, {"test/a.js": "require('../src/a')"})) == "npm test"


@pytest.mark.parametrize(
    ("scripts", "files", "everything"),
    [
        ({"prepare": "husky install"}, {}, False),
        ({"prepublish": "not-in-publish || npm run build", "build": "tsc"}, {}, False),
        ({"prepare": "husky && npm run build", "build": "tsc"}, {}, True),
        ({"prepare": "npm run build", "build": "npm run build --workspaces"}, {}, True),
        ({"pnpm:devPreinstall": "node generate.js"}, {}, True),
        ({}, {"binding.gyp": ""}, True),
    ],
)
def test_source_that_the_install_builds_is_an_input(scripts, files, everything):
    assert (detect({"scripts": scripts}, files).inputs == ("/**",)) == everything


def test_a_dependency_in_the_repository_is_an_input():
    inputs = detect({"dependencies": {"a": "file:vendor/a", "b": "file:b.tgz"}}, {"b.tgz": ""}).inputs
    assert {"/vendor/a/**", "/b.tgz"} <= set(inputs)


@pytest.mark.parametrize("text", ["", "{", "[]", "[" * 100_000], ids=len)
def test_a_malformed_manifest_gives_a_note(text):
    assert "package.json is not a JSON object" in detect(text).notes[0]


@pytest.mark.parametrize("value", [None, 1, "a", [1, None], {"test": 1, "node": [], "packages": 2}])
def test_values_of_the_wrong_kind_are_passed_over(value):
    keys = ("scripts", "workspaces", "engines", "volta", "devEngines", "packageManager", "dependencies")
    assert detect(dict.fromkeys(keys, value), {"pnpm-workspace.yaml": "{", ".yarnrc.yml": "- a"}).setup
