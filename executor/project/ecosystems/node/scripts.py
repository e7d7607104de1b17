"""What a package's scripts do, as far as their text shows it."""

import re
from fnmatch import fnmatchcase

from executor.project.ecosystems.node.packages import Package

_TOKEN = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.|&&|\|\||[;|&()`\n]|[^'"\\;|&()`\n]+|.""", re.S)
_OPERATORS = frozenset(("&&", "||", ";", "|", "&", "(", ")", "`", "\n"))
_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_MANY_SCRIPTS = ("run-s", "run-p", "npm-run-all", "npm-run-all2")
_OTHER_PACKAGES = re.compile(r"(-(ws|[wrFC])|--(workspaces?|recursive|filter|prefix|cwd|dir))(=.*)?")
_WRAPPERS = ("cross-env", "env", "exec")


def steps(script: str) -> list[str]:
    """Split a script at each `&&`. One whose steps depend on each other in another way stays whole."""
    parts = [""]
    for token in _TOKEN.findall(script):
        if token in (";", "(", "`", "\n"):
            return [script.strip()]
        if token == "&&":
            parts.append("")
        else:
            parts[-1] += token
    if any(re.match(r"\s*(cd|export|set|source|\.)\s", part) for part in parts):
        return [script.strip()]
    return [part.strip() for part in parts if part.strip()]


def commands(script: str) -> list[list[str]]:
    """List the words of each command in a script, from the name of its program on."""
    texts = [""]
    for token in _TOKEN.findall(script):
        if token in _OPERATORS:
            texts.append("")
        else:
            texts[-1] += token
    found = []
    for text in texts:
        words = [word.strip("'\"") for word in text.split()]
        start = next((at for at, word in enumerate(words) if word not in _WRAPPERS and "=" not in word), None)
        if start is not None:
            found.append([words[start].rpartition("node_modules/.bin/")[2], *words[start + 1 :]])
    return found


def scripts_called(words: list[str], package: Package) -> list[str]:
    """Name the package's own scripts that a command runs."""
    program, scripts = words[0], package.scripts
    names = [word for word in words[1:] if not word.startswith("-")]
    if program in _MANAGERS and any(map(_OTHER_PACKAGES.fullmatch, words)):
        return []
    if program in _MANY_SCRIPTS or program == "concurrently":
        patterns = [re.sub(r"^(npm|pnpm|yarn|bun):", "", name) for name in names]
        return [name for pattern in patterns for name in scripts if fnmatchcase(name, pattern)]
    if names and program in _MANAGERS and names[0] in ("run", "run-script"):
        names = names[1:]
    elif not (
        program in ("pnpm", "yarn")
        or (program == "npm" and names[:1] == ["test"])
        or (program == "bun" and names[:1] != ["test"])
        or (program == "node" and "--run" in words)
    ):
        return []
    return [name for name in names[:1] if name in scripts]


def with_hooks(name: str, package: Package) -> list[str]:
    """Name a script with the scripts that run before and after it."""
    return [each for each in (f"pre{name}", name, f"post{name}") if each in package.scripts]


def reached(script: str, package: Package) -> list[list[str]]:
    """List the commands that a script comes to run, through any other scripts of the package."""
    found, waiting, seen = [], [script], set[str]()
    while waiting:
        for words in commands(waiting.pop()):
            called = scripts_called(words, package)
            if not called or "--" in words or any(word.startswith("--watch") for word in words):
                found.append(words)
            names = {name for each in called for name in with_hooks(each, package)} - seen
            seen |= names
            waiting += (package.scripts[name] for name in sorted(names))
    return found
