"""What a program would print, as far as its arguments show. That may later be run or used as a path."""

import posixpath
import re
from collections.abc import Callable

from guard.paths import is_glob
from guard.programs.interpreters import decode_base64
from guard.programs.launchers import found_by_find
from guard.programs.options import Options
from guard.shells.escapes import unescape
from guard.shells.scope import Scope
from guard.shells.trace import UNKNOWN, in_unknown_folder, mark_paths_unknown


def _echo(scope: Scope, args: list[str], stdin: str) -> str:
    count = next((at for at, word in enumerate(args) if word[:1] != "-" or word[1:].strip("neE")), len(args))
    flags, text = "".join(args[:count]), " ".join(args[count:])
    return (unescape(text) if "e" in flags else text) + ("" if "n" in flags else "\n")


def _printf(scope: Scope, args: list[str], stdin: str) -> str:
    options = Options(args, "v", leading=True)
    template, *values = options.operands or [""]
    pieces = re.split(r"%[-+ #0-9.]*+([a-zA-Z])", unescape(template).replace("%%", UNKNOWN))
    slots, printed = len(pieces) // 2, []
    for start in range(0, max(len(values), 1) if slots else 1, slots or 1):
        scope.trace.meter.spend(len(template))
        given = iter(values[start : start + slots])
        printed += [
            _formatted(piece, next(given, "")) if at % 2 else piece for at, piece in enumerate(pieces)
        ]
    for name in options.values("v"):
        scope.variables[name] = ["".join(printed)]
    return "" if options.has("v") else "".join(printed)


def _formatted(kind: str, value: str) -> str:
    return unescape(value) if kind == "b" else value


def _cat(scope: Scope, args: list[str], stdin: str) -> str:
    contents = [scope.content(file, stdin) for file in Options(args).operands or ["-"]]
    scope.trace.meter.spend(sum(map(len, contents)) // 8)
    return "".join(UNKNOWN + "\n" if text == UNKNOWN and len(contents) > 1 else text for text in contents)


def _filter(scope: Scope, args: list[str], stdin: str) -> str:
    """Return the output of a program such as grep or head, which prints some of its input's lines.

    Every line is kept, since any of them may be run. An UNKNOWN line comes first, so that the whole is not
    taken for a known path.
    """
    written = [file for file in args if scope.content(file) != UNKNOWN]
    text = _cat(scope, ["--", "-", *written], stdin).removeprefix(UNKNOWN + "\n")
    return f"{UNKNOWN}\n{text}" if text.strip(UNKNOWN + "\n") else UNKNOWN


def _rewriting_filter(scope: Scope, args: list[str], stdin: str) -> str:
    """Return the output of a filter such as tr or cut, which may also change the lines that it prints."""
    return mark_paths_unknown(_filter(scope, args, stdin))


def _sed(scope: Scope, args: list[str], stdin: str) -> str:
    """Return sed's possible output: its input, and the text that each `s` puts in, as in `s/^/rm /`."""
    # Python before 3.11.5 mismatches a possessive group, so this one is atomic instead.
    pattern = r"s([/|#,@])(?>(?:\\.|(?!\1).)*)\1((?:\\.|(?!\1).)*)"
    added = [match[2] for word in args if (match := re.match(pattern, word))]
    lines = [re.sub(r"&|\\\d", UNKNOWN, text) + UNKNOWN for text in added]
    return mark_paths_unknown("\n".join([_filter(scope, args, stdin), *lines]))


def _ls(scope: Scope, args: list[str], stdin: str) -> str:
    """Return the globs among the operands, since ls prints their matches with the folder in front.

    Listing a folder prints bare names, which are unknown.
    """
    options = Options(args, "I ignore")
    globs = [path for path in options.operands if is_glob(path) and not options.has("l")]
    return "".join(f"{path}\n" for path in globs) or UNKNOWN


def _base64(scope: Scope, args: list[str], stdin: str) -> str:
    return decode_base64(_cat(scope, args, stdin), "utf-8") if Options(args).has("d D decode") else UNKNOWN


def _last_operand(args: list[str]) -> str:
    return (Options(args).operands or [UNKNOWN])[-1]


def _dirname(scope: Scope, args: list[str], stdin: str) -> str:
    path = _last_operand(args)
    return UNKNOWN if UNKNOWN in path else posixpath.dirname(path.rstrip("/")) or "."


def _realpath(scope: Scope, args: list[str], stdin: str) -> str:
    return UNKNOWN if Options(args).has("relative-to") else scope.absolute(_last_operand(args))


PRINTERS: dict[str, Callable[[Scope, list[str], str], str]] = {
    "echo": _echo,
    "yes": _echo,
    "printf": _printf,
    "cat": _cat,
    "tee": lambda scope, args, stdin: stdin,
    "base64": _base64,
    "pwd": lambda scope, args, stdin: scope.text_of("PWD") + "\n",
    "dirname": _dirname,
    "realpath": _realpath,
    "readlink": _realpath,
    "which": lambda scope, args, stdin: in_unknown_folder(_last_operand(args)),
    "type": lambda scope, args, stdin: in_unknown_folder(_last_operand(args)),
    "find": lambda scope, args, stdin: "\n".join(found_by_find(args)),
    "ls": _ls,
    "sed": _sed,
    **dict.fromkeys(("grep", "egrep", "rg", "head", "tail", "sort", "uniq", "tac", "shuf", "pv"), _filter),
    **dict.fromkeys(("tr", "cut", "envsubst", "dos2unix", "iconv", "expand"), _rewriting_filter),
    **dict.fromkeys(("true", ":", "cd", "export", "mkdir", "sleep"), lambda scope, args, stdin: ""),
}
