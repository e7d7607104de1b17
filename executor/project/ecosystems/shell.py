"""Commands for bash or cmd, in which text from the repository stays text."""

import re
import shlex

from executor.project.recipe import Target


class UnquotableError(ValueError):
    """The shell has no way to pass a text on unchanged. The message is a note for the user."""

    def __init__(self, text: str) -> None:
        super().__init__(
            f"No command could be written, since {text!r} cannot be quoted. Give `--setup` and `--test`."
        )


def quote(word: str, target: Target, *, may_compare: bool = False) -> str:
    """Make text from the repository one word of a command. Raises UnquotableError if that cannot be done.

    With `may_compare`, it may hold a `!=`, as a Python requirement does.
    """
    # cmd expands %NAME% even between quotes, and !NAME! too if the machine is set up so. A quote inside
    # them ends them.
    checked = word.replace("!=", "=") if may_compare else word
    if not word.isprintable() or (target.windows and re.search(r'["%!]|\\$', checked)):
        raise UnquotableError(word)
    if not target.windows:
        return shlex.quote(word)
    return word if re.fullmatch(r"[\w@./\\:+-]+", word, re.ASCII) else f'"{word}"'


def quote_script(script: str, target: Target) -> str:
    """Like `quote`, for a package's script. Under bash it may have several lines."""
    return quote(script, target) if target.windows else shlex.quote(script)


def join(words: list[str], target: Target) -> str:
    return " ".join(quote(word, target, may_compare=True) for word in words)


def as_path(path: str) -> str:
    """Keep a relative path from being read as an option."""
    return f"./{path}" if path.startswith(("-", "@", "+")) else path


def program(venv: str, name: str, target: Target) -> str:
    """Name a program of the virtual environment at `venv`, which is a path that ccr chose."""
    return f"{venv}/Scripts/{name}".replace("/", "\\") if target.windows else f"{venv}/bin/{name}"


def export(name: str, value: str, target: Target) -> str:
    quoted = quote(value, target, may_compare=True)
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


def remove_cache(*paths: str) -> str:
    """Delete folders that may be missing. The guard allows no `rm -rf` of a path that a variable names."""
    return "rm -r " + " ".join(f'"{path}"' for path in paths) + " 2>/dev/null || true"


def with_variable(name: str, value: str, command: str, target: Target) -> str:
    """Give a command a variable, whose value is ccr's own text and needs no quotes."""
    return f'set "{name}={value}" && {command}' if target.windows else f"{name}={value} {command}"
