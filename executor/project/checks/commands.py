"""Follow a shell command to the scripts that it runs, through package scripts and Makefiles."""

import posixpath
import re
import shlex
from collections import deque
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from executor.project.checks.imports import JS_SUFFIXES, resolve_file, resolve_module
from executor.project.checks.makefiles import MAKEFILE_NAMES, read_makefile
from executor.project.documents import parse_json, parse_or_empty, table
from executor.project.files import ProjectFiles
from executor.project.paths import folder_and_above, join, relative

_MAX_SCRIPTS = 5000
_INTERPRETER = re.compile(
    r"python[\d.]*|pypy3?|py|node|tsx|ts-node|babel-node|zx|bun|deno|(?:ba|z|da)?sh|source|\.|ruby|perl|pwsh"
    r"|coverage|bats"
)
_WRAPPERS = frozenset(
    {"env", "exec", "time", "timeout", "nice", "xvfb-run", "command", "cross-env", "dotenv", "sudo", "xargs"}
    | {"npx", "bunx", "corepack", "uv", "uvx", "poetry", "pdm", "hatch", "pipenv", "nyc", "c8", "call"}
    | {"export", "if", "then", "else", "elif", "do", "while", "until", "!", "{"}
)
_RUNNERS = frozenset(
    {"pytest", "py.test", "unittest", "nose2", "mocha", "_mocha", "jest", "vitest", "tap", "tape", "ava"}
    | {"jasmine", "uvu"}
)
_PACKAGE_MANAGERS = frozenset(
    {"npm", "pnpm", "yarn", "bun", "run-s", "run-p", "npm-run-all", "concurrently", "turbo", "lerna", "nx"}
)
_TASK_FILES = {
    "just": ("justfile", "Justfile", ".justfile"),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
    "invoke": ("tasks.py",),
    "inv": ("tasks.py",),
    "nox": ("noxfile.py",),
    "tox": ("tox.ini", "tox.toml"),
    "rake": ("Rakefile",),
    "gulp": ("gulpfile.js", "gulpfile.mjs", "gulpfile.ts"),
    "grunt": ("Gruntfile.js",),
    "cmake": ("CMakeLists.txt",),
    "ctest": ("CMakeLists.txt",),
}
_LOADING_OPTIONS = frozenset(
    {"-r", "--require", "--import", "--loader", "--experimental-loader", "--preload", "-c", "--config"}
    | {"--config-file", "--conf", "--rcfile", "--opts", "--file", "--reporter", "--test-reporter", "--helper"}
    | {"--env-file", "--setupFiles", "--setupFilesAfterEnv", "--globalSetup", "--test-global-setup"}
    | {"--noxfile", "--init-script", "--settings", "--requirement", "--constraint"}
)
_SOURCE_OPTIONS = frozenset({"--include", "--exclude", "--src", "--source", "--omit"})
_FOLDER_OPTIONS = frozenset({"-C", "--directory", "--prefix", "--cwd", "--dir", "--project"})
_EVERY_PACKAGE = re.compile(r"-r|-w|-ws|-F|--recursive|--filter|--workspaces?|workspaces?|turbo|lerna|nx")
_THIS_FOLDER = re.compile(r"\$\(\s*dirname [^()]{0,40}\)|\$\{0%/\*\}")
_VARIABLE_FOLDER = re.compile(r"^\$\{?\w+\}?/")
_VARIABLE = re.compile(r"\$\{?(\w+)\}?")
_READ_INTO_ARGUMENTS = re.compile(
    r"(?:\$\(|`) *(?:cat +|< *)([^\s()`|]+)|\bcat +(\S+) *\| *xargs\b"
    r"|\bxargs\b[^|;&]{0,300}?(?:< *| -a +)([^\s;]+)"
)


@dataclass
class Reach:
    """The files, folders and programs that some commands use, directly or through scripts."""

    scripts: set[str] = field(default_factory=set)
    """Files that they run, or load as configuration."""
    test_arguments: set[str] = field(default_factory=set)
    """Files, folders and patterns that they hand to a test runner. These may be source."""
    folders: set[str] = field(default_factory=set)
    """Folders where they run, or that they put on PYTHONPATH."""
    program_folders: set[str] = field(default_factory=set)
    """Folders that they put on PATH."""
    package_scripts: set[tuple[str, str]] = field(default_factory=set)
    """The path of a package.json and the name of a script, whether or not it has such a script."""
    make_targets: set[str] = field(default_factory=set)
    """The paths that make would take for finished work, if they existed."""
    modules: set[str] = field(default_factory=set)
    """The top-level names that they run with `python -m`."""
    programs: set[str] = field(default_factory=set)
    words: set[str] = field(default_factory=set)
    """Every word of every command."""


def follow(files: ProjectFiles, commands: list[tuple[str, str]]) -> Reach:
    """Find what commands use, without running them. Each comes with the folder where it starts."""
    return _Follower(files).follow(commands)


def package_scripts(files: ProjectFiles, manifest: str) -> dict[str, str]:
    scripts = table(parse_or_empty(parse_json, files.text(manifest)), "scripts")
    return {name: script for name, script in scripts.items() if isinstance(script, str)}


def _simple_commands(script: str) -> list[list[str]]:
    commands: list[list[str]] = []
    for line in _THIS_FOLDER.sub("$HERE", script.replace("\\\n", " ")).splitlines():
        lexer = shlex.shlex(line[:20_000].replace("\\", "/"), posix=True, punctuation_chars=";&|()`")
        lexer.whitespace_split = True
        try:
            words = list(lexer)
        except ValueError:
            words = line.replace('"', " ").replace("'", " ").split()
        commands.append([])
        for word in words:
            if word.strip(";&|()`"):
                commands[-1].append(word)
            else:
                commands.append([])
    return [words for words in commands if words]


def _split_options(words: list[str]) -> list[str]:
    return [part for word in words for part in (word.split("=", 1) if word.startswith("--") else [word])]


def _option_values(words: list[str], options: frozenset[str] | set[str]) -> list[str]:
    return [words[index + 1] for index, word in enumerate(words[:-1]) if word in options]


def _program(word: str) -> str:
    return posixpath.basename(word).removesuffix(".exe").removesuffix(".cmd")


class _Follower:
    def __init__(self, files: ProjectFiles) -> None:
        self._files = files
        self._reach = Reach()
        self._waiting: deque[tuple[str, str, str]] = deque()
        self._seen: set[tuple[str, str, str]] = set()
        self._variables: dict[str, list[str]] = {}

    def follow(self, commands: list[tuple[str, str]]) -> Reach:
        for command, folder in commands:
            self._queue(command, join("", folder))
        while self._waiting:
            script, folder, home = self._waiting.popleft()
            # A `cd` may be conditional or in a subshell, so the earlier folders stay possible.
            folders = [folder]
            self._find_argument_files(script, folder, home)
            for words in _simple_commands(script):
                if words[0] == "for" and words[2:3] == ["in"]:
                    self._variables[words[1]] = words[3:]
                if words[0] in ("cd", "pushd") and words[1:]:
                    target = words[-1].replace("$HERE", relative(home, folders[-1]))
                    folders = [folder, *folders[1:][-3:], join(folders[-1], target)]
                    continue
                for current in dict.fromkeys(folders):
                    self._command(_split_options(words), current, home)
        return self._reach

    def _queue(self, script: str, folder: str, home: str | None = None) -> None:
        """`home` is the folder of the file that holds the script."""
        item = (script, folder, folder if home is None else home)
        if item not in self._seen and len(self._seen) < _MAX_SCRIPTS:
            self._seen.add(item)
            self._waiting.append(item)

    def _find_argument_files(self, script: str, folder: str, home: str) -> None:
        """In `pytest $(cat list.txt)`, the file decides which tests run."""
        for line in script.splitlines():
            if "--test" in line or not _RUNNERS.isdisjoint(re.findall(r"\w+", line)):
                for names in _READ_INTO_ARGUMENTS.findall(line[:20_000]):
                    self._reach.scripts |= self._find("".join(names).strip("\"'"), folder, home)

    def _find(self, word: str, folder: str, home: str) -> set[str]:
        """Return the files that a word may name. It may be a variable that was given paths or patterns."""
        variable, found = _VARIABLE.fullmatch(word), set[str]()
        for value in self._variables.get(variable[1], []) if variable else [word]:
            name = _VARIABLE_FOLDER.sub("", value)
            for base in {folder} if name == value else {folder, home, ""}:
                found |= resolve_file(self._files, base, name)
                if variable and "*" in name:
                    pattern = join(base, name)
                    alike = (path for path in self._files.paths if path.count("/") == pattern.count("/"))
                    found |= {path for path in alike if fnmatchcase(path, pattern)}
        return found

    def _run_files(self, paths: set[str], folder: str) -> None:
        self._reach.scripts |= paths
        for path in paths:
            text = self._files.text(path) or ""
            is_bare = "." not in posixpath.basename(path) and not text.startswith("#!")
            if (
                is_bare
                or path.endswith((".sh", ".bash", ".bat", ".cmd"))
                or re.match(r"#!.*sh\b", text[:100])
            ):
                self._queue(text, folder, posixpath.dirname(path))
            elif posixpath.basename(path) == "tox.ini":
                self._queue(re.sub(r"(?m)^commands\w* *=|\{toxinidir\}/|\{posargs:?", " ", text), folder)

    def _command(self, words: list[str], folder: str, home: str) -> None:
        self._reach.folders.add(folder)
        self._reach.words.update(words)
        wrapped = False
        first = next((word for word in words if word not in _WRAPPERS and "=" not in word), "")
        if _VARIABLE.fullmatch(first):
            self._run_files(self._find(first, folder, home), folder)
        for index, word in enumerate(words):
            program, arguments = _program(word), words[index + 1 :]
            if index and words[index - 1] in _SOURCE_OPTIONS:
                continue
            if assignment := re.match(r"(\w+)=(.*)", word):
                self._variable(assignment[1], assignment[2], folder)
            elif program in _WRAPPERS:
                wrapped = True
                self._reach.programs.add(program)
                folder = join(folder, next(iter(_option_values(arguments[:3], _FOLDER_OPTIONS)), ""))
            elif self._start(word, arguments, folder, home) or not wrapped:
                break
        for value in _option_values(words, _LOADING_OPTIONS):
            self._reach.scripts |= self._find(value, folder, home)

    def _variable(self, name: str, value: str, folder: str) -> None:
        self._variables[name] = [value]
        if name == "PATH":
            folders = (_VARIABLE_FOLDER.sub("", each) for each in value.split(":"))
            self._reach.program_folders.update(join(base, each) for each in folders for base in (folder, ""))
        elif name == "PYTHONPATH":
            self._reach.folders.update(join(folder, _VARIABLE_FOLDER.sub("", v)) for v in value.split(":"))
        elif name in ("NODE_OPTIONS", "PYTEST_ADDOPTS"):
            self._queue(f"{'node' if name == 'NODE_OPTIONS' else 'pytest'} {value}", folder)

    def _start(self, word: str, arguments: list[str], folder: str, home: str) -> bool:
        """Follow one program. Returns whether the word is known to be a program."""
        program = _program(word)
        self._reach.programs.add(program)
        own = self._find(word, folder, home) if "/" in word or "." in word[1:] else set()
        self._run_files(own, folder)
        if program in _RUNNERS or (program, *arguments[:1]) == ("bun", "test") or "--test" in arguments:
            self._runner(arguments, folder)
            if program in _RUNNERS or program in ("node", "tsx", "bun"):
                return True
        if program in ("make", "gmake"):
            self._make(arguments, folder)
        elif program in _TASK_FILES:
            names = (*_TASK_FILES[program], *_option_values(arguments, {"-f"}))
            self._run_files({join(folder, name) for name in names} & self._files.paths, folder)
        elif program == "go" and arguments[:1] == ["run"]:
            self._reach.scripts |= {join(folder, name) for name in arguments} & self._files.paths
        elif program in _PACKAGE_MANAGERS or (program == "node" and "--run" in arguments):
            self._package_manager(program, arguments, folder)
        elif _INTERPRETER.fullmatch(program) or _VARIABLE.fullmatch(word):
            self._interpreter(program, arguments, folder, home)
        else:
            return bool(own)
        return True

    def _runner(self, arguments: list[str], folder: str) -> None:
        for plugin in _option_values(arguments, {"-p"}):
            self._reach.scripts |= resolve_module(self._files, folder, plugin)
            self._reach.test_arguments.add(join(folder, f"**/{plugin}"))
        for word in arguments:
            if word.startswith("@"):
                self._reach.scripts |= resolve_file(self._files, folder, word[1:])
            elif not word.startswith("-"):
                self._reach.test_arguments.add(join(folder, word.partition("::")[0]))
                self._reach.test_arguments |= resolve_module(self._files, folder, word)

    def _interpreter(self, program: str, arguments: list[str], folder: str, home: str) -> None:
        for index, word in enumerate(arguments):
            rest = arguments[index + 1 :]
            if word == "-m" and rest:
                self._reach.modules.add(rest[0].partition(".")[0])
                main = resolve_module(self._files, folder, f"{rest[0]}.__main__")
                self._reach.scripts |= main or resolve_module(self._files, folder, rest[0])
                self._queue(shlex.join(rest), folder, home)
                return
            if program.endswith("sh") and re.fullmatch(r"-[a-z]*c", word) and rest:
                self._queue(rest[0], folder, home)
                return
            if word in ("--check", "-e", "-c") and not program.endswith("sh"):
                return
            if index and arguments[index - 1] in _LOADING_OPTIONS | _SOURCE_OPTIONS:
                continue
            if found := self._find(word, folder, home):
                self._run_files(found, folder)
                if program.endswith("sh") or program in (".", "source"):
                    for path in found:
                        self._queue(self._files.text(path) or "", folder, posixpath.dirname(path))
                return
            if "node_modules/" in word:
                self._queue(shlex.join([word.removesuffix(".js"), *rest]), folder, home)
                return

    def _package_manager(self, program: str, arguments: list[str], folder: str) -> None:
        folder = join(folder, next(iter(_option_values(arguments, _FOLDER_OPTIONS)), ""))
        above = (join(each, "package.json") for each in folder_and_above(folder))
        manifests = [path for path in above if path in self._files][:1]
        if any(_EVERY_PACKAGE.fullmatch(word) for word in (program, *arguments)):
            manifests = [path for path in self._files.paths if posixpath.basename(path) == "package.json"]
        names = ["test" if word in ("t", "tst") else word.removeprefix("npm:") for word in arguments]
        if program in ("npm", "pnpm", "bun") and not {"run", "run-script"} & set(arguments):
            names = [name for name in names if name != "ci"]
        for manifest in manifests:
            scripts = package_scripts(self._files, manifest)
            chosen = {script for script in scripts for name in names if fnmatchcase(script, name)}
            for name in (prefix + name for name in chosen | set(names) for prefix in ("pre", "", "post")):
                self._reach.package_scripts.add((manifest, name))
                self._queue(scripts.get(name, ""), posixpath.dirname(manifest))
        # These also start programs and files: `yarn jest`, `pnpm exec mocha`, `bun run check.ts`.
        if program == "concurrently":
            self._queue("\n".join(arguments), folder)
        elif arguments and (program != "npm" or "exec" in arguments):
            self._queue(shlex.join(["exec", *arguments]), folder)
        self._reach.scripts |= {
            join(folder, word) for word in arguments[:2] if program == "bun" and word.endswith(JS_SUFFIXES)
        } & self._files.paths

    def _make(self, arguments: list[str], folder: str) -> None:
        folder = join(folder, next(iter(_option_values(arguments, _FOLDER_OPTIONS)), ""))
        names = _option_values(arguments, {"-f", "--file", "--makefile"}) or list(MAKEFILE_NAMES)
        values = {*_option_values(arguments, _FOLDER_OPTIONS), *names}
        goals = [word for word in arguments if word not in values and not re.match(r"-|\d+$|\w+=", word)]
        run = read_makefile(self._files, folder, names, goals)
        self._reach.scripts |= run.makefiles
        self._reach.make_targets |= run.file_targets
        for command in run.commands:
            self._queue(command, folder)
