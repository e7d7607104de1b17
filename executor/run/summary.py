"""The object that `--json` prints. Later versions may add fields to it, and never take one away."""

from dataclasses import asdict
from typing import Any

from executor.run.checks.evidence import evidence_object
from executor.run.record import live_status
from executor.run.record.state import Attempt, Reason, RunState
from executor.run.record.store import Record

FORMAT = 1


def summarize(record: Record) -> dict[str, Any]:
    state, outcome = record.state, record.state.outcome
    return {
        "format": FORMAT,
        "id": state.id,
        "status": outcome.status if outcome else "running",
        "reason": outcome and outcome.reason,
        "message": outcome.message if outcome else "",
        "exit_code": outcome and outcome.exit_code,
        "backend": state.backend,
        "workspace": state.location.root if state.opened or not state.isolated else None,
        "branch": state.location.branch if state.opened else None,
        "commit": outcome and outcome.commit,
        "answer": record.text(answered, "answer") if (answered := last_answer(record)) else None,
        "segments": [_attempt(attempt) for attempt in state.attempts if not attempt.is_comparison],
        "evidence": evidence_object(state),
        "cost_usd": state.cost_usd,
        "cost_source": state.cost_source,
        "waiting": None if outcome else live_status.read_waiting(record.temporary),
        "resume_after": state.resume_after and state.resume_after.isoformat(),
        "amendments": [each.model_dump(mode="json", exclude={"segment_cap"}) for each in state.amendments],
        "follows": state.follows,
        "pull_request": state.pull_request and state.pull_request.model_dump(exclude={"commits"}),
        "saved": [str(record.saved / name) for name in state.saved],
    }


def last_answer(record: Record) -> Attempt | None:
    """Return the last attempt in which a model did the work or, if models only reviewed, the last review."""
    state = record.state
    by_model = [each for each in state.attempts if each.used_model and each.status == "done"]
    working = [each for each in by_model if not state.segment_of(each).review]
    return next(reversed(working or by_model), None)


def refusal(message: str, exit_code: int) -> dict[str, Any]:
    """Return the summary of a run that never began."""
    reason: Reason = "invalid" if exit_code == 2 else "signal" if exit_code == 130 else "error"
    return {
        "format": FORMAT,
        "id": None,
        "status": "failed",
        "reason": reason,
        "message": message,
        "exit_code": exit_code,
        **dict.fromkeys(("backend", "workspace", "branch", "commit", "answer", "evidence")),
        **dict.fromkeys(("cost_usd", "cost_source", "waiting", "resume_after", "follows", "pull_request")),
        "amendments": [],
        "segments": [],
        "saved": [],
    }


def dry_run(state: RunState) -> dict[str, Any]:
    return refusal("The chain is valid. Nothing was run.", 0) | {
        "status": "done",
        "reason": "no-changes",
        "backend": state.backend,
        **({"detected": asdict(state.recipe)} if state.recipe else {}),
    }


def _attempt(attempt: Attempt) -> dict[str, Any]:
    fields = {
        "name",
        "attempt",
        "kind",
        "status",
        "verdict",
        "seconds",
        "tokens",
        "cost_usd",
        "blocked",
        "profile",
    }
    return attempt.model_dump(
        include=fields | ({"cached"} if attempt.kind == "setup" or attempt.clean else set())
    )
