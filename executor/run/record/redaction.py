"""Gets back the chain and the input of a run whose record holds `[secret]` in place of a secret.

That mark must never be run in place of the real text.
"""

import re
from pathlib import Path

from executor.chain.load import check_input, load_chain
from executor.chain.schema import Chain
from executor.errors import UsageError
from executor.run.record.amendments import amended
from executor.run.record.findings import with_findings
from executor.run.record.state import RunState
from executor.run.record.store import Record, refuse_unknown_keys
from executor.scrubber import MARK


def _was_redacted(state: RunState, part: str, text: str) -> bool:
    return MARK in text and (state.redacted is None or part in state.redacted)


def original_chain(record: Record) -> Chain:
    """Return the chain as it was run, reading the chain file again if the record lacks a secret in it."""
    state = record.state
    refuse_unknown_keys(f"run {state.id}", record.unknown_chain_keys)
    if not _was_redacted(state, "chain", state.chain.model_dump_json()):
        return state.chain
    if not state.chain_file:
        raise UsageError(
            f"A command of run {state.id} holds a secret, which the record does not keep, so the run "
            f"cannot go on. `ccr runs diff {state.id}` still has its work."
        )
    problem = "it has changed since"
    try:
        chain = amended(
            with_findings(load_chain(Path(state.chain_file)).chain, state.recipe), state.amendments
        )
        if _matches(state.chain.model_dump(), chain.model_dump()):
            return chain
    except UsageError:
        problem = "it cannot be read"
    raise UsageError(
        f"The chain of run {state.id} holds a secret, which the record does not keep. ccr needs "
        f"{state.chain_file} again, but {problem}. Put the file back as it was, and try again."
    )


def original_input(record: Record, given: str | None) -> str | None:
    """Return the input as it was run. If the record lacks it, or a secret in it, it must be `given` again."""
    state, recorded = record.state, record.input
    if given is not None:
        check_input(state.chain, given)
        if recorded is not None and not _matches(recorded, given):
            raise UsageError(f"That is not the input of run {state.id}, which is in {record.input_file}.")
        return given
    if recorded is None:
        try:
            check_input(state.chain, None)
        except UsageError:
            raise UsageError(
                f"{record.input_file} is missing. Give it with --input or --input-file."
            ) from None
    elif _was_redacted(state, "input", recorded):
        raise UsageError(
            f"The input of run {state.id} holds a secret, which the record does not keep. "
            "Give the same input again with --input or --input-file."
        )
    return recorded


def redacted_edits(state: RunState) -> list[str]:
    """Return a warning if a prompt or note typed at a pause held a secret, which cannot be recovered."""
    typed = {
        "prompts": "".join(state.prompts.values()),
        "note": state.note or "",
        "follow_ups": "".join(each.note for each in state.follow_ups),
    }
    if any(_was_redacted(state, part, text) for part, text in typed.items()):
        return [f"A prompt or a note that you typed at a pause held a secret. The model gets {MARK} there."]
    return []


def _matches(recorded: object, original: object) -> bool:
    """Whether `recorded` equals `original`, apart from the secrets that were replaced by the mark."""
    match recorded, original:
        case str(), str():
            pattern = r"[^\s'\"]+( [^\s'\"]+){0,3}?".join(map(re.escape, recorded.split(MARK)))
            return recorded == original or bool(re.fullmatch(pattern, original))
        case dict(), dict():
            return list(recorded) == list(original) and all(
                map(_matches, recorded.values(), original.values())
            )
        case tuple(), tuple():
            return len(recorded) == len(original) and all(map(_matches, recorded, original))
    return recorded == original
