"""Follows a line of cmd.exe."""

import re

from guard.programs.run import run
from guard.programs.writers import copy
from guard.shells.foreign_paths import native_path
from guard.shells.scope import Scope
from guard.shells.script import follow_script
from guard.shells.trace import CMD_REMOVERS, FORK_BOMB, UNKNOWN, Command, program_name

_TOKEN = re.compile(r"""(?s)\d?>&\d|(\d?>>?|<)|(\|\||[&|()\n])|((?:\^.?|"[^"\n]*"?|[^\s&|()<>^"])+)""")
_GLUED = re.compile(r"(?i)(cd|chdir|rd|rmdir|del|erase)([/\\.,;].*)")
_SWITCHES = re.compile(r"(?:/++-?\w(?::[^/]*+)?)+")
_COMMENT = r"(?im)^[ \t@]*+(?:rem\b|::).*"
_FOR_SET = r"(?i)(%\S)\s++in\s*+\(\s*+(?:['`]([^'`\n]*+)['`]?|[^()\n]*+)\s*+\)?"
_START_TITLE = r'(?i)\b(start(?:\s++/\w++){0,9})\s++"[^"\n]*+"(?=[ \t]++[^\s&|])'


def follow_cmd(scope: Scope, text: str) -> str:
    if re.search(r"%0\s*\|\s*%0", text):
        scope.trace.implied_commands.append(Command(FORK_BOMB, [], "%0|%0", ""))
    text = re.sub(_START_TITLE, r"\1", re.sub(_COMMENT, "", text))
    text = re.sub(_FOR_SET, lambda match: _for_set(scope, match[1], match[2]), text)
    words: list[str] = []
    outputs: list[tuple[str, bool]] = []
    redirect, blocks, stdin = "", 0, UNKNOWN
    for operator, separator, word in _TOKEN.findall(text + "\n"):
        if separator in ("(", ")"):
            if _is_echo(words) and not (separator == ")" and blocks):
                continue
            blocks = max(0, blocks + (1 if separator == "(" else -1))
        if separator:
            printed = _command(scope, words, stdin)
            for file, append in outputs:
                scope.remember_content(file, printed, append)
            words, outputs, stdin = [], [], printed if separator == "|" else UNKNOWN
        elif word and redirect == "<":
            scope.read(native_path(scope, _expand(scope, word)))
        elif word and redirect:
            scope.write(file := native_path(scope, _expand(scope, word)))
            outputs += [] if redirect.startswith("2") else [(file, redirect.endswith(">>"))]
        elif word:
            expanded = _expand(scope, word)
            words += expanded.split() if ("%" in word or "!" in word) and '"' not in word else [expanded]
        redirect = operator
    return UNKNOWN


def _for_set(scope: Scope, variable: str, command: str | None) -> str:
    """Follow the quoted command in a `for /f`, if any, and return the loop's header with an empty set.

    Whatever else a `for` loops over is data, and must not be read as a command.
    """
    if command:
        follow_script(scope.process(), "cmd", command)
    return f"{variable} in ()"


def _is_echo(words: list[str]) -> bool:
    return bool(words) and words[0].lower().lstrip("@") == "echo"


def _expand(scope: Scope, word: str) -> str:
    def value(match: re.Match[str]) -> str:
        name = (match[1] or match[2] or "").upper()
        text = scope.cwd if name == "CD" else scope.text_of(name)
        scope.trace.meter.spend(len(text))
        return text

    return re.sub(r"%(\w+)%|!(\w+)!|%%?~?\w+", value, re.sub(r'(?s)\^(.?)|"', r"\1", word))


def _is_option_or_test(word: str) -> bool:
    return word.startswith("/") or "==" in word


def _without_prefixes(words: list[str]) -> list[str]:
    """The command after `if …`, `else`, `do`, `call` or `start`."""
    at = 0
    while at < len(words):
        word = words[at].lower().lstrip("@")
        if word in ("exist", "defined", "errorlevel") or (at and word == "/d"):
            at += 2
        elif word in ("", "if", "not", "else", "do", "call", "start") or (at and _is_option_or_test(word)):
            at += 1
        elif "".join(words[at + 1 : at + 2]).lower() in ("==", "equ", "neq", "lss", "leq", "gtr", "geq"):
            at += 3
        else:
            return [words[at].lstrip("@"), *words[at + 1 :]]
    return []


def _command(scope: Scope, words: list[str], stdin: str) -> str:
    """Follow one command, and return what it would print."""
    if not (words := _without_prefixes(words)):
        return UNKNOWN
    if glued := _GLUED.fullmatch(words[0]):
        words = [*glued.groups(), *words[1:]]
    name = program_name(words[0])
    flags = [word for word in words[1:] if _SWITCHES.fullmatch(word)]
    if name in CMD_REMOVERS:  # A switch needs no space before it, as in `rd build/s/q`.
        flags += [switch for word in words[1:] for switch in re.findall(r"(?i)/[sqf](?![^/,;])", word)]
    switches = [f"/{switch}" for flag in flags for switch in flag.split("/") if switch]
    paths = [native_path(scope, word) for word in words[1:] if not _SWITCHES.fullmatch(word)]
    if not _builtin(scope, name, paths, words):
        return run(scope, words, stdin)
    scope.record(name, switches, words)
    return scope.content(paths[0]) if name == "type" and paths else UNKNOWN


def _builtin(scope: Scope, name: str, paths: list[str], words: list[str]) -> bool:
    """Follow a command that is built into cmd.exe. Returns False if `name` is not one that is known here."""
    if name in ("cd", "chdir"):
        scope.change_folder(" ".join(paths))
    elif name == "pushd":
        scope.push_folder(" ".join(paths))
    elif name == "popd":
        scope.pop_folder()
    elif name == "set":
        variable, _, value = " ".join(words[1:]).partition("=")
        scope.variables[variable.upper()] = [value]
    elif name in (*CMD_REMOVERS, "md", "mkdir", "ren", "rename", "move"):
        for path in paths:
            scope.replace(path)
    elif name == "mklink":
        scope.replace("".join(paths[:1]))
    elif name in ("copy", "xcopy", "robocopy", "type"):
        for path in paths:
            scope.read(path)
        copy(scope, paths[:1], "".join(paths[1:2]) if name != "type" else "")
    else:
        return False
    return True
