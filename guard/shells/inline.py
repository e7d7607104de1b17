"""Code for an interpreter that is not a shell. If it starts a process, any string may be a command."""

import re

from guard.programs.run import run
from guard.shells.escapes import unescape
from guard.shells.scope import Scope
from guard.shells.script import follow_script
from guard.shells.trace import UNKNOWN, Trace, mark_paths_unknown, program_name

_STARTS_A_PROCESS = {
    "python": r"subprocess|pexpect|\bsh\.|\bpopen|\bspawn|\bexec[lv]|posix_spawn|\bsystem\s*\((?!\))|"
    r"\bimport system\b",
    "javascript": r"child_process|\$`|\b(?:exec|execFile|spawn)Sync|execa|shelljs|"
    r"Deno\.(?:run|Command)|Bun\.(?:spawn|\$)",
    "awk": r"\bsystem\s*\(|\|\s*getline|(?<!\|)\|&?\s*\"",
    "osascript": r"do shell script",
}
_STARTS_ELSEWHERE = (
    r"\b(?:system2?|exec|execute|spawn|popen\w*|shell_exec|passthru|proc_open|qx|Open3)\b|`|%x|-\||\|-|"
    r"\bProcess(?:Builder|StartInfo|\.Start)\b"
)
# The closing quote is optional, so that an unclosed string is scanned only once.
_STRING = r"""(?s)(\"\"\"|'''|`)((?:\\.|(?!\1).)*)\1?|(["'])((?:\\.|(?!\3)[^\n])*)\3?"""
_QUOTE_LIKE = r"(?:\bq[qwx]?|%[wxqQ])[({\[/]([^(){}\[\]\n]*+)"
_IN_PROSE = r"(?<![\w-])(?<!git )(?:git|rm|dd)(?: ++(?!git |rm |dd )[\w=/-]++)+"
_BETWEEN_ARGUMENTS = r"\s*+[,+\]](?:[\w\s,.+:/{\[\]]|\([\w\s,.]*+\))*"


def follow_inline(scope: Scope, language: str, code: str) -> str:
    """Add to the trace what the strings in `code` may read or run, and return what it may print."""
    groups = _string_groups(code)
    for string in {
        string for strings in groups for string in strings if "/" in string and len(string) < 4096
    }:
        scope.read(scope.trace.paths.expand_home(string))
    if _starts_a_process(language, code):
        guesses = Trace(scope.trace.paths, scope.trace.meter)
        for strings in groups + [[text.removesuffix("/")] for text in re.findall(_QUOTE_LIKE, code)]:
            _try_as_command(Scope(guesses, UNKNOWN).process(remote=True), strings)
        scope.trace.implied_commands += guesses.commands + guesses.implied_commands
    # It may print any of its strings, and that may be piped to a shell.
    lines = [UNKNOWN.join(strings) + (UNKNOWN if strings[-1].endswith(" ") else "") for strings in groups]
    return mark_paths_unknown("\n".join([UNKNOWN, *lines]))


def _starts_a_process(language: str, code: str) -> bool:
    """Whether `code` mentions one of its language's ways to start a process.

    Strings that hold a space are taken for prose and ignored, unless the code uses `eval` or `exec`. Other
    strings count, since one may be the name of a module.
    """
    bare = re.sub(_STRING, lambda match: match[0][0] * 2 if " " in match[0] else match[0], code)
    evaluates = re.search(r"(?<!\.)\b(?:eval|exec)\b", bare)
    return bool(re.search(_STARTS_A_PROCESS.get(language, _STARTS_ELSEWHERE), code if evaluates else bare))


def _string_groups(code: str) -> list[list[str]]:
    """Return the string literals in `code`, in groups that may each be one command's arguments.

    Strings share a group if only punctuation and a few names lie between them.
    """
    groups: list[list[str]] = []
    end = 0
    for match in re.finditer(_STRING, code):
        gap, end = code[end : match.start()], match.end()
        string = unescape(match[2] or match[4] or "")
        if not (groups and len(gap) < 200 and re.fullmatch(_BETWEEN_ARGUMENTS, gap)):
            groups.append([string])
        elif re.search(r",\s*\w.*,", gap):
            groups[-1] += [UNKNOWN, string]
        else:
            groups[-1].append(string)
    return groups


def _try_as_command(scope: Scope, strings: list[str]) -> None:
    # Line by line, since a long string is more often prose or code than a script.
    texts = [*strings, "".join(strings)] if len(strings) > 1 else strings
    for line in dict.fromkeys(line for text in texts for line in text.split("\n")):
        follow_script(scope, "bash", line)
        for phrase in re.findall(_IN_PROSE, line):
            run(scope, phrase.split(), UNKNOWN)
    if len(strings) > 1:
        named_twice = program_name(strings[0]) == strings[1]  # As in `execvp("git", ["git", …])`.
        run(scope, strings[0].split() + strings[1 + named_twice :], UNKNOWN)
