"""A workspace's branch of seals."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from executor.errors import CcrError
from executor.workspace.git.command import Delta, Git, deltas
from executor.workspace.git.private_dir import PrivateGitDir
from executor.workspace.protocol import WorkspaceLocation
from executor.workspace.state import WorkspaceState


@dataclass(frozen=True)
class History:
    """Makes commits on the workspace's branch, moves it, and reads differences from it."""

    location: WorkspaceLocation
    state: WorkspaceState
    private_dir: PrivateGitDir
    refs: Git
    """A git for the repository that holds the branch."""

    @property
    def base(self) -> str:
        assert self.state.base
        return self.state.base

    @property
    def tip(self) -> str:
        assert self.state.tip
        return self.state.tip

    @property
    def ref(self) -> str:
        return f"refs/heads/{self.location.branch}"

    @property
    def ref_prefix(self) -> str:
        """The prefix of the refs that keep rolled-back seals and the merge from git's garbage collection."""
        return f"refs/ccr/{Path(self.location.root).name}"

    def save_state(self) -> None:
        self.state.save(Path(self.location.store))

    def commit(self, tree: str, parents: Sequence[str], message: str) -> str:
        git = self.private_dir.git.using(None, **self.state.identity)
        options = [f"-p{parent}" for parent in parents]
        return git.line("commit-tree", *options, tree, feed=message.encode(errors="replace"))

    def tree_of(self, commit: str) -> str:
        return self.private_dir.git.line("rev-parse", f"{commit}^{{tree}}")

    def merge_commit(self, tree: str, parents: Sequence[str], message: str) -> str:
        """Like `commit`, but the same merge is made only once, so that the one checked is the one merged."""
        ref = f"{self.ref_prefix}/merge"
        known = self.refs.line("for-each-ref", "--format=%(objectname) %(tree) %(parent)", ref).split()
        if known[1:] == [tree, *parents]:
            return known[0]
        commit = self.commit(tree, parents, message)
        self.refs.run("update-ref", ref, commit)
        return commit

    def move_branch(self, commit: str) -> None:
        self.refs.run("update-ref", "-m", "ccr chain", self.ref, commit)

    def follow_branch(self) -> tuple[str, str]:
        """Return the branch's commit and tree, updating the index if the user committed there at a pause."""
        found = self.refs.line("for-each-ref", "--format=%(objectname) %(tree)", self.ref).split()
        if not found:
            self.move_branch(self.tip)
            found = [self.tip, self.tree_of(self.tip)]
        if found[0] != self.tip or not self.private_dir.index.exists():
            self.private_dir.over(Path(self.location.root)).run("read-tree", "--reset", found[0])
        return found[0], found[1]

    def is_whole(self, commit: str) -> bool:
        """Whether git has all that the seals up to `commit` hold, which `git gc --prune=now` can spoil."""
        options = ("--quiet", "--objects", "--missing=allow-promisor")
        return not self.refs.attempt("rev-list", *options, commit, "--not", self.base, "--").returncode

    def newest_whole(self) -> str:
        """The newest commit of the branch that git has lost nothing of."""
        branch = self.refs.attempt("rev-parse", "--quiet", "--verify", self.ref).stdout.decode().split()
        earlier = self.refs.attempt("rev-list", "--first-parent", self.tip, "--not", self.base, "--")
        for commit in (*branch, self.tip, *earlier.stdout.decode().split(), self.base):
            if self.is_whole(commit):
                return commit
        raise CcrError(
            f"git has lost the run's starting commit. The run's files are still in {self.location.root}."
        )

    def rewound(self, commit: str, keep: Collection[str]) -> str:
        """`commit`, or a commit on top of it in which the paths in `keep` are as at the tip."""
        undone, paths = self.deltas_between(commit, self.tip), set(keep)
        if not (kept := [delta for delta in undone if delta.path in paths]):
            return commit
        if kept == undone and self.private_dir.git.resolve(f"{self.tip}^") == commit:
            return self.tip
        tree = self.private_dir.tree_with(commit, kept, index="rewind-index")
        return self.commit(tree, [commit], "[ccr chain] edits at the pause\n")

    def keep_tip_reachable(self, back_to: str) -> None:
        """Give the tip a ref of its own, before a rollback moves the branch to `back_to`."""
        if back_to != self.tip:
            self.refs.run("update-ref", f"{self.ref_prefix}/{self.tip[:12]}", self.tip)

    def delete_branch(self) -> None:
        """Delete the branch and ccr's other refs. A branch that the user has checked out somewhere stays."""
        unused = "--format=%(if)%(worktreepath)%(then)%(else)%(refname)%(end)"
        if refs := self.refs.run("for-each-ref", unused, self.ref, self.ref_prefix).split():
            self.refs.run("update-ref", "--stdin", feed=b"".join(b"delete %s\n" % ref for ref in refs))

    def deltas_between(self, old: str, new: str) -> list[Delta]:
        return deltas(self.private_dir.git, "diff-tree", "-r", old, new) if old != new else []

    @property
    def patch_file(self) -> Path:
        """Where the whole patch is kept once a snapshot, a clone or a squashed worktree is removed."""
        return Path(self.location.store, "work.patch")

    def patch(self, since: str | None, *, binary: bool = True) -> Iterator[bytes]:
        if not self.patch_file.exists():
            yield from self.private_dir.patch(since or self.base, self.tip, "--binary" if binary else "-M")
        elif since in (None, self.base):
            with self.patch_file.open("rb") as file:
                while chunk := file.read(1 << 16):
                    yield chunk
        else:
            raise CcrError("The workspace was removed, and only the patch of the whole run is kept.")

    def keep_patch(self) -> None:
        draft = self.patch_file.with_suffix(".new")
        with draft.open("wb") as file:
            file.writelines(self.patch(None))
        draft.replace(self.patch_file)

    def keep_seals(self) -> None:
        """Copy the seals to the record, since git will drop them once no branch leads to them."""
        if not self.patch_file.exists():
            earlier = [] if self.state.unborn else [f"^{self.base}"]
            self.refs.run(
                "bundle",
                "create",
                "--quiet",
                str(self.patch_file.with_name("seals.bundle")),
                self.ref,
                *earlier,
            )
            self.keep_patch()
