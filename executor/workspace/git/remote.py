"""Pushes one commit from the user's checkout to a branch of one of its remotes, with no hook."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from executor.errors import UsageError
from executor.workspace.git.checkout import Checkout, read_settings
from executor.workspace.git.command import Git, GitError


@dataclass(frozen=True)
class Remote:
    checkout: Checkout
    name: str
    attended: bool = False

    @classmethod
    def of(
        cls, checkout: Checkout, branch: str | None, name: str | None, *, attended: bool = False
    ) -> "Remote":
        """Return the remote called `name`, or else the one that git would push `branch` to."""
        settings, names = read_settings(checkout.git), checkout.git.line("remote").split()
        keys = (f"branch.{branch}.pushremote", "remote.pushdefault", f"branch.{branch}.remote")
        usual = (*map(settings.get, keys), "origin", *(names if len(names) == 1 else ()))
        if chosen := next((each for each in ([name] if name else usual) if each in names), None):
            return cls(checkout, chosen, attended)
        advice = (
            f"Name one with `ccr runs pr --remote`: {', '.join(names)}."
            if names
            else "Add one with `git remote add`."
        )
        raise UsageError(f"{checkout.root} has no remote {name or 'origin'!r} to push to. {advice}")

    @property
    def _git(self) -> Git:
        return replace(self.checkout.git, attended=self.attended)

    @property
    def repository(self) -> str | None:
        """`HOST/OWNER/NAME`, without any login, if its address has that form."""
        url = read_settings(self.checkout.git).get(f"remote.{self.name}.url", "")
        found = re.fullmatch(
            r"(?:\w+://)?(?:[^/]*@)?(\w[\w-]*(?:\.[\w-]+)+)[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?", url
        )
        return found and f"{found[1]}/{found[2]}"

    def base_for(self, branch: str | None) -> tuple[str, str]:
        """Return the name and commit of the remote's branch that `branch` belongs to, or of its default."""
        settings = read_settings(self.checkout.git)
        tracks_it = settings.get(f"branch.{branch}.remote") == self.name
        own = (tracks_it and settings.get(f"branch.{branch}.merge")) or f"refs/heads/{branch}"
        listing = self._git.line("ls-remote", "--symref", "--", self.name, "HEAD", own)
        commits = {ref: commit for commit, ref in re.findall(r"(?m)^([0-9a-f]+)\t(.+)$", listing)}
        default = re.search(r"(?m)^ref: (.+)\tHEAD$", listing)
        if branch and own in commits:
            ref, commit = own, commits[own]
        elif default and "HEAD" in commits:
            ref, commit = default[1], commits["HEAD"]
        else:
            raise UsageError(
                f"The remote {self.name} has no branch for a pull request to go to. Push yours first."
            )
        if not self._git.resolve(f"{commit}^{{commit}}"):
            options = (
                "--quiet",
                "--no-tags",
                "--no-write-fetch-head",
                "--no-recurse-submodules",
                "--refmap=",
            )
            self._git.run("fetch", *options, "--", self.name, ref)
        return ref.removeprefix("refs/heads/"), commit

    def push(self, commit: str, branch: str, *, replaces: Sequence[str]) -> bool:
        """Push if the remote lacks `branch` or has it at one of `replaces`. Returns whether it did."""
        if any((self.checkout.common_dir / "lfs/objects").glob("*/*")):  # A hook would do this otherwise.
            self._git.run("lfs", "push", "--", self.name, commit)
        ref = f"refs/heads/{branch}"
        options = ("--porcelain", "--no-verify", "--no-follow-tags", "--recurse-submodules=no")
        for expected in (*reversed(replaces), ""):
            lease = f"--force-with-lease={ref}:{expected}"
            done = self._git.attempt(
                "push", *options, lease, "--", self.name, f"{commit}:{ref}", stoppable=True
            )
            if not done.returncode:
                return True
            if b"(stale info)" not in done.stdout:
                raise GitError("push", done.stderr + done.stdout)
        return False
