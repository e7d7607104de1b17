"""Runs git with no hook, no prompt and no inherited redirection."""

import functools
import logging
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any

from executor.errors import CcrError, UsageError
from executor.programs import find_program, safe_path
from executor.workspace import locks
from executor.workspace.git.config import Setting, possible_settings, without_hooks

_log = logging.getLogger("ccr.git")

OLDEST = (2, 32)
FIRST_WITH_MERGE_TREE = (2, 38)
"""`merge-tree --write-tree` is needed to merge into a branch that has moved."""
_FIRST_WITH_CONFIG_HOOKS = (2, 54)
_START_NO_PROGRAM = ("config", "rev-parse", "for-each-ref", "merge-base")

_CONFIG = {
    # Nothing can exist below a file. git-lfs would create any other missing folder, and fill it.
    "core.hooksPath": os.path.join(__file__, "no-hooks"),
    "core.longpaths": "true",
    "core.filesRefLockTimeout": "5000",
    "core.packedRefsTimeout": "5000",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "submodule.recurse": "false",
}
_ENV = {
    "LC_ALL": "C.UTF-8",
    "LANGUAGE": "en",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_DEFAULT_REF_FORMAT": "files",  # in a repository that ccr makes, so that it can clear stale locks
    # Even a quiet merge shows progress, and writing it to a ccr that was killed would end git halfway.
    "GIT_PROGRESS_DELAY": str(2**30),
    "NoDefaultCurrentDirectoryInExePath": "1",  # for the programs that git starts on Windows
}
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
}
_INHERITED_VARIABLES = re.compile(
    r"GIT_(CONFIG_(GLOBAL|SYSTEM|NOSYSTEM|COUNT|KEY_|VALUE_)|SSH|SSL_|PROXY_|LFS_|EXEC_PATH|ASKPASS)"
)


class GitError(CcrError):
    def __init__(self, command: str, stderr: bytes) -> None:
        self.said = stderr.decode(errors="replace").strip()[-2000:] or "it was killed, or gave no reason."
        super().__init__(f"git {command} failed: {self.said}")


def _overrides() -> dict[str, str]:
    # Before 2.36, core.fsmonitor is always a command, and `false` would be run as one.
    return {**_CONFIG, "core.fsmonitor": "false" if git_version() >= (2, 36) else ""}


@dataclass(frozen=True)
class Git:
    """A way to call git: a folder, variables and settings."""

    cwd: Path
    env: Mapping[str, str] = field(default_factory=dict)
    config: Mapping[str, str] = field(default_factory=_overrides)
    attended: bool = False
    """Whether it keeps the terminal, and may ask for a passphrase there."""

    def using(self, config: Mapping[str, str] | None = None, **env: str | Path) -> "Git":
        more = {name: str(value) for name, value in env.items()}
        return replace(self, env={**self.env, **more}, config={**self.config, **(config or {})})

    def attempt(
        self, *args: str, feed: bytes | IO[bytes] = b"", stoppable: bool = False
    ) -> subprocess.CompletedProcess[bytes]:
        """Run git and return the result, whatever its exit status.

        If ccr is interrupted, git still runs to its end, since half a job is worse. `stoppable` lets it be
        cut short.
        """
        data = feed if isinstance(feed, bytes) else None
        with self._start(args, subprocess.PIPE if isinstance(feed, bytes) else feed) as process:
            try:
                stdout, stderr = process.communicate(data)
            except BaseException:
                if stoppable:
                    process.terminate()
                else:
                    _drain(process)
                process.wait()
                raise
        if process.returncode:
            said = stderr[-2000:].decode(errors="replace").strip()
            _log.debug("git %s exited with %d. %s", args[0], process.returncode, said)
        return subprocess.CompletedProcess(args, process.returncode, stdout, stderr)

    def run(self, *args: str, feed: bytes | IO[bytes] = b"") -> bytes:
        """Run git and return its output. Raises GitError if it fails."""
        done = self.attempt(*args, feed=feed)
        if done.returncode:
            raise GitError(args[0], done.stderr)
        return done.stdout

    def line(self, *args: str, feed: bytes | IO[bytes] = b"") -> str:
        """Like `run`, but returns text without the last newline."""
        return os.fsdecode(self.run(*args, feed=feed)).removesuffix("\n")

    def ask(self, *args: str, feed: bytes = b"") -> str | None:
        """Like `line`, but returns None for exit status 1, by which some commands say no."""
        done = self.attempt(*args, feed=feed)
        if done.returncode not in (0, 1):
            raise GitError(args[0], done.stderr)
        return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")

    def fields(self, *args: str, feed: bytes = b"") -> list[str]:
        """Like `run`, but splits the output of a `-z` option into its fields."""
        return os.fsdecode(self.run(*args, feed=feed)).split("\0")[:-1]

    def stream(self, *args: str) -> Iterator[bytes]:
        with self._start(args, subprocess.DEVNULL) as process:
            assert process.stdout and process.stderr
            yield from iter(functools.partial(process.stdout.read, 1 << 16), b"")
            stderr = process.stderr.read()
        if process.returncode:
            raise GitError(args[0], stderr)

    def resolve(self, name: str) -> str | None:
        """Return the object id of a ref or other revision, or None if there is none."""
        return self.ask("rev-parse", "--quiet", "--verify", name)

    def possible_settings(self) -> list[Setting]:
        """The user's settings, with those that apply only under some condition."""
        return possible_settings(replace(self, config={})._list_config, self.cwd)

    def _list_config(self, *args: str) -> bytes:
        with self._spawn(args, subprocess.DEVNULL) as process:
            stdout, stderr = process.communicate()
        # git exits with 128 at a file that it cannot parse, and so would any command that read the file.
        if process.returncode not in (0, 128):
            raise GitError("config", stderr)
        return stdout

    def _start(self, args: Sequence[str], stdin: int | IO[bytes]) -> subprocess.Popen[bytes]:
        reads_users_config = not {"GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM"} <= self.env.keys()
        may_run_hooks = reads_users_config and args[0] not in _START_NO_PROGRAM
        if may_run_hooks and git_version() >= _FIRST_WITH_CONFIG_HOOKS:
            # They are looked up for each command, since the user may add one while a run goes on.
            return self.using(without_hooks(self.possible_settings()))._spawn(args, stdin)
        return self._spawn(args, stdin)

    def _spawn(self, args: Sequence[str], stdin: int | IO[bytes]) -> subprocess.Popen[bytes]:
        _log.debug("git %s (in %s)", " ".join(args), self.cwd)
        try:
            return subprocess.Popen(
                [_program(), *args],
                cwd=self.cwd,
                env=self._environment(),
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                **({} if self.attended else _detached()),
            )
        except OSError as error:
            raise CcrError(f"Cannot run git in {self.cwd}: {error.strerror}.") from error

    def _environment(self) -> dict[str, str]:
        env = {
            k: v for k, v in os.environ.items() if not k.startswith("GIT_") or _INHERITED_VARIABLES.match(k)
        }
        env |= {
            **_ENV,
            **({} if self.attended else _NO_PROMPTS),
            "PATH": os.pathsep.join(safe_path()),
            **self.env,
        }
        first = int(count) if (count := env.get("GIT_CONFIG_COUNT", "")).isdecimal() else 0
        for number, (key, value) in enumerate(self.config.items(), first):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return env | {"GIT_CONFIG_COUNT": str(first + len(self.config))}


def _drain(process: subprocess.Popen[bytes]) -> None:
    if process.stdin:
        process.stdin.close()
        process.stdin = None
    process.communicate()


def _detached() -> dict[str, Any]:
    """Return the `Popen` options that keep the terminal's Ctrl-C and keyboard from git."""
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    return {"start_new_session": True, "pass_fds": locks.held.get()}


def _program() -> str:
    if program := find_program("git"):
        return program
    raise UsageError("git is not installed, or not on PATH. Install it and try again.")


@functools.cache
def git_version() -> tuple[int, ...]:
    try:
        said = subprocess.run(
            [_program(), "--version"], stdin=subprocess.DEVNULL, capture_output=True, **_detached()
        ).stdout
    except OSError as error:
        raise UsageError(f"Cannot run {_program()}: {error.strerror}. Reinstall git.") from error
    if not (match := re.search(rb"\d+(\.\d+)+", said)):
        raise UsageError(f"{_program()} does not say which version it is. Reinstall git.")
    return tuple(map(int, match[0].split(b".")))


def nul_separated(lines: Iterable[str]) -> bytes:
    """Encode `lines` as the input of an option such as `-z --stdin`."""
    return b"".join(os.fsencode(line) + b"\0" for line in lines)


LINK, EXECUTABLE, SUBMODULE, ABSENT = "120000", "100755", "160000", "000000"


@dataclass(frozen=True, slots=True)
class Delta:
    """How one path differs, as git's raw diff format has it."""

    path: str
    old_mode: str
    new_mode: str
    old: str
    new: str


def deltas(git: Git, command: str, *args: str) -> list[Delta]:
    """Run a command such as `diff-tree` or `diff-files`, and parse its raw output."""
    if command == "diff-tree":  # it would load the whole index, and use none of it
        git = git.using(GIT_INDEX_FILE=Path(__file__).with_name("no-index"))
    fields = git.fields(command, "--raw", "-z", "--no-renames", "--ignore-submodules=dirty", *args)
    return [Delta(path, *head[1:].split()[:4]) for head, path in zip(fields[::2], fields[1::2], strict=True)]
