"""The object that `ccr batch --json` prints. Later versions may add fields, and never take one away."""

from collections import Counter
from typing import Any

from executor.batch.record import Batch
from executor.batch.state import JobResult
from executor.run import summary
from executor.run.record.state import EXIT_CODES, Tokens
from executor.run.stop import Halt


def summarize_batch(batch: Batch, halt: Halt | None) -> dict[str, Any]:
    results = batch.results.values()
    counts = Counter(result.outcome for result in results)
    passed = counts["passed"] == len(results)
    reason = "passed" if passed else halt.reason if halt else "error"
    tally = ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common())
    return {
        "format": summary.FORMAT,
        "id": batch.state.id,
        "status": "done" if passed else "failed",
        "reason": reason,
        "message": f"{tally}. {halt or ''}".strip(),
        "exit_code": 0 if passed else 130 if reason == "signal" else 1,
        "tokens": Tokens.sum(result.tokens for result in results).model_dump(),
        "cost_usd": sum(result.cost_usd for result in results),
        "runs": [_entry(batch, number, halt) for number in batch.results],
    }


def refusal(message: str, exit_code: int) -> dict[str, Any]:
    """The summary of a batch that never began."""
    shared = summary.refusal(message, exit_code)
    head = {key: shared[key] for key in ("format", "id", "status", "reason", "message", "exit_code")}
    return head | {"tokens": Tokens().model_dump(), "cost_usd": 0, "runs": []}


def _entry(batch: Batch, number: int, halt: Halt | None) -> dict[str, Any]:
    result, patch = batch.results[number], batch.patch(number)
    return {
        **summary.refusal("", 1),
        **result.summary,
        **_ending(result, halt),
        "repo": batch.repo(number),
        "outcome": result.outcome,
        "patch": patch and str(patch),
        "worker": result.worker,
    }


def _ending(result: JobResult, halt: Halt | None) -> dict[str, Any]:
    """Return the fields that replace the run's own status, for a job whose run did not end by itself."""
    match result.outcome:
        case "passed" | "failed" | "capped":
            return {"message": result.message}
        case "waiting":
            reason = halt.reason if halt else "error"
            message = f"It was not started. {halt or ''}".strip()
            return {"status": "failed", "reason": reason, "message": message, "exit_code": EXIT_CODES[reason]}
        case "interrupted":
            status = "kept" if result.run else "failed"
            return {"status": status, "reason": "signal", "message": result.message, "exit_code": 130}
    return {"status": "failed", "reason": result.outcome, "message": result.message, "exit_code": 1}
