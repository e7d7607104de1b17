"""What a workspace remembers between one ccr process and the next. Part of the run record's format."""

import json
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Literal

from executor.errors import CcrError
from executor.workspace.safe_files import write_atomically

_FILE = "workspace.json"


@dataclass
class WorkspaceState:
    phase: Literal["new", "open", "removed"] = "new"
    base: str | None = None
    tip: str | None = None
    former_bases: list[str] = field(default_factory=list)
    """The bases of a snapshot or clone that was removed before any work was done, and then made anew."""
    unborn: bool = False
    """The user's branch had no commit, so `base` is an empty one of ours."""
    git_dir: str = ""
    common_dir: str = ""
    identity: dict[str, str] = field(default_factory=dict)
    filters: dict[str, bool] = field(default_factory=dict)
    """Each of the user's git filters, and whether it has a command that cleans."""
    copies: list[str] = field(default_factory=list)
    run_unasked: list[str] = field(default_factory=list)
    """Paths in the repository that the user's git configuration makes sensitive."""
    lent: str | None = None
    """The path of the scratch git directory, while a segment has it."""
    subjects: list[str] = field(default_factory=list)
    """The messages of the agent's commits since the last seal."""
    squashed: list[str] = field(default_factory=list)
    """The one commit that is being merged in place of the seals, and the last of those seals."""
    start_branch: str | None = None
    """The branch that was cloned."""
    left_out: list[str] = field(default_factory=list)
    """The new dependency folders that the last seal left out."""
    follows_agents_modes: bool = False
    """The user's git ignores the executable bit, so the agent may set it in git's index alone."""
    modes: dict[str, bool] = field(default_factory=dict)
    """Whether each file is executable, where the agent has said so and no seal holds that yet."""
    objects_borrowed: bool = False
    """A saved git directory needs the objects of the seals."""
    setting_up: bool = False
    """Set-up has begun and not finished, so the files are neither work nor of any use."""
    rolling_back_to: str | None = None
    recheck_commit: str | None = None
    """The commit whose files are in the workspace for a check. Nothing there is work until it is undone."""
    final_changes: list[tuple[str, Literal["added", "modified", "deleted"], bool]] | None = None
    """The fields of each `Change` in the work, noted when the workspace was removed."""
    unknown: dict[str, object] = field(default_factory=dict)
    """The fields that a later version of ccr added. They are saved again as they were."""

    @classmethod
    def load(cls, store: Path) -> "WorkspaceState":
        try:
            saved = json.loads((store / _FILE).read_bytes())
            names = {each.name for each in fields(cls)} - {"unknown"}
            known = {name: saved.pop(name) for name in names.intersection(saved)}
            return cls(**known, unknown=dict(saved))
        except FileNotFoundError:
            return cls()
        except (OSError, ValueError, TypeError) as error:
            raise CcrError(f"Cannot read {store / _FILE}: {error}. The workspace was left alone.") from error

    def save(self, store: Path) -> None:
        content = asdict(self)
        write_atomically(store / _FILE, json.dumps(content.pop("unknown") | content))
