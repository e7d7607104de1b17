"""The cap on a batch's cost.

Each job is given a share beforehand, which its own gateway enforces on whatever machine it runs, and returns
what it did not spend.
"""

from collections.abc import Iterable

from executor.batch.state import JobResult

ROUNDING_ERROR = 1e-9
"""An amount below this is left over from adding floats, and counts as zero."""


class CostCap:
    """Tracks how much of the batch's cap is neither spent nor reserved for a running job."""

    def __init__(self, cap: float, chain_cap: float | None, results: Iterable[JobResult]) -> None:
        costs = [result.cost_usd for result in results]
        self._left, self._chain_cap, self._highest_cost = cap - sum(costs), chain_cap, max(costs, default=0)

    def reserve_budget(self, starting: int, *, alone: bool) -> float | None:
        """Set money aside for one of the `starting` jobs that could start now, and return the amount.

        Returns None if the job should wait for running jobs to give some back. If no other job is running
        (`alone`), it gets whatever is left, even if that is less than it may need.
        """
        wanted = self._chain_cap or max(self._left / starting, self._highest_cost)
        if self._left < ROUNDING_ERROR or (wanted > self._left + ROUNDING_ERROR and not alone):
            return None
        share = min(wanted, self._left)
        self._left -= share
        return share

    def settle(self, share: float, before: JobResult, after: JobResult) -> None:
        """Give back what a job did not spend of `share`. One that was lost may have spent it all."""
        spent = after.cost_usd - before.cost_usd
        self._left += share - (max(share, spent) if after.outcome == "lost" else spent)
        self._highest_cost = max(self._highest_cost, after.cost_usd)
