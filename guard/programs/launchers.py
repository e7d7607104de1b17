"""Programs that build the commands that they run: find, xargs, git and their like."""

import re
from collections.abc import Callable, Iterator

from guard.programs.options import Options
from guard.programs.readers import note_reads
from guard.shells.scope import Scope
from guard.shells.script import follow_script
from guard.shells.trace import UNKNOWN
from guard.value import NamedTuple

GIT_OPTIONS = "C c git-dir work-tree namespace config-env super-prefix attr-source"
_FIND_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir")


class Launch(NamedTuple):
    """A command that another program would start, with the scope and the input that it would get."""

    scope: Scope
    words: list[str]
    stdin: str


def _filled(scope: Scope, words: list[str], marker: str, value: str) -> list[str]:
    scope.trace.meter.spend(sum(len(word) + word.count(marker) * len(value) for word in words))
    return [word.replace(marker, value) for word in words]


def found_by_find(args: list[str]) -> list[str]:
    """Return a glob for each folder that `find` looks in, to stand for the files that it finds."""
    args = [argument for argument in args if argument not in ("-H", "-L", "-P")]
    count = next((at for at, word in enumerate(args) if word.startswith(("-", "(", "!"))), len(args))
    return [f"{start.rstrip('/')}/*" for start in args[:count] or ["."]]


def _find(scope: Scope, args: list[str], stdin: str) -> list[Launch] | None:
    found, launches, rest = found_by_find(args), [], iter(args)
    for word in rest:
        if word in _FIND_ACTIONS:
            action = _find_action(rest)
            where = scope.process(UNKNOWN) if word.endswith("dir") else scope
            for path in map(scope.absolute, found):
                launches.append(Launch(where, _filled(scope, action, "{}", path), UNKNOWN))
        elif word == "-delete":
            for path in found:
                scope.replace(path)
        elif word in ("-fprint", "-fprint0", "-fprintf", "-fls"):
            scope.write(next(rest, ""))
    return launches or None


def _find_action(rest: Iterator[str]) -> list[str]:
    """The words up to a `;`, or to a `+` that follows `{}`."""
    action: list[str] = []
    for word in rest:
        if word == ";" or (word == "+" and action[-1:] == ["{}"]):
            break
        action.append(word)
    return action


def _xargs(scope: Scope, args: list[str], stdin: str) -> list[Launch]:
    valued = "a d E I J L n P R s S arg-file delimiter max-args max-procs max-chars process-slot-var"
    options = Options(args, valued, leading=True)
    for file in options.values("a arg-file"):
        scope.read(file)
        stdin = scope.content(file)
    scope.trace.meter.spend(len(stdin))
    words = options.operands or ["echo"]
    default_marker = "{}" if options.has("i replace") else ""
    if marker := "".join(options.values("I J replace")[-1:]) or default_marker:
        lines = dict.fromkeys(stdin.splitlines() or [UNKNOWN])
        return [Launch(scope, _filled(scope, words, marker, line), UNKNOWN) for line in lines]
    items = stdin.splitlines() if options.has("0 null d delimiter") else _items(stdin)
    return [Launch(scope, words + items, UNKNOWN)]


def _items(text: str) -> list[str]:
    return [item.strip("'\"") for item in re.findall(r"""'[^'\n]*'|"[^"\n]*"|\S+""", text)]


def _parallel(scope: Scope, args: list[str], stdin: str) -> list[Launch]:
    valued = "a d I j L n N P S colsep delay halt joblog jobs max-args max-procs results retries timeout"
    words = Options(args, valued, leading=True).operands
    count = next((at for at, word in enumerate(words) if word.startswith(":::")), len(words))
    command = " ".join(words[:count])
    command = command if "{}" in command else command + " {}"
    for item in dict.fromkeys(words[count + 1 :] or stdin.splitlines() or [UNKNOWN]):
        follow_script(scope.process(), "bash", _filled(scope, [command], "{}", item)[0])
    return []


def _fd(scope: Scope, args: list[str], stdin: str) -> list[Launch]:
    at = next(
        (at for at, word in enumerate(args) if word in ("-x", "-X", "--exec", "--exec-batch")), len(args)
    )
    note_reads(scope, "fd", args[:at])
    return [Launch(scope, args[at + 1 :], UNKNOWN)]


def _tmux(scope: Scope, args: list[str], stdin: str) -> list[Launch]:
    action, *rest = Options(args, "f L S T", leading=True).operands or [""]
    words = Options(rest, "c e F l n p s t x y", leading=True).operands
    if action.startswith(("new", "split", "respawn", "run", "send")):
        keys = ["\n" if word in ("Enter", "C-m") else word for word in words]
        follow_script(scope.process(), "bash", " ".join(keys))
    return []


def _forfiles(scope: Scope, args: list[str], stdin: str) -> list[Launch]:
    for at, switch in enumerate(args[:-1]):
        if switch.lower().lstrip("/") == "c":
            follow_script(scope.process(UNKNOWN), "cmd", args[at + 1])
    return []


def _git(scope: Scope, args: list[str], stdin: str) -> list[Launch]:
    from guard.programs.git import follow_git

    return follow_git(scope, Options(args, GIT_OPTIONS, leading=True))


def _make(scope: Scope, args: list[str], stdin: str) -> list[Launch]:
    from guard.programs.make import follow_make

    return follow_make(scope, args, stdin)


def _each_operand(scope: Scope, args: list[str], stdin: str) -> list[Launch]:
    """Follow each operand of hyperfine or concurrently as a script, and options such as `--setup`."""
    steps = "p s prepare setup cleanup conclude"
    options = Options(args, f"{steps} n names command-name")
    for script in options.values(steps) + options.operands:
        follow_script(scope.process(), "bash", script)
    return []


LAUNCHERS: dict[str, Callable[[Scope, list[str], str], list[Launch] | None]] = {
    "find": _find,
    "xargs": _xargs,
    "parallel": _parallel,
    "fd": _fd,
    "fdfind": _fd,
    "forfiles": _forfiles,
    "tmux": _tmux,
    "git": _git,
    "make": _make,
    "hyperfine": _each_operand,
    "concurrently": _each_operand,
}
