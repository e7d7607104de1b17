"""The environment in which tox runs the tests, from any of the files that can configure it."""

import re

from executor.project.documents import table
from executor.project.ecosystems.python.environment import Environment, first_test_command, split
from executor.project.ecosystems.python.folder import PythonFolder, strings
from executor.project.ecosystems.python.needs import Needs, package_name, read_lines

_CONDITION = re.compile(r"([\w!{},.-]+(?:,\s*[\w!{}.-]+)*):(?:\s+(.*)|$)")
_SUBSTITUTION = re.compile(r"\{([^{}]*)\}")
_MOST_NAMES = 500
_MOST_TEXT = 100_000


def tox_environment(folder: PythonFolder, python: str) -> Environment | None:
    """`python` is the version that will run the tests, such as 3.12."""
    embedded = folder.tool("tox").get("legacy_tox_ini")
    if "tox.ini" in folder:
        return _from_ini(folder, "tox.ini", folder.ini("tox.ini"), python)
    if "tox:tox" in folder.ini("setup.cfg"):
        return _from_ini(folder, "setup.cfg", folder.ini("setup.cfg"), python)
    if isinstance(embedded, str):
        return _from_ini(folder, "pyproject.toml", folder.ini("pyproject.toml", embedded), python)
    if folder.tool("tox"):
        return _from_toml(folder, "pyproject.toml", folder.tool("tox"))
    return _from_toml(folder, "tox.toml", folder.toml("tox.toml"))


def _environment(
    folder: PythonFolder, file: str, settings: dict[str, list[str]], commands: list[list[str]]
) -> Environment | None:
    command = first_test_command(commands)
    if command is None and not any("test" in word for words in commands for word in words):
        return None
    extras, groups = (
        [package_name(name) for name in re.findall(r"[\w.-]+", " ".join(settings.get(key, [])))]
        for key in ("extras", "dependency_groups")
    )
    needs = read_lines(folder, settings.get("deps", [])) + Needs(extras=extras, groups=groups)
    changedir = settings.get("change_dir") or settings.get("changedir") or ["."]
    assignments = [line.partition("=") for line in settings.get("set_env") or settings.get("setenv", [])]
    variables = {name.strip(): value.strip() for name, _, value in assignments}
    return Environment(file, needs, command, changedir[0], variables)


def _from_toml(folder: PythonFolder, file: str, config: dict[str, object]) -> Environment | None:
    for name in ("", "test", "tests", "py", "unit"):
        raw = table(config, "env_run_base") | table(config, "env", name)
        settings = {key: [_substitute(line, {}) for line in strings(value)] for key, value in raw.items()}
        settings["set_env"] = [f"{k}={_substitute(str(v), {})}" for k, v in table(raw, "set_env").items()]
        listed = raw.get("commands")
        commands = [_toml_words(words) for words in listed] if isinstance(listed, list) else []
        if found := _environment(folder, file, settings, commands):
            return found
    return None


def _toml_words(command: object) -> list[str]:
    words = []
    for item in command if isinstance(command, list) else []:
        given = strings(table(item).get("default")) if isinstance(item, dict) else strings([item])
        for word in given:
            words += split(_substitute(word, {})) if word.startswith("{posargs") else [_substitute(word, {})]
    return words


def _from_ini(
    folder: PythonFolder, file: str, config: dict[str, dict[str, str]], python: str
) -> Environment | None:
    own = {f"py{python.replace('.', '')}", f"py{python}", python, "py", "py3"}
    sections = {
        name: section
        for title, section in config.items()
        if title.startswith("testenv:")
        for name in _expand(title.removeprefix("testenv:"))
    }
    for name in _candidates(config, python):
        factors = own | set(name.split("-"))
        raw = config.get("testenv", {}) | sections.get(name, {})
        settings = {key: _lines(value, config, factors) for key, value in raw.items()}
        commands = [split(line) for line in settings.get("commands", [])]
        if found := _environment(folder, file, settings, commands):
            return found
    return None


def _candidates(config: dict[str, dict[str, str]], python: str) -> list[str]:
    """Name the environments to try: this Python's with the fewest factors, then the usual names."""
    core = config.get("tox") or config.get("tox:tox", {})
    listed = _expand(re.sub(r"#.*", "", core.get("env_list") or core.get("envlist", "")))
    plain = f"py{python.replace('.', '')}"
    mine = [name for name in listed if {plain, f"py{python}", python, "py", "py3"} & set(name.split("-"))]
    others = [re.sub(r"^py3\d+", plain, name) for name in listed if re.match(r"py3\d+-", name)]
    # A factor such as `django42` picks a dependency that the tests cannot do without. These do not.
    unusual = r"main|master|dev|latest|nightly|min|old|low|pre\b|mypy|lint|typ|doc|pypy"
    usual = [name for name in mine or others if not re.search(unusual, name)]
    return [*sorted(usual, key=lambda name: name.count("-")), plain, "test", "tests", "unit", "pytest"]


def _expand(text: str) -> list[str]:
    """Expand a list such as `py3{11,12}-a, docs`, in its order."""
    waiting = [re.sub(r"\s", "", item) for item in re.findall(r"(?:\{[^{}]*\}|[^,\n{}])+", text)]
    names: list[str] = []
    while waiting and len(names) < _MOST_NAMES:
        name = waiting.pop(0)
        if match := _SUBSTITUTION.search(name):
            span = re.fullmatch(r"(\d\d?)-(\d\d?)", match[1])
            choices = map(str, range(int(span[1]), int(span[2]) + 1)) if span else match[1].split(",")
            waiting[:0] = [name[: match.start()] + choice + name[match.end() :] for choice in choices]
        else:
            names.append(name)
    return names


def _lines(value: str, config: dict[str, dict[str, str]], factors: set[str]) -> list[str]:
    """Return the lines of a setting that apply to an environment with these factors."""
    lines = []
    for line in strings(_substitute(re.sub(r"\\\n", " ", value), config)):
        if match := _CONDITION.fullmatch(line):
            applies = any(
                all((factor.lstrip("!") in factors) != factor.startswith("!") for factor in name.split("-"))
                for name in _expand(match[1])
            )
            line = (match[2] or "") if applies else ""
        lines.append(line)
    return strings(lines)


def _substitute(text: str, config: dict[str, dict[str, str]]) -> str:
    """Replace what has a value without running tox. The rest keeps its braces."""

    def replace(match: re.Match[str]) -> str:
        kind, _, rest = match[1].partition(":")
        if reference := re.fullmatch(r"\[(.+)\]([\w-]+)", match[1]):
            return re.sub(r"\\\n", " ", config.get(reference[1], {}).get(reference[2], ""))
        if kind == "env":
            return rest.partition(":")[2]
        known = {
            "posargs": rest,
            "toxinidir": ".",
            "toxroot": ".",
            "envpython": "python",
            "/": "/",
            "tty": "",
        }
        return known.get(kind.replace("_", ""), match[0])

    text = re.sub(r"(?<!\S)\[\](?!\S)", "", text)  # This is the old spelling of {posargs}.
    for _ in range(4):
        text = _SUBSTITUTION.sub(replace, text, count=200)[:_MOST_TEXT]
    return text
