"""The `cd` gate: the shell stays in folders that the fence lets it read or write."""

import re

from guard.fence import OUTSIDE, PRIVATE, Fence
from guard.policy import Refusal, quote
from guard.shells.trace import Trace


def check(fence: Fence, trace: Trace) -> None:
    for written, path in trace.folder_changes:
        if not fence.could_lead_inside(path) and fence.zone(path) in (OUTSIDE, PRIVATE):
            raise Refusal(
                "cd",
                f"Going to {fence.describe(written, path)} would leave the workdir. {fence.advice_for(path)}",
            )
    for script in trace.malformed_scripts:
        if escape := re.search(r"(?i)\bcd[ \t]+(?:\.\.|~|\$HOME|/(?!\w))", script):
            raise Refusal(
                "cd",
                f"The command does not parse cleanly, and it contains {quote(escape[0])}. "
                "Fix the quoting and send it again.",
            )
