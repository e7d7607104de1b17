"""Turns a path as it was written into the file that it means."""

import os
import posixpath

from guard.policy import Policy, Refusal, quote

MAX_LINKS = 40
MAX_PATH = 32_768


class Paths:
    """Joins and resolves paths by POSIX rules. An instance serves one call, and caches the links it reads."""

    separator = "/"

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.links: dict[str, str | None] = {}

    def key(self, path: str) -> str:
        """Return a resolved path in a form to compare: the key of a path in a folder starts with its key."""
        return path.rstrip("/") + "/"

    def is_absolute(self, path: str) -> bool:
        return path.startswith("/")

    def join(self, folder: str, path: str) -> str:
        return posixpath.join(folder, path)

    def normalize(self, path: str) -> str:
        """Take `..` out of an absolute path as text, without following links, as `cd` does."""
        return posixpath.normpath("/" + path.lstrip("/"))

    def expand_home(self, path: str) -> str:
        if path == "~" or path.startswith(("~/", "~" + self.separator)):
            return (self.policy.home or "/~") + path[1:]
        return path

    def resolve(self, path: str, follow: bool = True) -> str:
        """Resolve every link in an absolute path, dangling or not. Raises Refusal for a loop of links.

        With `follow` false, the last name is kept even if it is a link.
        """
        if len(path) > MAX_PATH:
            return self.normalize(path)
        pending, done, hops = path.split("/")[::-1], "", 0
        while pending:
            name = pending.pop()
            if name == "..":
                done = done.rpartition("/")[0]
            elif name not in ("", "."):
                target = self._link(f"{done}/{name}") if pending or follow else None
                if target is None:
                    done += f"/{name}"
                    continue
                if (hops := hops + 1) > MAX_LINKS:
                    raise Refusal("path", f"{quote(path)} leads through a loop of links. Use the real path.")
                pending += target.split("/")[::-1]
                done = "" if target.startswith("/") else done
        return done or "/"

    def _link(self, path: str) -> str | None:
        if len(path) > 4096:
            return None
        if path not in self.links:
            try:
                self.links[path] = os.readlink(self._host_path(path)) if self.on_host(path) else None
            except (OSError, ValueError):
                self.links[path] = None
        return self.links[path]

    def _host_path(self, path: str) -> str:
        workdir, real = self.policy.workdir, self.policy.workdir_on_host
        return real + path[len(workdir) :] if real and self.key(path).startswith(self.key(workdir)) else path

    def is_folder(self, path: str) -> bool:
        return self.on_host(path) and os.path.isdir(self._host_path(path))

    def on_host(self, path: str) -> bool:
        """Whether `path` is the same file on the host, where the guard runs, as it is for the agent.

        It is not in the policy's `unseen` folders, which exist only in the container, unless it lies in a
        host folder that is mounted inside one, as the workdir may be.
        """
        policy, key = self.policy, self.key(path)
        if not policy.unseen:
            return True

        def depth(*folders: str) -> int:
            return max((len(root) for root in map(self.key, folders) if key.startswith(root)), default=0)

        return depth(policy.workdir, *policy.allow_paths, *policy.read_paths) >= depth(*policy.unseen)


def is_glob(path: str) -> bool:
    return "*" in path or "?" in path or "[" in path


def glob_matches(glob: str, name: str) -> bool:
    """Whether `glob` matches one file name, ignoring case.

    As in a shell, only a glob that starts with a dot matches a hidden name.
    """
    from fnmatch import fnmatchcase

    return fnmatchcase(name.lower(), glob.lower()) and (glob.startswith(".") or not name.startswith("."))


def paths_for(policy: Policy) -> Paths:
    if policy.windows:
        from guard.windows_paths import WindowsPaths

        return WindowsPaths(policy)
    return Paths(policy)
