"""A shell's state while its script is followed: the folder, the variables and the functions."""

from __future__ import annotations

from collections.abc import Callable

from guard.limits import STEP
from guard.paths import glob_matches, is_glob
from guard.shells.trace import FORK_BOMB, REDIRECT, UNKNOWN, Command, Place, Trace

_STREAMS = ("/dev/null", "/dev/zero", "/dev/full", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/tty")
_STREAM_FOLDERS = ("/dev/fd/", "/proc/self/fd/", f"/proc/{UNKNOWN}/fd/", "/dev/tcp/", "/dev/udp/")
_WINDOWS_STREAMS = ("nul", "nul:", "con", "con:", "conout$", "\\\\.\\nul")
_STDIN = ("-", "/dev/stdin", "/dev/fd/0", "/proc/self/fd/0")


class Function:
    def __init__(self, name: str, follow: Callable[[Scope, str], str], certain: bool) -> None:
        self.name = name
        self.follow = follow
        self.certain = certain
        """Whether it was surely defined, and so hides a program of the same name."""
        self.entered_at: int | None = None
        self.self_calls: dict[tuple[str, ...], list[bool]] = {}
        """For each list of arguments that it calls itself with, whether each such call runs beside others."""


class Scope:
    def __init__(self, trace: Trace, cwd: str, parent: Scope | None = None) -> None:
        self.trace = trace
        self.cwd = cwd
        self.parent = parent
        self.remote: bool = parent.remote if parent else False
        """On another machine, or in another container, where paths are not ours to judge."""
        self.forks: int = parent.forks if parent else 0
        self.earlier: tuple[str, ...] = parent.earlier if parent else ()
        """The folders that `popd` goes back to."""
        self.variables: dict[str, list[str]] = {}
        self.functions: dict[str, Function | None] = {}
        self.own_process = parent is None

    def subshell(self, concurrent: bool = False) -> Scope:
        child = Scope(self.trace, self.cwd, self)
        child.forks += concurrent
        return child

    def process(self, folder: str | None = None, remote: bool = False) -> Scope:
        child = self.subshell()
        child.own_process = True
        child.remote |= remote
        if folder is not None:
            child.cwd = self.absolute(folder)
        return child

    def get(self, name: str) -> list[str]:
        if name == "PWD":
            return [self.cwd.replace(self.trace.paths.separator, "/")]  # As Git Bash has it.
        scope: Scope | None = self
        while scope:
            if name in scope.variables:
                return scope.variables[name]
            scope = scope.parent
        return [UNKNOWN]

    def text_of(self, name: str) -> str:
        return " ".join(self.get(name))

    def function(self, name: str) -> Function | None:
        scope: Scope | None = self
        while scope:
            if name in scope.functions:
                return scope.functions[name]
            scope = None if scope.own_process else scope.parent
        return None

    def define(self, function: Function) -> None:
        """A body is judged even if no call to it is seen, since a trap or another shell may make one."""
        self.functions[function.name] = function
        anywhere = self.subshell()
        anywhere.cwd = UNKNOWN
        anywhere.call(function, [UNKNOWN], UNKNOWN)

    def call(self, function: Function, args: list[str], stdin: str) -> str:
        if function.entered_at is not None:
            if UNKNOWN not in "".join(args):  # Arguments that change may well end the recursion.
                function.self_calls.setdefault(tuple(args), []).append(self.forks > function.entered_at)
            return UNKNOWN
        function.entered_at, function.self_calls = self.forks, {}
        outer_args, self.variables["@"] = self.get("@"), args
        with self.trace.meter:
            output = function.follow(self, stdin)
        self.variables["@"], function.entered_at = outer_args, None
        if any(len(calls) > 1 and any(calls) for calls in function.self_calls.values()):
            self.trace.implied.append(Command(FORK_BOMB, [], function.name, ""))
        return output

    def record(self, name: str, args: list[str], words: list[str], wrapper: str = "") -> None:
        text = " ".join(words)
        self.trace.meter.spend(STEP + len(text))
        self.trace.commands.append(Command(name, args, text, wrapper))

    def absolute(self, written: str) -> str:
        paths = self.trace.paths
        if written.startswith(UNKNOWN):
            return written
        if self.cwd.startswith(UNKNOWN):
            return paths.join(paths.policy.workdir if paths.is_absolute(written) else self.cwd, written)
        return paths.join(self.cwd, written)

    def _place(self, written: str, follow: bool = True) -> Place:
        paths = self.trace.paths
        known, unknown, _ = self.absolute(written).partition(UNKNOWN)
        self.trace.meter.spend_on_path(known)
        if not known or self.remote:
            return Place(written, UNKNOWN)
        if unknown:
            return Place(written, paths.resolve(known + "_", follow=False)[:-1] + UNKNOWN)
        return Place(written, paths.resolve(known, follow))

    def change_folder(self, written: str) -> None:
        """`cd` takes out `..` as text, but follows links first if that leads nowhere. Both are judged."""
        target = self.absolute(written)
        if UNKNOWN not in target:
            target = self.trace.paths.tidy(target)
        self.trace.moves += [self._place(written), Place(written, self._place(target).path)]
        self.variables["OLDPWD"], self.cwd = [self.cwd], UNKNOWN if UNKNOWN in target else target

    def push_folder(self, written: str) -> None:
        self.earlier = (*self.earlier[-64:], self.cwd)
        self.change_folder(written)

    def pop_folder(self) -> None:
        if self.earlier:
            self.cwd, self.earlier = self.earlier[-1], self.earlier[:-1]

    def read(self, written: str, tree: bool = False) -> None:
        (self.trace.tree_reads if tree else self.trace.reads).append(self._place(written))

    def write(self, written: str) -> None:
        """A write through `written`, to wherever its links lead."""
        if not written or self._is_stream(written):
            return
        target = self.absolute(written)
        if "dev/" in written or "dev/" in target or "physicaldrive" in written.lower():
            self.trace.implied.append(Command(REDIRECT, [written, target], f"> {written}", ""))
        self.trace.writes.append(self._place(written))

    def write_with_git(self, written: str) -> None:
        """A change that git makes to a repository or a working tree, or to one of their files."""
        if written and not self._is_stream(written):
            self.trace.git_writes.append(self._place(written))

    def remember(self, written: str, content: str, append: bool = False) -> None:
        key = self._file_key(written)
        before = self.trace.files.get(key, "") if append else ""
        self.trace.meter.spend(len(before) // 4096)
        self.trace.files[key] = before + content + "\n" * content.endswith(UNKNOWN)

    def replace(self, written: str) -> None:
        """A change to the name `written` itself. If that is a link, its target is left alone."""
        if written:
            self.trace.writes.append(self._place(written, follow=False))

    def link(self, written: str, target: str) -> None:
        self.replace(written)
        path = self._place(written, follow=False).path
        if UNKNOWN not in path + target:
            self.trace.paths.links[path] = target

    def content(self, written: str, stdin: str = UNKNOWN) -> str:
        """What a file holds, if this command wrote it. A glob stands for all such files that it matches."""
        if written in _STDIN:
            return stdin
        if not (files := self.trace.files):
            return UNKNOWN
        key = self._file_key(written)
        folder, _, glob = key.rstrip("/").rpartition("/")
        if key in files or not is_glob(glob) or len(glob) > 64:
            return files.get(key, UNKNOWN)
        self.trace.meter.spend(STEP * len(files))
        beside = ((*file.rstrip("/").rpartition("/"), text) for file, text in files.items())
        found = [text for parent, _, name, text in beside if parent == folder and glob_matches(glob, name)]
        self.trace.meter.spend(sum(map(len, found)) // 8)
        return "\n".join(found) or UNKNOWN

    def _file_key(self, written: str) -> str:
        path = self.absolute(written)
        self.trace.meter.spend_on_path(path)
        if UNKNOWN in path or path.startswith(_STREAM_FOLDERS):
            return path.replace("/./", "/")
        return self.trace.paths.key(self.trace.paths.resolve(path))

    def _is_stream(self, written: str) -> bool:
        if self.trace.paths.policy.windows and written.lower() in _WINDOWS_STREAMS:
            return True
        path = "/".join(name for name in written.replace("\\", "/").split("/") if name not in ("", "."))
        path = "/" * written.startswith(("/", "\\")) + path
        return path in _STREAMS or (path.startswith(_STREAM_FOLDERS) and "/../" not in path)
