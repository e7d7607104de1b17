"""The path fence: which resolved paths a policy lets the agent read or write."""

from functools import lru_cache

from guard.paths import glob_matches, is_glob, paths_for
from guard.policy import Policy, quote

WRITABLE, READABLE, PRIVATE, OUTSIDE = "writable", "readable", "private", "outside"

_SQLITE_SIDE_FILES = ("-wal/", "-shm/", "-journal/")


class Fence:
    """A policy's folders, resolved and sorted into zones: WRITABLE, READABLE, PRIVATE and OUTSIDE."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self._paths = paths_for(policy)
        self._key = self._paths.key
        self.workdir = self._resolve(policy.workdir)
        self.private = [self._resolve(path) for path in policy.private_paths]
        self._tmpdir = self._keys(policy.tmpdir, *policy.scratch_paths)
        self._libraries, self._git_dir = self._keys(*policy.library_paths), self._keys(policy.git_dir)
        self._config_dir = self._keys(policy.config_dir)
        self._protected = self._keys(*policy.protected_paths)
        self._writable = self._keys(policy.workdir, *policy.allow_paths) + self._tmpdir
        zones = {
            **dict.fromkeys(self._libraries + self._git_dir, READABLE),
            **dict.fromkeys(self._excluded_from_tmpdir(), OUTSIDE),
            **dict.fromkeys(self._writable, WRITABLE),
            **dict.fromkeys(self._keys(*policy.read_paths), READABLE),
            **dict.fromkeys(map(self._key, self.private), PRIVATE),
        }
        self._zones = sorted(zones.items(), key=lambda zone: -len(zone[0]))

    def _resolve(self, path: str) -> str:
        return self._paths.resolve(self._paths.join(self.policy.workdir, self._paths.expand_home(path)))

    def _keys(self, *paths: str | None) -> list[str]:
        return [self._key(self._resolve(path)) for path in paths if path]

    def _excluded_from_tmpdir(self) -> list[str]:
        """Return the folders in the tmpdir and among the libraries that do not count as such.

        A tmpdir such as a container's /tmp may hold the workdir or the user's checkout. The top folder on the
        way to either is excluded, or their neighbours would be inside the fence.
        """
        policy = self.policy
        granted = tuple(self._keys(policy.workdir, *policy.allow_paths, *policy.read_paths))
        tops = [
            held[: held.index("/", len(root)) + 1]
            for root in self._tmpdir + self._libraries
            for held in self._keys(policy.workdir, policy.origin)
            if held.startswith(root) and held != root
        ]
        return [top for top in tops if not top.startswith(granted)]

    def zone(self, path: str) -> str:
        """Return the zone of `path`, which the policy's most specific entry decides.

        Private entries match in upper or lower case, because macOS would find the file either way.
        """
        key = self._key(path)
        if any(key.startswith(root) and _is_tool_output(key[len(root) :]) for root in self._config_dir):
            return READABLE
        if any(key.startswith(root) for root in self._git_dir) and key.endswith(".lock/"):
            return WRITABLE
        for root, zone in self._zones:
            if _is_private(key.lower(), root.lower()) if zone == PRIVATE else key.startswith(root):
                return zone
        return OUTSIDE

    def could_lead_inside(self, path: str) -> bool:
        """Whether a partly known path could end in a writable folder. False for a fully known path.

        A path is partly known if it ends in a NUL (`trace.UNKNOWN`), which stands for the rest of it.
        """
        if not path.endswith("\0"):
            return False
        return path == "\0" or any(root.startswith(self._key(path)[:-2]) for root in self._writable)

    def is_above_workdir(self, path: str) -> bool:
        return self._key(self.workdir).startswith(self._key(path))

    def may_clear(self, path: str) -> bool:
        """Whether `path` is a part of a writable folder, and neither that folder nor all that is in it."""
        key = self._key(path)
        rests = [key[len(root) :] for root in self._writable if key.startswith(root)]
        return bool(rests) and all(rest.strip("*?./") for rest in rests)

    def is_git(self, path: str) -> bool:
        """Whether a writable path is, or lies in, a `.git`.

        Repositories in the tmpdir do not count, because they are the agent's own.
        """
        key = self._key(path)
        if self._git_dir and key.endswith(".lock/"):
            return False
        root = max((root for root in self._writable if key.startswith(root)), key=len)
        return root not in self._tmpdir and any(map(_is_git_name, key[len(root) :].lower().split("/")))

    def is_protected(self, path: str) -> bool:
        return any(self._key(path).lower().startswith(root.lower()) for root in self._protected)

    def relative_path(self, path: str, folder: str) -> str | None:
        """Return `path` relative to `folder`, with forward slashes, or None if it lies elsewhere."""
        key, root = self._key(path), self._key(folder)
        if not key.startswith(root):
            return None
        return "/".join(path.split(self._paths.separator)[root.count("/") :])

    def advice_for(self, path: str) -> str:
        """Return the advice for a refusal of `path`: where the agent should work instead."""
        origin = self.policy.origin
        if origin and (rest := self.relative_path(path, self._resolve(origin))) is not None:
            counterpart = self._paths.normalize(self._paths.join(self.workdir, rest))
            return f"That is the user's own checkout. Use the matching path in your worktree: {counterpart}"
        advice = f"Stay in {self.workdir}"
        if self.policy.tmpdir:
            return f"{advice}, and put temporary files in $TMPDIR ({self.policy.tmpdir})."
        return f"{advice}, for temporary files too."

    def describe(self, written: str, path: str) -> str:
        """Quote a path for a refusal as the agent wrote it, adding the resolved path if that differs."""
        return quote(path) if written == path else f"{quote(written)}, which is {quote(path)},"


def _is_git_name(name: str) -> bool:
    """Whether a file name or a glob can mean `.git`, whose short name on Windows is `git~1`."""
    if is_glob(name) and len(name) < 32:
        return glob_matches(name, ".git")
    return name in (".git", "git~1")


def _is_tool_output(relative: str) -> bool:
    """Whether a path, relative to CLAUDE_CONFIG_DIR, is where Claude Code saves a tool's output."""
    names = relative.split("/")
    return names[0] == "projects" and names[3:4] == ["tool-results"]


def _is_private(key: str, root: str) -> bool:
    return key.startswith(root) or (key.startswith(root[:-1]) and key[len(root) - 1 :] in _SQLITE_SIDE_FILES)


@lru_cache(maxsize=64)
def fence_for(policy: Policy) -> Fence:
    """Return the policy's fence. It is cached, so that a link planted later cannot move it."""
    return Fence(policy)
