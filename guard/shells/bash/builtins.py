"""The builtins that change the shell's state, or run text in it."""

from collections.abc import Callable

from guard.programs.options import Options
from guard.programs.run import run
from guard.shells.scope import Function, Scope
from guard.shells.script import follow_script
from guard.shells.trace import UNKNOWN, in_unknown_folder


def _cd(scope: Scope, args: list[str], stdin: str) -> None:
    target = Options(args, leading=True).operands[:1] or scope.get("HOME")
    scope.change_folder(scope.text_of("OLDPWD") if target == ["-"] else " ".join(target))


def _pushd(scope: Scope, args: list[str], stdin: str) -> None:
    target = Options(args, leading=True).operands
    turns_the_stack = not target or target[0].startswith(("+", "-"))
    scope.push_folder(UNKNOWN if turns_the_stack else target[0])


def _popd(scope: Scope, args: list[str], stdin: str) -> None:
    scope.pop_folder()


def _eval(scope: Scope, args: list[str], stdin: str) -> str:
    return follow_script(scope, "bash", " ".join(args[args[:1] == ["--"] :]), stdin)


def _source(scope: Scope, args: list[str], stdin: str) -> str:
    file = "".join(Options(args, leading=True).operands[:1])
    scope.read(file)
    outer, scope.variables["@"] = scope.get("@"), args[1:] or scope.get("@")
    output = follow_script(scope, "bash", scope.content(file, stdin))
    scope.variables["@"] = outer
    return output


def _trap(scope: Scope, args: list[str], stdin: str) -> None:
    operands = Options(args, leading=True).operands
    if len(operands) > 1:
        follow_script(scope.subshell(), "bash", operands[0])


def _command(scope: Scope, args: list[str], stdin: str) -> str | None:
    options = Options(args, leading=True)
    if options.has("v V") or not options.operands:
        return in_unknown_folder("".join(options.operands[:1]))
    name, *rest = options.operands
    with scope.trace.meter:
        if name not in BUILTINS:
            return run(scope, options.operands, stdin, " ".join(["command", *args]))
        scope.record(name, rest, options.operands)
        return BUILTINS[name](scope, rest, stdin)


def _alias(scope: Scope, args: list[str], stdin: str) -> None:
    for name, equals, text in (argument.partition("=") for argument in args):
        if equals:
            scope.functions[name] = _as_function(name, text)


def _as_function(name: str, text: str) -> Function:
    return Function(name, lambda scope, stdin: follow_script(scope, "bash", f'{text} "$@"', stdin), False)


def _read(scope: Scope, args: list[str], stdin: str) -> None:
    options = Options(args, "a d i n N p t u")
    names = options.operands or ["REPLY"]
    line = UNKNOWN if options.has("d n N u") else stdin[: stdin.find("\n")] if "\n" in stdin else stdin
    scope.trace.meter.spend(len(line))
    separators = scope.text_of("IFS")
    separator = separators if len(separators) == 1 and separators not in (" ", UNKNOWN) else None
    values = line.split(separator, len(names) - 1) + [UNKNOWN] * len(names)
    scope.variables |= {name: [value] for name, value in zip(names, values, strict=False)}
    scope.variables |= dict.fromkeys(options.values("a"), line.split(separator))


def _mapfile(scope: Scope, args: list[str], stdin: str) -> None:
    scope.trace.meter.spend(len(stdin))
    options = Options(args, "c C d n O s u")
    lines = [UNKNOWN] if options.has("d n O s u") else stdin.splitlines()
    scope.variables["".join(options.operands[:1]) or "MAPFILE"] = lines


def _forget(scope: Scope, args: list[str], stdin: str) -> None:
    for name in args:
        scope.variables[name] = [UNKNOWN]


def _unset(scope: Scope, args: list[str], stdin: str) -> None:
    _forget(scope, args, stdin)
    scope.functions |= dict.fromkeys(args)


def _set(scope: Scope, args: list[str], stdin: str) -> None:
    if "--" in args:
        scope.variables["@"] = args[args.index("--") + 1 :]
    elif args and not args[0].startswith(("-", "+")):
        scope.variables["@"] = args


def _shift(scope: Scope, args: list[str], stdin: str) -> None:
    scope.trace.meter.spend(len(scope.get("@")) // 8)
    scope.variables["@"] = (not args and scope.get("@")[1:]) or [UNKNOWN]


BUILTINS: dict[str, Callable[[Scope, list[str], str], str | None]] = {
    "cd": _cd,
    "chdir": _cd,
    "pushd": _pushd,
    "popd": _popd,
    "eval": _eval,
    "source": _source,
    ".": _source,
    "trap": _trap,
    "command": _command,
    "builtin": _command,
    "alias": _alias,
    "read": _read,
    "mapfile": _mapfile,
    "readarray": _mapfile,
    "getopts": _forget,
    "unset": _unset,
    "set": _set,
    "shift": _shift,
}
