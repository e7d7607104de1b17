"""ccr's own git directory for a run. git reads no other configuration there, so it can run no program."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from executor.workspace.git.checkout import Checkout, Settings
from executor.workspace.git.command import Delta, Git, GitError, nul_separated

# How files become blobs. None of these can name a program.
_CARRIED = (
    "core.autocrlf",
    "core.eol",
    "core.filemode",
    "core.symlinks",
    "core.ignorecase",
    "core.precomposeunicode",
    "core.sharedrepository",
    "extensions.objectformat",
)


@dataclass(frozen=True)
class PrivateGitDir:
    """The git directory through which ccr seals a workspace. No segment can see it."""

    path: Path
    objects: Path
    """The object folder. For a worktree it is the user's, so that a branch there can hold the seals."""

    @property
    def index(self) -> Path:
        return self.path / "index"

    @property
    def git(self) -> Git:
        """A git for commands that read no working file."""
        config = {
            "core.excludesFile": str(self.path / "info/none"),
            "core.attributesFile": str(self.path / "info/global-attributes"),
            "core.safecrlf": "false",
            "core.quotePath": "false",
        }
        return Git(self.path).using(
            config,
            GIT_DIR=self.path,
            GIT_OBJECT_DIRECTORY=self.objects,
            GIT_CONFIG_GLOBAL=self.path / "info/none",
            GIT_CONFIG_NOSYSTEM="1",
            GIT_CONFIG_COUNT="0",
        )

    def over(self, root: Path) -> Git:
        """Return a git that takes `root` as its working tree."""
        git = self.git.using(GIT_WORK_TREE=root)
        return Git(root, git.env, git.config)

    def mirror(self, checkout: Checkout, settings: Settings) -> None:
        """Create the directory, set up to ignore and convert files as the user's repository does."""
        create_git_dir(self.path, "main", settings)
        info = checkout.common_dir / "info"
        self.set_rules(
            exclude=_global_file(checkout, settings, "core.excludesfile", "ignore") + _read(info / "exclude"),
            attributes=_read(info / "attributes"),
        )
        attributes = _global_file(checkout, settings, "core.attributesfile", "attributes")
        (self.path / "info/global-attributes").write_bytes(attributes)

    def set_rules(self, *, exclude: bytes = b"", attributes: bytes = b"") -> None:
        (self.path / "info").mkdir(exist_ok=True)
        (self.path / "info/exclude").write_bytes(exclude)
        # With `-diff` in .gitattributes, an agent could make its changes unreadable at a pause.
        (self.path / "info/attributes").write_bytes(attributes + b"* !diff\n")

    def read(self, commit: str, path: str, limit: int) -> str | None:
        return read_committed(self.git, commit, path, limit)

    def tree_with(self, commit: str, changes: Iterable[Delta], *, index: str) -> str:
        """Return the tree of `commit` with the new side of each change. `index` names a spare index file."""
        git = self.git.using(GIT_INDEX_FILE=self.path / index)
        git.run("read-tree", commit)
        entries = nul_separated(f"{delta.new_mode} {delta.new}\t{delta.path}" for delta in changes)
        git.run("update-index", "--add", "--replace", "-z", "--index-info", feed=entries)
        return git.line("write-tree")

    def patch(self, old: str, new: str, *options: str) -> Iterator[bytes]:
        always = ("-p", "--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty")
        return self.git.stream("diff-tree", *always, *options, old, new, "--")

    def ignored(self, root: Path, paths: Iterable[str]) -> set[str]:
        """Those of `paths` that an ignore rule matches, tracked or not."""
        feed = nul_separated(f"./{path}" for path in paths)  # a leading colon would be pathspec magic
        done = self.over(root).attempt("check-ignore", "--no-index", "-z", "--stdin", feed=feed)
        if done.returncode not in (0, 1):
            raise GitError("check-ignore", done.stderr)
        return {path.removeprefix("./") for path in os.fsdecode(done.stdout).split("\0")[:-1]}


def read_committed(git: Git, commit: str, path: str, limit: int) -> str | None:
    """The start of a file of `commit`. A link is followed as long as it stays in that commit."""
    if "\n" in path:  # git would take the rest for a second question.
        return None
    asked = os.fsencode(f"{commit}:{path}\n")
    head, _, rest = git.run("cat-file", "--batch", "--follow-symlinks", feed=asked).partition(b"\n")
    is_file = re.fullmatch(rb"[0-9a-f]+ blob \d+", head)  # For a missing one, git repeats the path.
    return rest[:-1][:limit].decode("utf-8-sig", errors="replace") if is_file else None


def create_git_dir(git_dir: Path, branch: str, settings: Settings) -> None:
    """Write an empty git directory, which is quicker than running `git init`."""
    for folder in ("objects/info", "refs/heads", "info"):
        (git_dir / folder).mkdir(parents=True, exist_ok=True)
    (git_dir / "HEAD").write_bytes(os.fsencode(f"ref: refs/heads/{branch}\n"))
    config = {
        "core.repositoryformatversion": "1" if "extensions.objectformat" in settings else "0",
        "core.bare": "false",
        "core.longpaths": "true",
        "gc.auto": "0",
        # With no container, the agent's git reads the user's global settings.
        "core.logallrefupdates": "true",
        "commit.gpgsign": "false",
        "tag.gpgsign": "false",
        **_carried_settings(settings),
    }
    lines = ("[{}]\n\t{} = {}\n".format(*key.split("."), value) for key, value in config.items())
    (git_dir / "config").write_bytes("".join(lines).encode())


def _carried_settings(settings: Settings) -> dict[str, str]:
    return {key: settings[key] for key in _CARRIED if settings.get(key, "").isalnum()}


def borrow_objects(git_dir: Path, *folders: Path) -> None:
    """Have `git_dir` read objects from `folders` too, as alternates."""

    def line(objects: Path) -> str:
        quoted = objects.as_posix().replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
        return f'"{quoted}"\n' if "\n" in str(objects) else f"{objects.as_posix()}\n"

    (git_dir / "objects/info/alternates").write_bytes(os.fsencode("".join(map(line, folders))))


def copy_index(index: Path, target: Path) -> None:
    # git trusts an entry only if the file is older than the index, so the copy keeps its time.
    draft = target.with_name(target.name + ".new")
    shutil.copy2(index, draft)
    draft.replace(target)


def _global_file(checkout: Checkout, settings: Settings, key: str, name: str) -> bytes:
    default = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "git", name)
    return _read(checkout.root / os.path.expanduser(settings.get(key, default)))


def _read(path: Path) -> bytes:
    return path.read_bytes().removeprefix(b"\xef\xbb\xbf") + b"\n" if os.path.isfile(path) else b""
