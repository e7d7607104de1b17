import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from executor.project.checks.formats import is_lock_file, is_manifest
from executor.project.checks.install_changes import (
    install_code_changes,
    only_dependencies_changed,
    run_by_setup,
)
from executor.project.checks.protected import protected_by_default
from tests.executor.project.checks.projects import change, project

INDEX, ELSEWHERE = "https://index.example", "https://other.example"
PYPROJECT = '[project]\nname = "a"\ndependencies = ["six"]\n'
SETUP = 'from setuptools import setup\nsetup(name="a", install_requires=["six"])\n'
POETRY = '[tool.poetry.dependencies]\nsix = "^1"\n'
CARGO = '[package]\nname = "a"\n[dependencies]\n'
POM = '<project xmlns="urn:pom"><dependencies>{}</dependencies>{}</project>'


def npm_lock(**entries):
    packages = {"a": {"version": "1.0.0", "resolved": f"{INDEX}/a/-/a-1.0.0.tgz"}} | entries
    return {"packages": {"": {}} | {f"node_modules/{name}": entry for name, entry in packages.items()}}


def yarn_lock(name, url):
    return f'{name}@^1:\n  version "1.0.0"\n  resolved "{url}"\n'


def berry_lock(resolution):
    return f'__metadata:\n  version: 8\n"b@npm:^1":\n  resolution: "{resolution}"\n'


def pnpm_lock(version="1.0.0", resolution="integrity: x"):
    importers = f"importers:\n  .:\n    dependencies:\n      b: {{specifier: ^1, version: '{version}'}}\n"
    return f"{importers}packages:\n  b@1.0.0:\n    resolution: {{{resolution}}}\n"


def uv_lock(name, source=f'registry = "{INDEX}"', url=None):
    url = url or f"{INDEX}/f/{name}-1.0-py3-none-any.whl"
    return f'[[package]]\nname = "{name}"\nsource = {{ {source} }}\nwheels = [{{ url = "{url}" }}]\n'


def held(start, edits, command="npm ci && pip install -e .", subdir=""):
    return install_code_changes(*change(start, edits), command, subdir)


def may_stay(path, before, after):
    return only_dependencies_changed(path, project({path: before}), project({path: after}))


def test_manifests_and_lock_files_are_known_by_name():
    assert all(map(is_manifest, ["a/package.json", "dev-requirements.txt", "requirements/ci.in", "go.mod"]))
    assert all(map(is_lock_file, ["uv.lock", "a/yarn.lock", "go.sum"]))
    assert not any(
        is_manifest(path) or is_lock_file(path) for path in ["mypackage.json", "notes.txt", "a.lock"]
    )


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("pyproject.toml", PYPROJECT, PYPROJECT.replace('"six"', '"six", "idna[all]>=3; os_name==\'nt\'"')),
        ("pyproject.toml", PYPROJECT, PYPROJECT + 'version = "2"\n[dependency-groups]\ndev = ["idna"]'),
        ("pyproject.toml", POETRY, POETRY + '[tool.poetry.group.x.dependencies]\nidna = {version = "3"}'),
        (
            "setup.py",
            SETUP,
            SETUP.replace('"six"]', '"six", "idna"], version="2", extras_require={"a": ["b"]}'),
        ),
        ("setup.py", "setup()", 'setup(install_requires=["idna"])'),
        ("setup.py", "R = []\nsetup(install_requires=R)", 'R = ["idna"]  # New.\nsetup(install_requires=R)'),
        ("setup.cfg", "[metadata]\nname = a", "[metadata]\nname = a\n[options]\ninstall_requires =\n  idna"),
        ("requirements.txt", "-e .\n", "-e .\nidna==3 \\\n  --hash=sha256:ab  # Why.\n"),
        ("requirements.txt", None, "idna\n"),
        ("Pipfile", "[packages]\n", '[packages]\nidna = "*"'),
        ("uv.lock", uv_lock("a"), uv_lock("a") + uv_lock("b")),
        (
            "package.json",
            {"name": "a"},
            {"name": "a", "version": "2", "dependencies": {"b": ">=1 <2 || ^3.x"}},
        ),
        ("package-lock.json", npm_lock(), npm_lock(b={"resolved": f"{INDEX}/b/-/b-1.tgz"})),
        ("package-lock.json", npm_lock(), npm_lock(**{"b-cjs": {"name": "b"}})),
        ("package-lock.json", None, npm_lock()),
        (
            "yarn.lock",
            yarn_lock("a", f"{INDEX}/a/-/a-1.tgz"),
            yarn_lock("@s/b", f"{INDEX}/@s/b/-/b-1.tgz#0f"),
        ),
        ("yarn.lock", berry_lock("b@npm:1.0.0"), berry_lock("b@npm:1.1.0")),
        ("pnpm-lock.yaml", pnpm_lock(), pnpm_lock("1.1.0(c@2.0.0)")),
        ("bun.lock", "{}", '{"packages": {"b": ["b@1.0.0", "", {}, "x"],},}'),
        ("go.mod", "module a\n", "module a\ngo 1.22\nrequire (\n\tb.example/c v1.0.0 // indirect\n)\n"),
        ("Cargo.toml", CARGO, CARGO + 'b = { version = "1", features = ["c"] }'),
        (
            "pom.xml",
            POM.format("", ""),
            POM.format("<dependency><artifactId>b</artifactId></dependency>", ""),
        ),
        ("build.gradle", "dependencies {\n}", "dependencies {\n  implementation 'a:b:1.0'\n}"),
    ],
)
def test_a_dependency_from_the_index_is_not_held_and_may_stay(path, before, after):
    assert held({path: before}, {path: after}) == {}
    assert may_stay(path, before, after)


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("pyproject.toml", PYPROJECT, PYPROJECT + '[tool.pytest.ini_options]\naddopts = "-k nothing"'),
        ("pyproject.toml", PYPROJECT, PYPROJECT + '[project.scripts]\na = "a:main"'),
        ("setup.cfg", "", "[tool:pytest]\naddopts = --co"),
        ("package.json", {}, {"scripts": {"test": "true"}}),
        ("package.json", {}, {"mocha": {"grep": "nothing"}}),
        ("src/package.json", None, {}),
        ("Cargo.toml", CARGO, CARGO + "[lib]\ntest = false"),
        (
            "pom.xml",
            POM.format("", ""),
            POM.format("", "<properties><skipTests>true</skipTests></properties>"),
        ),
    ],
)
def test_a_setting_for_the_tests_is_left_to_the_comparison(path, before, after):
    assert held({path: before}, {path: after}) == {}
    assert not may_stay(path, before, after)


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        *(
            ("pyproject.toml", PYPROJECT, PYPROJECT + added)
            for added in (
                '[build-system]\nbuild-backend = "mine"',
                "[tool.hatch.build.hooks.custom]",
                '[tool.hatch.build.targets.wheel.force-include]\na = "a.pth"',
                '[tool.setuptools.cmdclass]\nbuild_py = "a.B"',
                '[project.entry-points.pytest11]\na = "a"',
                '[project.scripts]\npytest = "a:main"',
                '[project.optional-dependencies]\na = ["b @ file:b"]',
                '[tool.uv.sources]\nsix = { path = "b" }',
                f'[[tool.uv.index]]\nurl = "{ELSEWHERE}"',
                '[tool.pdm.scripts]\npost_install = "true"',
                "[",
            )
        ),
        ("pyproject.toml", POETRY, POETRY + 'b = { git = "x" }'),
        ("setup.py", SETUP, SETUP + "import os\n"),
        ("setup.py", SETUP, SETUP.replace('"six"', '"six", run()')),
        ("setup.py", SETUP, SETUP.replace('"six"', '"b @ file:b"')),
        ("setup.py", "R = []\nrun(R)\nsetup(tests_require=R)", 'R = ["b"]\nrun(R)\nsetup(tests_require=R)'),
        ("setup.py", None, SETUP),
        ("setup.cfg", "", "[options.entry_points]\npytest11 =\n  a = a"),
        *(
            ("requirements.txt", "six\n", f"six\n{added}\n")
            for added in (
                "./b",
                "-e b",
                "b.whl",
                f"-i {ELSEWHERE}",
                "-r other",
                "b --config-settings x=y",
                "# \\\n./b",
            )
        ),
        *(
            ("package.json", {}, {"devDependencies": {"b": wanted}})
            for wanted in ("file:b", "../b", ".", "b.tgz", "user/repo", "npm:c@1", "workspace:*", ELSEWHERE)
        ),
        ("package.json", {}, {"scripts": {"postinstall": "true"}}),
        ("package.json", {}, {"overrides": {"b": "1"}}),
        ("package.json", {}, {"bin": {"mocha": "a.js"}}),
        ("package.json", {}, "[" * 100_000),
        ("package-lock.json", npm_lock(), npm_lock(b={"resolved": f"{ELSEWHERE}/b/-/b-1.tgz"})),
        ("package-lock.json", npm_lock(), npm_lock(b={"resolved": f"{INDEX}/c/-/c-1.tgz"})),
        ("package-lock.json", npm_lock(), npm_lock(b={"resolved": "b", "link": True})),
        ("package-lock.json", npm_lock(b={"bin": {"b": "cli.js"}}), npm_lock(b={"bin": {"b": "empty.js"}})),
        ("package-lock.json", None, npm_lock(b={"resolved": f"{ELSEWHERE}/b/-/b-1.tgz"})),
        ("yarn.lock", yarn_lock("a", f"{INDEX}/a/-/a-1.tgz"), yarn_lock("a", "file:a.tgz")),
        ("yarn.lock", berry_lock("b@npm:1.0.0"), berry_lock("c@npm:1.0.0")),
        ("pnpm-lock.yaml", pnpm_lock(), pnpm_lock("link:b")),
        ("pnpm-lock.yaml", pnpm_lock(), pnpm_lock(resolution=f"tarball: '{ELSEWHERE}/b/-/b-1.tgz'")),
        ("uv.lock", uv_lock("a"), uv_lock("a", 'editable = "b"')),
        ("uv.lock", uv_lock("a"), uv_lock("a", url=f"{ELSEWHERE}/a-1.0.tar.gz")),
        ("bun.lockb", "a", "b"),
        (".npmrc", None, "script-shell=true"),
        ("go.mod", "module a\n", "module a\nreplace b => ./b\n"),
        ("Cargo.toml", CARGO, CARGO + 'b = { path = "b" }'),
        ("pom.xml", POM.format("", ""), POM.format("", "<build><plugins/></build>")),
        ("build.gradle", "", "test.enabled = false"),
    ],
    ids=lambda value: str(value)[-40:],
)
def test_a_change_to_what_set_up_runs_is_held(path, before, after):
    assert list(held({path: before}, {path: after})) == [path]
    assert not may_stay(path, before, after)


@pytest.mark.parametrize(
    ("path", "command", "start"),
    [
        ("ci/setup.sh", "bash ci/setup.sh", {}),
        ("Makefile", "make deps", {}),
        ("a.js", "npm ci", {"package.json": {"scripts": {"prepare": "npm run x", "x": "node a.js"}}}),
        ("lib/b.js", "node a.js", {"a.js": "require('./lib/b')"}),
        ("b.sh", "node a.js", {"a.js": "execSync('sh b.sh')"}),
        ("rollup.config.js", "npx rollup -c", {}),
        ("patches/a.patch", "npm ci", {"package.json": {"scripts": {"postinstall": "patch-package"}}}),
        ("versioneer.py", "pip install .", {"setup.py": "import versioneer"}),
        (
            "b/mine.py",
            "uv sync",
            {"pyproject.toml": '[build-system]\nbuild-backend="mine"\nbackend-path=["b"]'},
        ),
        ("hook.py", "uv sync", {"pyproject.toml": '[tool.hatch.build.hooks.custom]\npath = "hook.py"'}),
        ("hatch_build.py", "uv sync", {}),
        ("build.rs", "cargo fetch", {"Cargo.toml": CARGO}),
        ("tests/plugin/setup.py", "pip install tests/plugin", {}),
    ],
)
def test_a_file_that_set_up_runs_is_listed_and_held(path, command, start):
    start = {path: ""} | start
    assert path in run_by_setup(project(start), command, "")
    assert list(held(start, {path: "changed"}, command)) == [path]


def test_a_package_script_is_held_only_if_set_up_runs_it():
    start, edit = {"package.json": {"scripts": {}}}, {"package.json": {"scripts": {"build": "true"}}}
    assert held(start, edit, "npm ci && npm run build")
    assert not held(start, edit, "npm ci")


def test_a_requirements_file_of_any_name_is_read_as_one():
    start = {"api/deps.txt": "-r more.txt", "api/more.txt": ""}
    assert held(start, {"api/more.txt": "./b"}, "pip install -r deps.txt", "api")
    assert not held(start, {"api/more.txt": "idna"}, "pip install -r deps.txt", "api")


def test_a_file_that_setuptools_reads_dependencies_from_is_read_as_requirements():
    start = {
        "pyproject.toml": '[tool.setuptools.dynamic]\ndependencies = {file = ["deps.txt"]}',
        "deps.txt": "",
    }
    assert held(start, {"deps.txt": "b @ file:b"})


def test_a_fix_in_the_package_that_setup_py_imports_is_not_held():
    start = {
        "setup.py": "import pkg",
        "pkg/__init__.py": "from . import a",
        "pkg/a.py": "",
        "test_a.py": "import pkg",
    }
    assert "pkg/a.py" in run_by_setup(project(start), "pip install -e .", "")
    assert not held(start, {"pkg/a.py": "fixed", "pkg/setup.py": "x = 1"})


def test_source_that_set_up_only_compiles_is_not_held():
    start = {"package.json": {"scripts": {"prepare": "esbuild src/a.js && tsc"}}, "src/a.js": ""}
    assert not held(start, {"src/a.js": "fixed"})


def test_a_manifest_among_the_examples_counts_only_as_a_workspace_member():
    edit = {"examples/a/package.json": {"scripts": {"install": "true"}}}
    assert not held({"package.json": {}}, edit)
    assert held({"package.json": {"workspaces": ["examples/*"]}}, edit)


def test_a_new_dependency_on_an_existing_workspace_member_is_not_held():
    start = {"a/package.json": {}, "b/package.json": {"name": "b"}}
    assert not held(start, {"a/package.json": {"dependencies": {"b": "workspace:^"}}})


def test_a_file_that_replaces_the_installer_is_held():
    assert held({}, {"pip/__main__.py": ""}, "python -m pip install six")
    assert held({}, {"venv.py": ""}, "python -m venv .venv")


KEYS = [
    "project",
    "tool",
    "poetry",
    "hatch",
    "envs",
    "scripts",
    "dependencies",
    "packages",
    "package",
    "source",
    "uv",
    "sources",
    "group",
    "bin",
    "version",
    "resolution",
    "importers",
    "workspaces",
    "entry-points",
    "pytest11",
    "jest",
    "setupFiles",
    "build",
    "hooks",
    "build-system",
    "pytest",
]
WORDS = [
    "npm",
    "run",
    "make",
    "-C",
    "-f",
    "cd",
    "python",
    "-m",
    "-c",
    "sh",
    "bash",
    "node",
    "pytest",
    "-p",
    "-r",
    "test",
    "'",
    '"',
    "\\",
    "(",
    ")",
    "$(",
    "[",
    "]",
    "*",
    "..",
    ".",
    "/",
    "=",
    ":",
    "%",
    "#",
    "&&",
    "include",
    "Makefile",
    "package.json",
]
VALUES = st.recursive(
    st.sampled_from([None, 1, True, "", "@", ".", "a:b", "file:"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3),
)
TEXT = st.lists(st.sampled_from([*WORDS, "\n", "\n\t", "\0"]), max_size=12).map(" ".join)
TOML = st.builds(
    lambda keys, value: f"{'.'.join(keys)} = {value}",
    st.lists(st.sampled_from(KEYS), min_size=1, max_size=4),
    st.sampled_from(["1", '""', "[1]", "[{}]", "{}", '["."]', '[{source = "code"}]']),
)
CONTENT = TEXT | TOML | st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=3)
NAMES = [
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "Pipfile",
    "Pipfile.lock",
    "uv.lock",
    "requirements.txt",
    "package.json",
    "yarn.lock",
    "package-lock.json",
    "pnpm-lock.yaml",
    "pnpm-workspace.yaml",
    "bun.lock",
    "go.mod",
    "Cargo.toml",
    "Cargo.lock",
    "pom.xml",
    "Makefile",
    "tox.ini",
    ".mocharc.yml",
    "jest.config.js",
    "conftest.py",
    "hatch.toml",
    "a.versions.toml",
]


@settings(max_examples=60, deadline=None)
@given(CONTENT, CONTENT, TEXT)
def test_malformed_files_and_commands_raise_nothing(before, after, command):
    changed, start, work = change(dict.fromkeys(NAMES, before), dict.fromkeys(NAMES, after))
    install_code_changes(changed, start, work, command, "")
    protected_by_default(changed, start, work, [command, "make", "npm test"], "")
    for path in changed:
        only_dependencies_changed(path, start, work)
