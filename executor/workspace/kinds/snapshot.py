"""A copy of a folder that is no repository, with a repository of ccr's own behind it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from executor.errors import CcrError
from executor.wording import listed
from executor.workspace.copy_files import copy_folder
from executor.workspace.file_stamps import DEPENDENCY_FOLDERS
from executor.workspace.git import scratch_dir
from executor.workspace.git.checkout import git_in, identity, read_settings
from executor.workspace.git.command import Git
from executor.workspace.git.staging import StagingArea
from executor.workspace.kinds.isolated import Isolated
from executor.workspace.locks import lock_between_runs
from executor.workspace.merge.into_folder import apply_work, drafts_folder, merged_folder
from executor.workspace.protocol import MergeCandidate, MovedAgain, Squash
from executor.workspace.safe_files import parents_of, remove_tree, walk

_BYTE_FOR_BYTE = b"* -text -eol -ident -filter -working-tree-encoding\n"


class OwnRepository(Isolated):
    """A workspace whose objects and branch are in the run's store."""

    def _set_up_repository(self, *, exclude: bytes = b"", attributes: bytes = b"") -> None:
        """Set up the bare repository that git has just made."""
        path = self.private_dir.path
        self.private_dir.set_rules(exclude=exclude, attributes=attributes)
        self.private_dir.git.run("config", "core.bare", "false")
        self.private_dir.git.run("symbolic-ref", "HEAD", self.history.ref)
        self.state.identity = identity(read_settings(git_in(path)))
        settings = read_settings(self.private_dir.git)
        scratch_dir.make_template(self.private_dir, self._location, settings, self._refs, path / "shallow")

    def _has_seals(self) -> bool:
        """Whether the files can be made again from seals. If not, this resets the state for a new copy."""
        state = self.state
        if state.tip and not self.history.patch_file.exists():
            return True
        if state.tip != state.base:
            raise CcrError(f"The workspace {self.root} was removed. Start the chain again.")
        state.former_bases += filter(None, [state.base])
        state.base = state.tip = None
        state.save(self.store)
        self.history.patch_file.unlink(missing_ok=True)
        return False

    def _remove_branch(self) -> list[Path]:
        """Delete the repository, which is as large as the source, and keep only the patch."""
        if self.state.tip:
            try:
                self.history.keep_patch()
            except (CcrError, OSError):
                return [self.private_dir.path]
        return [] if self.state.objects_borrowed else remove_tree(self.private_dir.path)

    def _write_sealed_files(self) -> None:
        self.root.mkdir()
        self.private_dir.index.unlink(missing_ok=True)
        git = self.staging.git.using({"checkout.workers": "0"})
        git.run("read-tree", "--reset", "-u", self.history.tip)


class Snapshot(OwnRepository):
    @property
    def _source(self) -> Path:
        return Path(self._location.source)

    @property
    def staging(self) -> StagingArea:
        return replace(super().staging, obeys_gitignore=False)

    def _create(self, copy: Sequence[str], progress: Callable[[str], None]) -> list[str]:
        if self._has_seals():
            self._write_sealed_files()
            return self._add_copy_files(copy)
        progress("Copying the folder")
        remove_tree(self.private_dir.path)
        Git(self.store).run("init", "--quiet", "--bare", "--template=", str(self.private_dir.path))
        exclude = "".join(f"{name}/\n" for name in DEPENDENCY_FOLDERS).encode()
        self._set_up_repository(exclude=exclude, attributes=_BYTE_FOR_BYTE)
        with lock_between_runs(self._location, self._source):
            unreadable = copy_folder(self._source, self.root, progress)
        self.state.copies = list(copy)
        self._record_provided_files(copy)
        base = self.history.commit(self.staging.write_tree(None), [], "[ccr chain] start\n")
        self.history.move_branch(base)
        self.state.base = self.state.tip = base
        warning = f"These cannot be read, so segments will not see them: {listed(unreadable)}."
        return [warning] if unreadable else []

    def _remove_copied_dependencies(self) -> None:
        """The user's own installation came with the folder, and a clean checkout would lack it."""

        def enter(folder: str) -> bool:
            if folder.rpartition("/")[2] in DEPENDENCY_FOLDERS and folder not in kept:
                remove_tree(self.root / folder)
            return folder not in self.state.copies

        kept = {part for path in self.state.copies for part in (*parents_of(path), path)}
        for _ in walk(self.root, enter):
            pass

    def merge_candidate(self) -> MergeCandidate | None:
        with self._locked_for("merge the work in"), lock_between_runs(self._location, self._source):
            return merged_folder(self.history, self._source)

    def merge(self, checked: MergeCandidate | None = None, squash: Squash | None = None) -> str | None:
        with self._locked_for("merge the work in"), lock_between_runs(self._location, self._source):
            if checked and (now := merged_folder(self.history, self._source)) and now.tree != checked.tree:
                raise MovedAgain
            apply_work(self.history, self._source)
        return None

    def _remove_branch(self) -> list[Path]:
        return remove_tree(drafts_folder(self._location)) + super()._remove_branch()
