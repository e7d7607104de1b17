"""Keeps each attempt's conversation in the record, and finds the one that a new attempt goes on with."""

import re
from pathlib import Path

from executor.agent import conversation
from executor.run import segment_order
from executor.run.record.state import Attempt
from executor.run.record.store import Record
from executor.scrubber import MARK
from executor.workspace.safe_files import open_private

_PLACEHOLDER = re.compile("ccr-placeholder-[0-9a-f]+")


def conversations_folder(record: Record, attempt: Attempt) -> Path:
    """Where the agent writes. On the host, that is inside the configuration folder that its backend makes."""
    return record.temporary / str(attempt.number) / "s" / "config" / conversation.FOLDER


def kept_file(record: Record, attempt: Attempt) -> Path:
    return record.folder_of(attempt) / "conversation.jsonl"


def keep_conversation(record: Record, attempt: Attempt) -> None:
    """Its processes must be gone. An attempt that got no answer has nothing to add to the one before it."""
    if not (attempt.used_model and attempt.tokens.total):
        return
    kept, session = kept_file(record, attempt), conversation.session_id(record.state.id, attempt.number)
    draft, folder = kept.with_suffix(".new"), conversations_folder(record, attempt)
    try:
        with open(draft, "w", encoding="utf-8", errors="replace", newline="", opener=open_private) as file:
            file.writelines(
                conversation.read_messages(
                    folder, session, lambda text: _PLACEHOLDER.sub(MARK, record.scrub(text))
                )
            )
        if draft.stat().st_size:
            draft.replace(kept)
    except (conversation.TooLarge, OSError):
        pass  # The next attempt then starts anew, and says so.
    finally:
        draft.unlink(missing_ok=True)


def attempt_to_continue(record: Record, attempt: Attempt) -> Attempt | None:
    """Return the earlier attempt of the same segment whose conversation `attempt` should go on with."""
    state = record.state
    candidates = segment_order.unfinished(state)
    if state.segment_of(attempt).conversation == "continue" or segment_order.pending_follow_up(state):
        candidates = [
            each for each in state.attempts if each.kind == "segment" and each.status != "rolled-back"
        ]
    return next(
        (each for each in reversed(candidates) if each.index == attempt.index and each.tokens.total), None
    )


def why_unusable(record: Record, earlier: Attempt, attempt: Attempt) -> str | None:
    if not kept_file(record, earlier).is_file():
        return "was not kept, or was too large"
    return None if earlier.provider == attempt.provider else "was with another provider"
