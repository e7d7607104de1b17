"""Applies to a chain what the user changed when they resumed or continued its run."""

from collections.abc import Iterable

from executor.chain.schema import Chain, Segment, Setup
from executor.chain.values import HostEntry
from executor.run.record.state import Amendment


def amended(chain: Chain, amendments: Iterable[Amendment]) -> Chain:
    """To apply an amendment twice is to apply it once."""
    for each in amendments:
        chain = chain.model_copy(
            update={
                "max_cost_usd": _cap(chain, each),
                "setup": chain.setup and _setup(chain.setup, each),
                "segments": tuple(_segment(segment, at, each) for at, segment in enumerate(chain.segments)),
            }
        )
    return chain


def _cap(chain: Chain, amendment: Amendment) -> float | None:
    if amendment.segment_cap is None:
        return amendment.max_cost_usd or chain.max_cost_usd
    # To raise a segment's cap must not give the chain a new limit, or a lower one.
    return chain.max_cost_usd and max(chain.max_cost_usd, amendment.max_cost_usd or 0)


def _hosts(part: Segment | Setup, amendment: Amendment) -> tuple[HostEntry, ...]:
    return tuple(dict.fromkeys([*part.allow_hosts, *map(HostEntry, amendment.allow_hosts)]))


def _setup(setup: Setup, amendment: Amendment) -> Setup:
    network = setup.network if amendment.network in (None, "none") else "public"
    return setup.model_copy(update={"allow_hosts": _hosts(setup, amendment), "network": network})


def _segment(segment: Segment, index: int, amendment: Amendment) -> Segment:
    changes: dict[str, object] = {"allow_hosts": _hosts(segment, amendment)}
    if amendment.network and not segment.is_model_review:
        changes["network"] = amendment.network
    if amendment.segment_cap == index:
        changes["max_cost_usd"] = amendment.max_cost_usd
    return segment.model_copy(update=changes)
