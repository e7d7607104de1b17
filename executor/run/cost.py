"""Counts a run's cost against its caps, and works out how much a segment may still spend.

Each attempt's cost is Claude Code's own estimate, and `RunState.cost_usd` adds them up. Tokens are counted in
`containers.gateway.token_count`, and a batch's cap is in `executor.batch.cost_cap`.
"""

from executor.chain.schema import Segment
from executor.run.record.state import RunState


def _chain_budget(state: RunState) -> float | None:
    cap = state.chain.max_cost_usd
    return None if cap is None else cap - (state.cost_usd or 0)


def cap_reached(state: RunState) -> bool:
    return (left := _chain_budget(state)) is not None and left <= 0


def budget_for(state: RunState, segment: Segment) -> float | None:
    return min((cap for cap in (segment.max_cost_usd, _chain_budget(state)) if cap is not None), default=None)


def binding_cap(state: RunState, segment: Segment) -> str:
    """Name the cap that stopped `segment`, for a message. Its own cost must already be counted."""
    if segment.max_cost_usd is None or cap_reached(state):
        return f"the chain's max_cost_usd (${state.chain.max_cost_usd:g})"
    return f"its max_cost_usd (${segment.max_cost_usd:g})"
