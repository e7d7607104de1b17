"""How the cap on a batch's cost is shared out."""

from hypothesis import given, settings
from hypothesis import strategies as st

from executor.batch.cost_cap import CostCap
from executor.batch.state import JobResult

REQUEST = 0.05


def spent(cost, outcome="passed"):
    return JobResult(
        outcome=outcome, summary={"id": "a", "segments": [{"cost_usd": cost, "tokens": {"input": 1}}]}
    )


@settings(derandomize=True, database=None, deadline=None)
@given(
    cap=st.floats(0.01, 20),
    chain_cap=st.none() | st.floats(0.01, 5),
    slots=st.integers(1, 8),
    jobs=st.lists(st.tuples(st.floats(0, 5), st.booleans(), st.integers(0, 7)), max_size=40),
)
def test_no_order_of_events_passes_the_cap_by_more_than_a_request_a_slot(cap, chain_cap, slots, jobs):
    cost_cap, running, total = CostCap(cap, chain_cap, []), [], 0
    while True:
        while (room := min(slots - len(running), len(jobs))) and (
            share := cost_cap.reserve_budget(room, alone=not running)
        ):
            running.append((share, *jobs.pop()))
        if not running:
            break
        share, need, lost, _ = running.pop(running[0][3] % len(running))
        cost = min(need, share if lost else share + REQUEST)
        total += cost
        cost_cap.settle(share, JobResult(), JobResult(outcome="lost") if lost else spent(cost))
    assert total <= cap + slots * REQUEST + 1e-6


def test_what_a_job_leaves_goes_to_the_next_and_what_is_unknown_does_not():
    for ended, left in ((spent(1), 9), (JobResult(outcome="lost"), 5), (JobResult(), 10)):
        cost_cap = CostCap(12, None, [spent(2)])
        cost_cap.settle(cost_cap.reserve_budget(2, alone=True), JobResult(), ended)
        assert cost_cap.reserve_budget(1, alone=True) == left


def test_a_job_waits_for_a_full_share_unless_it_would_wait_for_nothing():
    for cost_cap in (CostCap(5, 3, []), CostCap(8, None, [spent(3)])):
        assert [cost_cap.reserve_budget(4, alone=alone) for alone in (True, False, True, True)] == [
            3,
            None,
            2,
            None,
        ]
