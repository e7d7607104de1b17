"""The user's filters (LFS, encryption). They run in the user's checkout, where the agent planted nothing."""

import os
import re
import secrets
import shlex
import shutil
import stat
import sys
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from executor.errors import CcrError, UsageError
from executor.programs import safe_path
from executor.workspace.git.blob_names import blob_name
from executor.workspace.git.checkout import Checkout, Settings
from executor.workspace.git.command import Git, GitError, nul_separated
from executor.workspace.git.private_dir import PrivateGitDir
from executor.workspace.safe_files import (
    blocking_parent,
    ensure_access,
    lstat_or_none,
    native_path,
    open_regular,
)

# How the files of git-crypt and of transcrypt begin.
_ENCRYPTED = (b"\0GITCRYPT\0", b"U2FsdGVk")
_SHELL_WORDS = ("if", "for", "while", "case", "cd", "exec", "eval", "export", "command", "set")


def _commands(settings: Settings) -> Iterator[tuple[str, str]]:
    """Each configured filter's name with each of its commands."""
    for key, command in settings.items():
        name, _, role = key.removeprefix("filter.").rpartition(".")
        if key.startswith("filter.") and role in ("clean", "smudge", "process") and command:
            yield name, command


def configured(settings: Settings) -> dict[str, bool]:
    """Each configured filter's name, and whether it has a command that cleans."""
    return {
        name: any(settings.get(f"filter.{name}.{role}") for role in ("clean", "process"))
        for name, _ in _commands(settings)
    }


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError:
        return command.split()


def check_programs(checkout: Checkout, settings: Settings) -> None:
    """Refuse a repository whose files need a filter that is not installed."""
    if sys.platform == "win32":
        return  # git runs filters in a shell of its own, with a PATH that ccr cannot see
    for name, command in _commands(settings):
        program = next(iter(_words(command)), "")
        is_plain = program.replace("-", "").replace("_", "").replace("/", "").replace(".", "").isalnum()
        located = str(checkout.root / program) if "/" in program else program
        if is_plain and program not in _SHELL_WORDS and not _is_installed(located):
            paths = checkout.git.fields("ls-files", "-z")
            if used := _assigned(checkout.git, paths, [name]):
                raise UsageError(
                    f"{next(iter(used))} needs the git filter {name!r}, but its program {program} "
                    "is not installed. Install it and try again."
                )


def unconfigured(checkout: Checkout, settings: Settings) -> list[str]:
    """Warnings for the filters that the repository asks for and this user has not set up."""
    rules = checkout.git.ask(
        "grep", "--cached", "--no-color", "-h", "filter=", "--", ":(glob)**/.gitattributes"
    )
    asked = set(re.findall(r"^[^#\n]*\sfilter=([^\s]+)", rules or "", re.MULTILINE))
    return [
        f"The git filter {name!r} is not set up here, so its files are read and committed unconverted."
        for name in sorted(asked - configured(settings).keys())
    ]


def _is_installed(program: str) -> bool:
    if shutil.which(program, path=os.pathsep.join(safe_path())):
        return True
    return bool(shutil.which(program, path=Git(Path(__file__).parent).line("--exec-path")))


def _assigned(git: Git, paths: Sequence[str], names: Collection[str]) -> dict[str, str]:
    found = git.fields("check-attr", "--cached", "-z", "--stdin", "filter", feed=nul_separated(paths))
    return {path: name for path, name in zip(found[::3], found[2::3], strict=True) if name in names}


@dataclass(frozen=True)
class Filters:
    """Applies the user's filters to a workspace's files."""

    names: Mapping[str, bool]
    """Each configured filter, and whether it has a command that cleans."""
    checkout: Checkout
    private_dir: PrivateGitDir

    @property
    def base_index(self) -> Path:
        """An index of the starting commit, whose attributes alone say which files are filtered."""
        return self.private_dir.path / "base-index"

    def assigned(self, paths: Sequence[str]) -> dict[str, str]:
        """The filter of each path that has one."""
        if not (paths and self.names):
            return {}
        return _assigned(self.private_dir.git.using(GIT_INDEX_FILE=self.base_index), paths, self.names)

    def clean(self, root: Path, path: str, name: str, stored: str | None, tip: str | None) -> str:
        """Store the file as the user's git would, through the filter `name`, and return its blob.

        `stored` is its blob in the index, and `tip` is the last seal.
        """
        # With no filter in the scratch git directory, `git checkout` or `git revert` writes the stored form.
        blob = tip and blob_name(root / path, like=tip)
        if blob and tip and (blob == stored or self._was_stored(blob, name, tip)):
            with suppress(GitError):  # LFS may not have an old version here. The blob is right without it.
                self._smudge(root, path, name, blob)
            return blob
        file = open_regular(root / path)
        assert file
        with file:
            if self.names[name] and file.read(16).startswith(_ENCRYPTED):
                raise CcrError(
                    f"{root / path} holds encrypted text that is no earlier version of it, as after an edit "
                    f"to a file that git had just restored. The filter {name!r} would encrypt it twice. Put "
                    "the plain text there, or delete the file, and resume the run."
                )
            os.lseek(file.fileno(), 0, os.SEEK_SET)  # git reads the descriptor, not Python's buffer.
            # git-lfs cuts its input short if the checkout has a small file of that name.
            shown = f"{path}.{secrets.token_hex(4)}" if name == "lfs" else path
            git = self._strict_git(name)
            try:
                return git.line("hash-object", "-w", "--stdin", f"--path={shown}", feed=file)
            except GitError as error:
                raise CcrError(f"The git filter {name!r} failed on {path}: {error.said}") from error

    def _was_stored(self, blob: str, name: str, tip: str) -> bool:
        """Whether a commit of the history has `blob` at a path that the filter `name` then applied to."""
        git = self.private_dir.git
        if git.attempt("cat-file", "-e", blob).returncode:
            return False
        options = ("-z", "--raw", "--no-abbrev", "--no-renames", "--diff-merges=first-parent", "--format=%H")
        # In a shallow clone this fails at the oldest commit, having listed all that there is.
        found = git.attempt("log", *options, f"--find-object={blob}", tip, "--")
        fields, commit = iter(os.fsdecode(found.stdout).split("\0")), tip
        then = git.using(GIT_INDEX_FILE=self.private_dir.path / "history-index")
        for head in map(str.strip, fields):
            if not head.startswith(":"):
                commit = head
                continue
            path, holder = next(fields), commit if head.split()[3] == blob else f"{commit}^"
            then.run("read-tree", holder)
            if _assigned(then, [path], [name]):
                return True
        return False

    def _smudge(self, root: Path, path: str, name: str, blob: str) -> None:
        """Write the working form of `blob`. If the filter fails, the file stays as it is."""
        git = self._strict_git(name)
        with tempfile.TemporaryFile(dir=self.private_dir.path) as draft:
            draft.writelines(git.stream("cat-file", "--filters", f"--path={path}", blob))
            draft.seek(0)
            ensure_access(root / path, os.W_OK)
            with open(native_path(root / path), "wb") as file:
                shutil.copyfileobj(draft, file)

    def smudge_all(self, root: Path, commit: str, written: Collection[str]) -> None:
        """Give their working form to the files of `commit` that git has just written in their stored one."""
        blobs = {}
        for entry in self.private_dir.git.fields("ls-tree", "-r", "-l", "-z", commit):
            head, _, path = entry.partition("\t")
            mode, _, blob, size = head.split()
            info = lstat_or_none(root / path)
            is_file = info is not None and stat.S_ISREG(info.st_mode) and mode.startswith("100")
            # git also rewrites an unchanged file whose times it does not know.
            if info and is_file and (path in written or info.st_size == int(size)):
                blobs[path] = blob
        for path, name in self.assigned(list(blobs)).items():
            if blocking_parent(root, path):  # where case is ignored, a link can take a folder's place
                continue
            with open(native_path(root / path), "wb") as file:
                file.writelines(
                    self._git(name).stream("cat-file", "--filters", f"--path={path}", blobs[path])
                )

    def _strict_git(self, name: str) -> Git:
        """Return a git that fails if the filter does. By default it would pass the text on unconverted."""
        return self._git(name).using({f"filter.{name}.required": "true"} if self.names[name] else {})

    def _git(self, name: str) -> Git:
        # The user may be on a branch without the attribute by now.
        attributes = self.private_dir.path / "info/forced-attributes"
        attributes.write_bytes(os.fsencode(f"* filter={name}\n"))
        return self.checkout.git.using({"core.attributesFile": str(attributes), "core.safecrlf": "false"})
