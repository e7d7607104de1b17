"""The cap on a batch's cost.

Claude Code tells a segment's cost only when the segment ends, so watching a total would act too late.
Instead each job is given a share beforehand, as its own cap, and returns what it did not spend.
"""

from collections.abc import Iterable

from executor.batch.state import Result

CRUMB = 1e-9
"""What sums of floats leave over is not money."""


class Purse:
    def __init__(self, cap: float, chain_cap: float | None, results: Iterable[Result]) -> None:
        costs = [result.cost_usd for result in results]
        self._left, self._chain_cap, self._dearest = cap - sum(costs), chain_cap, max(costs, default=0)

    def take(self, starting: int, *, alone: bool) -> float | None:
        """A share for the first of `starting` jobs, or None. A short one is given only to a job `alone`."""
        wanted = self._chain_cap or max(self._left / starting, self._dearest)
        if self._left < CRUMB or (wanted > self._left + CRUMB and not alone):
            return None
        share = min(wanted, self._left)
        self._left -= share
        return share

    def settle(self, share: float, before: Result, after: Result) -> None:
        """A job that cannot say what it cost is taken to have spent its share."""
        spent = after.cost_usd - before.cost_usd
        new = after.segments[len(before.segments) if before.run == after.run else 0 :]
        unknown = any(each["cost_usd"] is None and any(each["tokens"].values()) for each in new)
        self._left += share - (max(share, spent) if unknown or after.outcome == "lost" else spent)
        self._dearest = max(self._dearest, after.cost_usd)
