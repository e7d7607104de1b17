"""The diff that a reviewer is shown: as many whole files as fit in its prompt, and all of it in a file."""

import shutil
from collections.abc import Iterable
from itertools import pairwise
from typing import BinaryIO

from executor.agent.prompts import ReviewDiff
from executor.run.record.store import Record
from executor.run.segment import notes
from executor.workspace.protocol import NOTES, Workspace

MAX_IN_PROMPT = 60_000
"""Bytes."""
_FILE_START = b"\ndiff --git "


def diff_for_review(record: Record, workspace: Workspace) -> ReviewDiff:
    """Return the diff for a reviewer's prompt. Call `notes.ready_for_review` first."""
    location = workspace.location
    with open(record.temporary / notes.DIFF, "w+b") as whole:
        files = list(pairwise(_write_and_index(workspace.diff(binary=False), whole)))
        shown, room = [], MAX_IN_PROMPT
        # The smallest first, so that one generated file does not push all the others out.
        for start, end in sorted(files, key=lambda span: span[1] - span[0]):
            if (room := room - (end - start)) < 0:
                break
            whole.seek(start)
            shown.append((start, whole.read(end - start)))
        if left_out := len(files) - len(shown):
            whole.seek(0)
            with notes.create(location, notes.DIFF) as file:
                shutil.copyfileobj(whole, file)
    text = b"".join(part for _, part in sorted(shown)).decode(errors="replace")
    base = location.base if location.traits.isolated else None
    return ReviewDiff(record.scrub(text), left_out, f"{NOTES}/{notes.DIFF}", base)


def _write_and_index(patch: Iterable[bytes], file: BinaryIO) -> list[int]:
    """Write the patch, and return where each of its files starts, and then where the last one ends."""
    starts, carried = [], b"\n"
    for chunk in patch:
        text, offset, found = carried + chunk, file.tell() - len(carried), -1
        while (found := text.find(_FILE_START, found + 1)) >= 0:
            starts.append(offset + found + 1)
        file.write(chunk)
        carried = text[1 - len(_FILE_START) :]
    return [*starts, file.tell()]
