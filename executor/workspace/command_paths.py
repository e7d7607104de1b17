"""Finds the files that a shell command in git's configuration may run, whether or not they exist yet.

The command is not interpreted. Each of its words is taken for a path, from each folder that it names.
"""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from executor.programs import safe_path

_UNKNOWN = "\0"
"""Stands for the value of a variable, or the output of a command."""

_SUBSTITUTION = re.compile(r"\$\(([^()]*)\)|`([^`]*)`")
_VARIABLE = re.compile(r"\$(\{[^{}]*\}|\w+|[@*])")
_WITH_DEFAULT = re.compile(r"\$\{\w+:?[-=]([^{}]*)\}")
_WILDCARDS = re.compile(r"([\0*?]|\[[^]/]*\]|\{[^}/]*\})+")
_SEPARATORS = re.compile(r"""[\s=:,;&|<>()'"]+""")
_SCRIPT_SUFFIXES = (".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".ps1")
_PYTHON = re.compile(r"(^|[/\\])(python[\d.]*|py)(\.exe)?$")
_PYTHON_MODULES = ("*.py", "*.pyc", "*.so", "*.pyd", "*/__init__.*")
_RUNS_A_FOLDER = re.compile(r"(^|[/\\])(python[\d.]*|py|node|run-parts)(\.exe)?$")
# The files from which a task runner takes its commands.
_TASK_FILES = {
    **dict.fromkeys(("make", "gmake"), ("Makefile", "GNUmakefile")),
    **dict.fromkeys(("npm", "npx", "pnpm", "yarn", "bun"), ("package.json",)),
    "just": ("justfile", ".justfile"),
    "task": ("Taskfile.y*ml",),
    "rake": ("Rakefile",),
    "tox": ("tox.ini",),
    "nox": ("noxfile.py",),
}


def loaded_by(command: str, root: Path, git_dir: Path) -> tuple[set[Path], set[Path]]:
    """The files, and the whole folders, that `command` may load when it starts in `root`.

    A `*` in a result stands for any part of one name.
    """
    words = _words(command)
    starts = _starting_folders(words, root)

    def paths(word: str) -> Iterator[Path]:
        # What a variable or a command gives may be the git directory, or a folder above the checkout.
        folders = [*starts, git_dir, *root.parents] if word.startswith(_UNKNOWN) else starts
        if pattern := _pattern(word):
            yield from (folder / pattern for folder in folders)

    # Some settings hold one path with no quotes, whatever spaces are in it.
    files = {path for word in {command, *words} for path in paths(word)}
    scripts = [path for path in files if path.suffix in _SCRIPT_SUFFIXES or os.path.isfile(path)]
    # An interpreter looks for modules beside the script.
    files |= {script.with_name(f"*{script.suffix}") for script in scripts if script.suffix}
    on_path = [script.parent for script in scripts if script.suffix == ".py"]
    task_files = [name for word in words for name in _TASK_FILES.get(os.path.basename(word), ())]
    files |= {path for name in task_files for path in paths(name)}

    operands = [word for word in words if not word.startswith("-")]
    run_whole = [word for program, word in pairwise(operands) if _RUNS_A_FOLDER.search(program)]
    # With these two, Python looks for every module in the current folder first.
    if any(_PYTHON.search(word) for word in words) and {"-m", "-c"}.intersection(words):
        on_path += starts
        run_whole += [name.partition(".")[0] for flag, name in pairwise(words) if flag == "-m"]
    folders = {path for word in run_whole for path in paths(word)}
    return files, folders | {folder / name for folder in on_path for name in _PYTHON_MODULES}


def _words(command: str) -> list[str]:
    """Its words, with those inside its substitutions and its quoted scripts."""
    spellings = (command, _WITH_DEFAULT.sub(r"\1", command), command.replace("\\", "/"))
    found: list[str] = []
    for text in dict.fromkeys(spellings):
        while inner := _SUBSTITUTION.search(text):
            text = f"{text[: inner.start()]}{_UNKNOWN}{text[inner.end() :]}\n{inner[1] or inner[2] or ''}"
        found += _split(_VARIABLE.sub(_UNKNOWN, text))
    return found


def _split(text: str) -> Iterator[str]:
    lexer = shlex.shlex(text, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        words = list(lexer)
    except ValueError:
        words = []
    if words in ([], [text]):
        yield from filter(None, dict.fromkeys([text, *_SEPARATORS.split(text)]))
        return
    for word in words:
        if _SEPARATORS.search(word):
            yield word
        yield from _split(word)


def _pattern(word: str) -> str | None:
    """The word as a path, unless too little of it is known to single out a file."""
    known = word.removeprefix("!")
    if known.startswith(_UNKNOWN):
        known = known.lstrip(_UNKNOWN + "/")
    pattern = _WILDCARDS.sub("*", known)
    if not pattern.strip("*/") or (pattern.startswith("*") and "/" not in word):
        return None
    return os.path.expanduser(pattern)


def _starting_folders(words: Sequence[str], root: Path) -> list[Path]:
    """Where a relative path may start: in `root`, in a folder that the command names, or on PATH."""
    found = [root, *(Path(entry) for entry in safe_path() if Path(entry).is_relative_to(root))]
    for before, word in pairwise(["", *words]):
        if pattern := _pattern(word):
            if before in ("cd", "pushd", "-C"):
                found += [root / pattern, found[-1] / pattern]
            elif os.path.isdir(root / pattern):
                found.append(root / pattern)
    return list(dict.fromkeys(found))
