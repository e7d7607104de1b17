"""What the loop asks of a person between segments."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from executor.chain.schema import Segment
from executor.run.record.state import Attempt
from executor.run.record.store import Record
from executor.workspace.protocol import Workspace


@dataclass(frozen=True)
class Pause:
    """What a person is asked to approve."""

    record: Record
    workspace: Workspace
    after: Attempt | None
    """The attempt to approve. None if none has just ended, as at the start or after a skip."""
    upcoming: Segment | None
    held: Sequence[str] = ()
    """Why the work would not be merged without a person. To go on is to accept it."""
    may_skip: bool = True
    """False before set-up and the baseline."""
    may_continue: bool = False
    """Whether the chain can go back to the segment that does the work."""
    denied: Sequence[str] = ()
    """The hosts that the user may grant."""


@dataclass(frozen=True)
class Choice:
    """A person's answer at a pause."""

    action: Literal["go", "skip", "edit", "redo", "continue", "allow", "stop"]
    text: str = ""
    """The upcoming segment's new prompt, or the note for the segment that runs again."""


class Approver(Protocol):
    def ask(self, pause: Pause) -> Choice: ...

    def confirm(self, lines: Sequence[str], question: str) -> bool: ...
