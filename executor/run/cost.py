"""Works out how much a segment may still spend. The gateway counts the cost, and enforces the cap."""

from executor.chain.schema import Segment
from executor.run import segment_order
from executor.run.record.state import Attempt, RunState


def _chain_budget(state: RunState) -> float | None:
    cap = state.chain.max_cost_usd
    return None if cap is None else cap - (state.cost_usd or 0)


def cap_reached(state: RunState) -> bool:
    return (left := _chain_budget(state)) is not None and left <= 0


def budget_for(state: RunState, attempt: Attempt) -> float | None:
    own = state.segment_of(attempt).max_cost_usd
    if own is not None:
        own -= sum(each.cost_usd or 0 for each in segment_order.gave_way_to(state, attempt))
    return min((cap for cap in (own, _chain_budget(state)) if cap is not None), default=None)


def binding_cap(state: RunState, segment: Segment) -> str:
    """Name the cap that stopped `segment`, for a message. Its own cost must already be counted."""
    if segment.max_cost_usd is None or cap_reached(state):
        return f"the chain's max_cost_usd (${state.chain.max_cost_usd:g})"
    return f"its max_cost_usd (${segment.max_cost_usd:g})"


def stopped_by_own_cap(state: RunState) -> int | None:
    """Return the index of the segment whose own cap ended the last attempt, if one did."""
    for last in segment_order.unfinished(state)[-1:]:
        cap, parts = state.segment_of(last).max_cost_usd, [*segment_order.gave_way_to(state, last), last]
        if cap is not None and sum(each.cost_usd or 0 for each in parts) >= cap:
            return last.index
    return None
