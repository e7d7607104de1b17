"""Find the files that configure a test runner, and the files that they name."""

import posixpath
import re
from dataclasses import dataclass, field

from executor.project.checks.imports import main_files, quoted_strings, resolve_file, resolve_module
from executor.project.documents import (
    Table,
    keyed_strings,
    parse_ini,
    parse_json,
    parse_or_empty,
    parse_toml,
    parse_yaml,
    strings,
    table,
)
from executor.project.files import ProjectFiles
from executor.project.paths import folder_and_above, folders_above, join

_SETTINGS_NAME = re.compile(
    r"(?:^|/)(?:conftest\.py|\.?pytest\.(?:ini|toml)|tox\.(?:ini|toml)|(?:nox|tox)file\.py|\.coveragerc(?:\.toml)?"
    r"|(?:unittest|nose2)\.cfg|\.(?:mocha|tap|babel|swc|nyc|c8)rc(?:\.\w+)?|mocha\.opts"
    r"|(?:jest|vitest|vite|babel|ava|nyc|c8|playwright|karma|jasmine|craco)"
    r"(?:[.-][\w-]+)?[.-](?:config|conf|setup|workspace|projects|preset)(?:\.[\w-]+)?\.(?:[cm]?[jt]sx?|json)"
    r"|(?:jest[\w-]*|jasmine|turbo|nx|lerna|node\.config|[jt]sconfig(?:\.[\w-]+)*)\.json|support/jasmine\.m?js"
    r"|\.?bunfig\.toml|\.config/nextest\.toml|junit-platform\.properties|testng\.xml"
    r"|\.gitattributes|\.gitmodules|\.env(?:\.test(?:ing)?)?(?:\.local)?"
    r"|\.(?:python|node)-version|\.nvmrc|\.tool-versions)\Z"
)
_LOADED_KEY = (
    r"setupFiles(?:AfterEnv)?|setupTestFrameworkScriptFile|global(?:Setup|Teardown)|test(?:Environment|Runner"
    r"|Sequencer|ResultsProcessor)|runner|environment|reporters?|resolver|snapshot(?:Resolver|Serializers)"
    r"|transform|presets?|projects|extends|requires?|import|loader|helpers|preload|before|after"
    r"|filter|node-?(?:option|[aA]rg(?:uments)?)|execArgv|ui"
)
_LOADED_BY_SOME_KEY = "plugins|file"
"""Babel and mocha load these. In the settings of a bundler, they name source."""
_TESTS_KEY = r"spec|spec_files|testMatch|include|files"
_TASK_TABLES = {("tool", name) for name in ("hatch", "pdm", "poe", "tox")}
_MAX_VALUE = 3000


@dataclass
class RunnerSettings:
    files: set[str] = field(default_factory=set)
    """The files that settings have the runner load."""
    commands: list[tuple[str, str]] = field(default_factory=list)
    """Commands that say the same as the settings, each with its folder."""
    test_patterns: set[str] = field(default_factory=set)
    """Where the runner looks for tests. These may match source too."""


def is_runner_setting(path: str) -> bool:
    return bool(_SETTINGS_NAME.search(path))


def read_runner_settings(files: ProjectFiles, paths: set[str]) -> RunnerSettings:
    """Read these files, which may be manifests or a runner's own."""
    settings = RunnerSettings()
    for path in paths:
        folder, name = posixpath.split(path)
        text = files.text(path) or ""
        if name == "package.json":
            document = parse_or_empty(parse_json, text)
            tools = ("jest", "mocha", "ava", "tap", "babel", "nyc", "c8")
            _read_table(settings, files, folder, {tool: document.get(tool) for tool in tools})
        elif name == "conftest.py":
            for value in re.findall(r"pytest_plugins\b[^=\n]{0,40}= *([\[(][^\])]{0,3000}|.*)", text):
                for module, root in ((m, r) for m in quoted_strings(value) for r in folders_above(path)):
                    settings.files |= resolve_module(files, root, module)
        elif name.endswith((".ini", ".cfg", ".toml")):
            document = parse_or_empty(parse_toml if name.endswith(".toml") else parse_ini, text)
            _read_python(settings, files, folder, document)
            if "bunfig" in name:
                _read_table(settings, files, folder, document)
        elif name == "mocha.opts":
            settings.commands.append((f"mocha {' '.join(text.split())}", posixpath.dirname(folder)))
        elif name.endswith((".yml", ".yaml", ".taprc")):
            _read_table(settings, files, folder, parse_or_empty(parse_yaml, text))
        elif "sconfig" in name:  # tsconfig.json or jsconfig.json
            for parent in _values_in_code(text, "extends"):
                settings.files |= resolve_file(files, folder, parent)
        elif not name.endswith(".py"):
            keys = f"{_LOADED_KEY}|{_LOADED_BY_SOME_KEY}" if re.search("babel|mocha", name) else _LOADED_KEY
            for value in _values_in_code(text, keys):
                _add_loaded(settings, files, folder, value)
            settings.test_patterns |= {_pattern(folder, value) for value in _values_in_code(text, _TESTS_KEY)}
    return settings


def _pattern(folder: str, value: str) -> str:
    return join(folder, value.removeprefix("<rootDir>/"))


def _add_loaded(settings: RunnerSettings, files: ProjectFiles, folder: str, value: str) -> None:
    name = value.rpartition("=")[2]
    if "." in name.strip("./") or ("/" in name and name.strip("./") != "<rootDir>"):
        for root in folder_and_above(folder):
            if found := resolve_file(files, root, name):
                # A plugin or a reporter may load itself for its own tests.
                settings.files |= found - main_files(files, root)
                return


def _read_table(settings: RunnerSettings, files: ProjectFiles, folder: str, document: Table) -> None:
    for keys, value in keyed_strings(document):
        if any(re.fullmatch(f"{_LOADED_KEY}|{_LOADED_BY_SOME_KEY}", key) for key in keys):
            _add_loaded(settings, files, folder, value)
        elif any(re.fullmatch(_TESTS_KEY, key) for key in keys):
            settings.test_patterns.add(_pattern(folder, value))


def _values_in_code(text: str, keys: str) -> list[str]:
    """Return the strings in the values of these keys, in JSON or in a JavaScript object."""
    found = []
    for match in re.finditer(rf"""\b(?:{keys})["']?\s*[:=]""", text):
        depth = 0
        for token in re.findall(
            r""""[^"\n]*"|'[^'\n]*'|`[^`\n]*`|[][(){},;]""", text[match.end() :][:_MAX_VALUE]
        ):
            depth += (token in "[({") - (token in "])}")
            if depth < 0 or (depth == 0 and token in ",;"):
                break
            found += quoted_strings(token)
    return found


def _read_python(settings: RunnerSettings, files: ProjectFiles, folder: str, document: Table) -> None:
    places = [("pytest",), ("tool:pytest",), ("tool", "pytest"), ("tool", "pytest", "ini_options")]
    for options in filter(None, (table(document, *keys) for keys in places)):
        words = {key: " ".join(strings(value)).split() for key, value in options.items()}
        paths = ":".join(words.get("pythonpath", ["."]))
        arguments = " ".join(words.get("addopts", []) + words.get("testpaths", []))
        settings.commands.append((f"PYTHONPATH={paths} pytest {arguments}", folder))
        settings.test_patterns |= {join(folder, f"**/{name}") for name in words.get("python_files", [])}
    for keys, value in keyed_strings(document):
        if "pytest11" in keys:
            for module in re.findall(r"(?m)(?:^|= *)([\w.]+)(?::[\w.]+)?$", value):
                if re.search(r"test|fixture", module) and not module.startswith("pytest_"):
                    settings.files |= resolve_module(files, folder, module)
        elif keys[:2] in _TASK_TABLES and {"scripts", "tasks", "commands"} & set(keys):
            settings.commands.append((value, folder))
