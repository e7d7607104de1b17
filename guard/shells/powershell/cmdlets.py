"""The cmdlets that move, write or run something, with their aliases and shortened parameters."""

import re
from collections.abc import Callable

from guard.programs.run import run
from guard.programs.writers import copy
from guard.shells.foreign_paths import native_path
from guard.shells.scope import Scope
from guard.shells.script import follow_script
from guard.shells.trace import CMD_REMOVERS, UNKNOWN, in_unknown_folder
from guard.value import NamedTuple

_SWITCHES = (
    "recurse force append whatif confirm passthru verbose debug nonewline noclobber container wait "
    "nonewwindow notypeinformation raw directory hidden asbytestream usebasicparsing parent leaf resolve "
    "update vb db wi cf"
)
_PATH_NAMES = ("literalpath", "filepath", "pspath", "lp")


class Argument(NamedTuple):
    values: list[str]
    is_parameter: bool


class Call:
    """A cmdlet's arguments, bound to the full names of its parameters.

    `positional` names the parameters as `_CMDLETS` does, and `given` holds the values from the pipeline.
    """

    def __init__(self, scope: Scope, positional: str, arguments: list[Argument], given: list[str]) -> None:
        self.scope, self.given = scope, given
        self.bound: dict[str, list[str]] = {}
        self.switches: list[str] = []
        names, loose, rest = positional.replace("/", " ").split(), [], arguments[::-1]
        while rest:
            values, is_parameter = rest.pop()
            if is_parameter:
                self._bind(
                    values, names, lambda: rest.pop().values if rest and not rest[-1].is_parameter else []
                )
            else:
                loose.append(values)
        free = [name for name in positional.partition("/")[0].split() if name not in self.bound]
        for at, values in enumerate(loose if free else ()):
            self.bound.setdefault(free[min(at, len(free) - 1)], []).extend(values)

    def _bind(self, values: list[str], names: list[str], following: Callable[[], list[str]]) -> None:
        written, colon, value = values[0].lstrip("-").partition(":")
        known = (*names, *_SWITCHES.split(), *_PATH_NAMES)
        name = next((name for name in known if name.startswith(written.lower())), written.lower())
        if not written:
            return
        if name in _SWITCHES.split():
            if (value or ("".join(following()) if colon else "")).lower() not in ("false", "0"):
                self.switches.append(f"-{name}")
        else:
            self.bound["path" if name in _PATH_NAMES else name] = (
                [value, *values[1:]] if value else following()
            )

    def values(self, name: str) -> list[str]:
        """Return a parameter's values or, if it was not given, the values from the pipeline."""
        self.scope.trace.meter.spend(sum(map(len, self.given)))
        return self.bound.get(name, self.given)

    def paths(self, name: str = "path", piped: bool = True) -> list[str]:
        values = self.values(name) if piped else self.bound.get(name, [])
        return [path for value in values if (path := native_path(self.scope, value))]


def _set_location(call: Call) -> None:
    target = "".join(call.paths()[:1]) if "path" in call.bound or call.given != [UNKNOWN] else "~"
    history = {"-": call.scope.text_of("OLDPWD"), "+": UNKNOWN}
    call.scope.change_folder(history.get(target) or native_path(call.scope, target))


def _push_location(call: Call) -> None:
    call.scope.push_folder("".join(call.paths(piped=False)[:1]))


def _remove(call: Call) -> None:
    for path in call.paths():
        call.scope.replace(path)


def _clear(call: Call) -> None:
    for path in call.paths():
        call.scope.write(path)


def _copy(call: Call) -> None:
    for path in call.paths():
        call.scope.read(path, tree="-recurse" in call.switches)
    for target in call.paths("destination", piped=False):
        copy(call.scope, call.paths(), target)


def _move(call: Call) -> None:
    _copy(call)
    _remove(call)


def _write(call: Call, append: bool = False) -> list[str]:
    content = call.bound.get("inputobject") or call.values("value")
    for path in call.paths(piped="value" in call.bound):
        call.scope.write(path)
        call.scope.remember_content(path, "\n".join(content) + "\n", append or "-append" in call.switches)
    return content


def _new_item(call: Call) -> None:
    names = call.paths("name", piped=False)
    for folder in call.paths(piped=False) or ["."]:
        path = call.scope.trace.paths.join(call.scope.absolute(folder), names[0]) if names else folder
        if "".join(call.bound.get("itemtype", [])).lower() in ("symboliclink", "junction"):
            call.scope.link(path, "".join(call.paths("target", piped=False) or call.paths("value")))
        else:
            call.scope.write(path)
            call.scope.remember_content(path, "\n".join(call.values("value")))


def _write_to(parameter: str) -> Callable[[Call], None]:
    def write(call: Call) -> None:
        for path in call.paths(parameter, piped=False):
            call.scope.write(path)

    return write


def _invoke_expression(call: Call) -> list[str]:
    return [follow_script(call.scope, "powershell", "\n".join(call.values("command")))]


def _run_script(call: Call) -> None:
    for path in call.paths(piped=False):
        follow_script(call.scope, "powershell", call.scope.content(path))


def _start_process(call: Call) -> None:
    line = " ".join(call.bound.get("argumentlist", call.bound.get("args", [])))
    args = [word.strip('"') for word in re.findall(r'"[^"]*"?|\S+', line)]
    scope = call.scope.process(next(iter(call.paths("workingdirectory", piped=False)), None))
    with scope.trace.meter:
        run(scope, [" ".join(call.values("path")), *args], UNKNOWN)
    _write_to("redirectstandardoutput")(call)
    _write_to("redirectstandarderror")(call)


def _set_alias(call: Call) -> None:
    call.scope.trace.aliases["".join(call.values("name")).lower()] = "".join(call.values("value"))


def _set_variable(call: Call) -> None:
    call.scope.variables["".join(call.values("name")).upper()] = call.values("value")


def _join_path(call: Call) -> list[str]:
    tail = "/".join(call.bound.get("childpath", []))
    call.scope.trace.meter.spend(len(tail) * len(call.values("path")))
    return [f"{folder}/{tail}" for folder in call.values("path")]


def _split_path(call: Call) -> list[str]:
    if "-leaf" in call.switches:
        return [UNKNOWN]
    return [path if UNKNOWN in path else f"{path}/.." for path in call.paths()]


# Each cmdlet: its aliases; its positional parameters and, after a slash, others of note; what it does.
_CMDLETS: dict[str, tuple[str, str, Callable[[Call], list[str] | None]]] = {
    "set-location": ("cd sl chdir", "path", _set_location),
    "push-location": ("pushd", "path", _push_location),
    "pop-location": ("popd", "", lambda call: call.scope.pop_folder()),
    "get-location": ("pwd gl", "", lambda call: [call.scope.cwd]),
    "remove-item": ("rm ri del erase rd rmdir", "path", _remove),
    "rename-item": ("ren rni", "path newname", _remove),
    "copy-item": ("cp copy cpi", "path destination", _copy),
    "move-item": ("mv move mi", "path destination", _move),
    "new-item": ("ni mkdir md", "path / name value itemtype target", _new_item),
    "set-content": ("sc", "path value", _write),
    "add-content": ("ac", "path value", lambda call: _write(call, append=True)),
    "out-file": ("", "path encoding / inputobject", _write),
    "tee-object": ("tee", "path / inputobject", _write),
    "clear-content": ("clc", "path", _clear),
    "set-itemproperty": (
        "sp new-itemproperty remove-itemproperty set-item set-acl",
        "path name",
        _write_to("path"),
    ),
    "export-csv": ("epcsv export-clixml start-transcript", "path delimiter", _write_to("path")),
    "compress-archive": ("expand-archive", "path destinationpath", _write_to("destinationpath")),
    "invoke-webrequest": ("iwr irm invoke-restmethod", "uri / outfile", _write_to("outfile")),
    "invoke-expression": ("iex", "command", _invoke_expression),
    "import-module": ("ipmo", "path", _run_script),
    "invoke-command": ("icm start-job sajb", "scriptblock / path", _run_script),
    "start-process": ("saps start", "path argumentlist / args verb workingdirectory", _start_process),
    "write-output": ("echo write", "inputobject", lambda call: call.values("inputobject")),
    "write-host": ("write-warning write-error", "object", lambda call: []),
    "get-content": ("gc cat type", "path", lambda call: [call.scope.content(path) for path in call.paths()]),
    "get-item": ("gi resolve-path rvpa convert-path", "path", lambda call: call.paths()),
    "get-childitem": (
        "gci ls dir",
        "path filter / file name",
        lambda call: [f"{path}/*" for path in call.paths(piped=False) or ["."]],
    ),
    "get-command": ("gcm", "name", lambda call: [in_unknown_folder(name) for name in call.values("name")]),
    "where-object": ("where ? select-object select sort-object out-string", "", lambda call: call.given),
    "foreach-object": ("foreach %", "process", lambda call: call.values("process")),
    "set-alias": ("sal new-alias nal", "name value", _set_alias),
    "set-variable": ("set sv new-variable nv", "name value", _set_variable),
    "join-path": ("", "path childpath", _join_path),
    "split-path": ("", "path", _split_path),
}
_BY_NAME = {
    name: cmdlet for cmdlet, (aliases, _, _) in _CMDLETS.items() for name in (cmdlet, *aliases.split())
}
_PROGRAMS = {"remove-item": "rm", "copy-item": "cp", "move-item": "mv"}
"""Outside Windows, `rm`, `cp` and `mv` are not aliases but the real programs, with their own flags."""
_READ_NOTHING = ("write-output", "write-host", "join-path", "split-path", "set-content", "add-content")


def run_cmdlet(
    scope: Scope, words: list[str], arguments: list[Argument], given: list[str]
) -> list[str] | None:
    """Follow a cmdlet and return its output. Returns None if `words` is not a cmdlet that is known here."""
    name = re.sub(r"^microsoft\.powershell\.\w+\\", "", words[0].lower())
    if shortcut := re.fullmatch(r"cd(\.\.|\\|~)|([a-z]:)\\?", name):
        name, arguments = "cd", [Argument([shortcut[1] or shortcut[2]], False)]
    if not (cmdlet := _BY_NAME.get(name)):
        return None
    if cmdlet in _PROGRAMS and any(re.fullmatch(r"(?i)--\w.*|-[rfv]{2,}|-t", word) for word in words):
        return [run(scope, [_PROGRAMS[cmdlet], *words[1:]], UNKNOWN)]
    if name in CMD_REMOVERS and "/s" in map(str.lower, words):
        return [follow_script(scope, "cmd", " ".join(words))]
    _, positional, action = _CMDLETS[cmdlet]
    call = Call(scope, positional, arguments, given)
    scope.record(cmdlet, call.switches if cmdlet == "remove-item" else words[1:], words)
    for path in call.paths(piped=False) if cmdlet not in _READ_NOTHING else ():
        scope.read(path)
    return action(call) or []


def call_method(scope: Scope, member: str, args: list[str]) -> list[str]:
    """Follow a call to a static .NET method, given as `[io.file]::delete`, and return its result."""
    owner, _, method = member.removeprefix("[").removeprefix("system.").partition("]::")
    paths = [native_path(scope, value) for value in args]
    if owner == "io.path":
        return ["/".join(args) if method in ("combine", "join") else UNKNOWN]
    scope.record("", [], [member, *args])  # It can do anything, so allow_tools must see it.
    if owner == "scriptblock" and method == "create":
        return [follow_script(scope, "powershell", "\n".join(args))]
    if owner == "diagnostics.process" and method == "start":
        return [follow_script(scope.process(), "cmd", " ".join(args))]
    if owner in ("io.file", "io.directory", "io.streamwriter"):
        changes = method.startswith(("write", "append", "create", "delete", "openwrite", "new"))
        for path in {"copy": paths[1:2], "move": paths[:2]}.get(method, paths[:1] if changes else []):
            scope.write(path)
            scope.remember_content(path, "\n".join(args[1:]), method.startswith("append"))
        for path in paths[:1]:
            scope.read(path)
    return [UNKNOWN]
