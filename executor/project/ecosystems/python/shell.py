"""Commands for bash or cmd, in which text from the repository stays text."""

import re
import shlex

from executor.project.recipe import Target


class UnquotableError(ValueError):
    """The shell has no way to pass this text on unchanged."""


def quote(word: str, target: Target) -> str:
    if not word.isprintable():
        raise UnquotableError(f"{word!r} holds a control character")
    if not target.windows:
        return shlex.quote(word)
    # cmd expands %NAME% even between quotes, and a quote inside them ends them.
    if re.search(r'["%]|\\$', word):
        raise UnquotableError(f"cmd cannot quote {word!r}")
    return word if re.fullmatch(r"[\w./\\:+-]+", word, re.ASCII) else f'"{word}"'


def join(words: list[str], target: Target) -> str:
    return " ".join(quote(word, target) for word in words)


def as_path(path: str) -> str:
    """Keep a relative path from being read as an option."""
    return f"./{path}" if path.startswith(("-", "@", "+")) else path


def program(venv: str, name: str, target: Target) -> str:
    """Name a program of the virtual environment at `venv`, which is a path that ccr chose."""
    return f"{venv}/Scripts/{name}".replace("/", "\\") if target.windows else f"{venv}/bin/{name}"


def export(name: str, value: str, target: Target) -> str:
    quoted = quote(value, target)
    return f'set "{name}={value}"' if target.windows else f"export {name}={quoted}"


def in_folder(folder: str, script: str, target: Target) -> str:
    """Run `script` in `folder`, and come back."""
    if folder == ".":
        return script
    if target.windows:
        return "\n".join(["pushd " + quote(folder.replace("/", "\\"), target), script, "popd"])
    enter = f"cd {quote(as_path(folder), target)}"
    # Lines are not joined with &&, since `bash -e` overlooks a failure on the left of it.
    return f"(\n{enter}\n{script}\n)" if re.search(r"[\n;|#]", script) else f"({enter} && {script})"


def escape_pattern(path: str) -> str:
    """Return the gitignore pattern that matches just this path."""
    return re.sub(r"[\\*?\[\]]", r"\\\g<0>", path)


def anchored(path: str) -> str:
    return path if path.startswith("../") else f"/{path}"
