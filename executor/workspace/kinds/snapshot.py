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
from executor.workspace.git.staging import Stage
from executor.workspace.kinds.isolated import Isolated
from executor.workspace.locks import turn_at
from executor.workspace.merge.into_folder import apply_work, combined, drafts_folder
from executor.workspace.protocol import Candidate, MovedAgain
from executor.workspace.safe_files import remove_tree

_BYTE_FOR_BYTE = b"* -text -eol -ident -filter -working-tree-encoding\n"


class OwnRepository(Isolated):
    """A workspace whose objects and branch are in the run's store."""

    def _adopt(self, *, exclude: bytes = b"", attributes: bytes = b"") -> None:
        """Set up the bare repository that git has just made."""
        path = self.private.path
        self.private.set_rules(exclude=exclude, attributes=attributes)
        self.private.git.run("config", "core.bare", "false")
        self.private.git.run("symbolic-ref", "HEAD", self.history.ref)
        self.memory.identity = identity(read_settings(git_in(path)))
        settings = read_settings(self.private.git)
        scratch_dir.make_template(self.private, self._place, settings, self._refs, path / "shallow")

    def _has_seals(self) -> bool:
        """If not, the workspace is to be made from the source."""
        memory = self.memory
        if memory.tip and not self.history.patch_file.exists():
            return True
        if memory.tip != memory.base:
            raise CcrError(f"The workspace {self.root} was removed. Start the chain again.")
        memory.former_bases += filter(None, [memory.base])
        memory.base = memory.tip = None
        memory.save(self.store)
        self.history.patch_file.unlink(missing_ok=True)
        return False

    def _remove_branch(self) -> list[Path]:
        """The repository is as large as the source, so only the patch is kept."""
        if self.memory.tip:
            try:
                self.history.keep_patch()
            except (CcrError, OSError):
                return [self.private.path]
        return [] if self.memory.objects_borrowed else remove_tree(self.private.path)

    def _write_sealed_files(self) -> None:
        self.root.mkdir()
        self.private.index.unlink(missing_ok=True)
        git = self.stage.git.using({"checkout.workers": "0"})
        git.run("read-tree", "--reset", "-u", self.history.tip)


class Snapshot(OwnRepository):
    @property
    def _source(self) -> Path:
        return Path(self._place.source)

    @property
    def stage(self) -> Stage:
        return replace(super().stage, obeys_gitignore=False)

    def _create(self, copy: Sequence[str], progress: Callable[[str], None]) -> list[str]:
        if self._has_seals():
            self._write_sealed_files()
            return self._provide(copy)
        progress("Copying the folder")
        remove_tree(self.private.path)
        Git(self.store).run("init", "--quiet", "--bare", "--template=", str(self.private.path))
        exclude = "".join(f"{name}/\n" for name in DEPENDENCY_FOLDERS).encode()
        self._adopt(exclude=exclude, attributes=_BYTE_FOR_BYTE)
        with turn_at(self._place, self._source):
            unreadable = copy_folder(self._source, self.root, progress)
        self.memory.copies = list(copy)
        self._note_provided(copy)
        base = self.history.commit(self.stage.write_tree(None), [], "[ccr chain] start\n")
        self.history.move_branch(base)
        self.memory.base = self.memory.tip = base
        warning = f"These cannot be read, so segments will not see them: {listed(unreadable)}."
        return [warning] if unreadable else []

    def merge_candidate(self) -> Candidate | None:
        with self._working("hand back the work in"), turn_at(self._place, self._source):
            return combined(self.history, self._source)

    def hand_back(self, checked: Candidate | None = None) -> str | None:
        with self._working("hand back the work in"), turn_at(self._place, self._source):
            if checked and (now := combined(self.history, self._source)) and now.tree != checked.tree:
                raise MovedAgain
            apply_work(self.history, self._source)
        return None

    def _remove_branch(self) -> list[Path]:
        return remove_tree(drafts_folder(self._place)) + super()._remove_branch()
