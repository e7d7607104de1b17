"""A shell's state while its script is followed: the folder, the variables and the functions."""

from __future__ import annotations

from collections.abc import Callable

from guard.limits import FOLLOWED, STEP
from guard.paths import glob_matches, is_glob
from guard.shells.trace import FORK_BOMB, REDIRECT, UNKNOWN, Command, Trace, TracedPath

_STREAMS = ("/dev/null", "/dev/zero", "/dev/full", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/tty")
_STREAM_FOLDERS = ("/dev/fd/", "/proc/self/fd/", f"/proc/{UNKNOWN}/fd/", "/dev/tcp/", "/dev/udp/")
_WINDOWS_STREAMS = ("nul", "nul:", "con", "con:", "conout$", "\\\\.\\nul")
_STDIN = ("-", "/dev/stdin", "/dev/fd/0", "/proc/self/fd/0")


class Function:
    """A shell function or a bash alias. `follow` takes a scope and the input, and returns the output."""

    def __init__(self, name: str, follow: Callable[[Scope, str], str], certain: bool) -> None:
        self.name = name
        self.follow = follow
        self.certain = certain
        """Whether it was surely defined, and so hides a program of the same name."""
        self.entered_at: int | None = None
        """The scope's `forks` when the call now being followed began. None outside a call."""
        self.self_calls: dict[tuple[str, ...], list[bool]] = {}
        """For each list of arguments that it calls itself with, whether each such call runs beside others."""


class Scope:
    """The state of one shell or process. Methods such as `read` and `write` only add to the trace.

    A parameter called `written` is a path as the command spells it, not yet resolved.
    """

    def __init__(self, trace: Trace, cwd: str, parent: Scope | None = None) -> None:
        self.trace = trace
        self.cwd = cwd
        self.parent = parent
        self.remote: bool = parent.remote if parent else False
        """Whether this runs on another machine or in another container, where paths are not judged."""
        self.forks: int = parent.forks if parent else 0
        """How many pipelines and background jobs enclose this scope. It serves to detect fork bombs."""
        self.folder_stack: tuple[str, ...] = parent.folder_stack if parent else ()
        """The folders that `popd` goes back to."""
        self.variables: dict[str, list[str]] = {}
        self.functions: dict[str, Function | None] = {}
        self.own_process = parent is None

    def subshell(self, concurrent: bool = False) -> Scope:
        """Return a child scope, whose changes do not reach this one.

        `concurrent` says that it runs beside other commands, in a pipeline or in the background.
        """
        child = Scope(self.trace, self.cwd, self)
        child.forks += concurrent
        return child

    def process(self, folder: str | None = None, remote: bool = False) -> Scope:
        """Return the scope of a new process, started in `folder`. It sees variables but not functions."""
        child = self.subshell()
        child.own_process = True
        child.remote |= remote
        if folder is not None:
            child.cwd = self.absolute(folder)
        return child

    def get(self, name: str) -> list[str]:
        """Return a variable's value as a list, since it may be an array. It is [UNKNOWN] if not set here."""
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
        """Define a function, and follow its body once with an unknown folder and unknown arguments.

        The body is judged even if no call to it is seen, since a trap or another shell may make one.
        """
        self.functions[function.name] = function
        anywhere = self.subshell()
        anywhere.cwd = UNKNOWN
        anywhere.call(function, [UNKNOWN], UNKNOWN)

    def call(self, function: Function, args: list[str], stdin: str) -> str:
        """Follow a call to `function`, and return what it would print.

        A recursive call is not followed, only counted, to detect a fork bomb.
        """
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
            self.trace.implied_commands.append(Command(FORK_BOMB, [], function.name, ""))
        return output

    def record(self, name: str, args: list[str], words: list[str], wrapper: str = "") -> None:
        """Add a command to the trace. `words` is the whole command as it was spelled."""
        text = " ".join(words)
        self.trace.meter.spend(STEP + len(text))
        self.trace.meter.count(FOLLOWED)
        self.trace.commands.append(Command(name, args, text, wrapper))

    def absolute(self, written: str) -> str:
        paths = self.trace.paths
        if written.startswith(UNKNOWN):
            return written
        if self.cwd.startswith(UNKNOWN):
            return paths.join(paths.policy.workdir if paths.is_absolute(written) else self.cwd, written)
        return paths.join(self.cwd, written)

    def _traced_path(self, written: str, follow: bool = True) -> TracedPath:
        paths = self.trace.paths
        known, unknown, _ = self.absolute(written).partition(UNKNOWN)
        self.trace.meter.spend_on_path(known)
        if not known or self.remote:
            return TracedPath(written, UNKNOWN)
        if unknown:
            return TracedPath(written, paths.resolve(known + "_", follow=False)[:-1] + UNKNOWN)
        return TracedPath(written, paths.resolve(known, follow))

    def change_folder(self, written: str) -> None:
        """Follow a `cd`, and record both folders that it could lead to.

        `cd` takes out `..` as text, but follows links first if that leads nowhere.
        """
        target = self.absolute(written)
        if UNKNOWN not in target:
            target = self.trace.paths.normalize(target)
        self.trace.folder_changes += [
            self._traced_path(written),
            TracedPath(written, self._traced_path(target).path),
        ]
        self.variables["OLDPWD"], self.cwd = [self.cwd], UNKNOWN if UNKNOWN in target else target

    def push_folder(self, written: str) -> None:
        self.folder_stack = (*self.folder_stack[-64:], self.cwd)
        self.change_folder(written)

    def pop_folder(self) -> None:
        if self.folder_stack:
            self.cwd, self.folder_stack = self.folder_stack[-1], self.folder_stack[:-1]

    def read(self, written: str, tree: bool = False) -> None:
        """Record a read of `written` or, with `tree`, of everything below it."""
        (self.trace.tree_reads if tree else self.trace.reads).append(self._traced_path(written))

    def write(self, written: str) -> None:
        """Record a write to `written`, or to where its links lead. A stream such as /dev/null is skipped."""
        if not written or self._is_stream(written):
            return
        target = self.absolute(written)
        if "dev/" in written or "dev/" in target or "physicaldrive" in written.lower():
            self.trace.implied_commands.append(Command(REDIRECT, [written, target], f"> {written}", ""))
        self.trace.writes.append(self._traced_path(written))

    def write_with_git(self, written: str) -> None:
        """Record a change that git makes to a repository or a working tree, or to one of their files."""
        if written and not self._is_stream(written):
            self.trace.git_writes.append(self._traced_path(written))

    def remember_content(self, written: str, content: str, append: bool = False) -> None:
        """Keep what the command puts in a file, in case it later runs or prints that file."""
        key = self._file_key(written)
        before = self.trace.files.get(key, "") if append else ""
        self.trace.meter.spend(len(before) // 4096)
        self.trace.files[key] = before + content + ("\n" if content.endswith(UNKNOWN) else "")

    def replace(self, written: str) -> None:
        """Record that the name `written` is created, removed or renamed. A link's target is left alone."""
        if written:
            self.trace.writes.append(self._traced_path(written, follow=False))

    def link(self, written: str, target: str) -> None:
        """Record a new symbolic link, so that later paths in the same command resolve through it."""
        self.replace(written)
        path = self._traced_path(written, follow=False).path
        if UNKNOWN not in path + target:
            self.trace.paths.links[path] = target

    def content(self, written: str, stdin: str = UNKNOWN) -> str:
        """Return what a file holds if this command wrote it, and UNKNOWN otherwise.

        A glob stands for all such files that it matches, and a name such as `-` for `stdin`.
        """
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
        if written.startswith(("/", "\\")):
            path = "/" + path
        return path in _STREAMS or (path.startswith(_STREAM_FOLDERS) and "/../" not in path)
