"""What ccr tells the user to type next."""

from types import SimpleNamespace

import pytest

from executor.cli.views.summary import higher_cap
from executor.cli.views.wording import denial
from executor.run.record.events import HostTried


@pytest.mark.parametrize(
    ("chain_file", "advice"),
    [
        ("fix.chain.yaml", 'add to the segment: allow_hosts: ["site.test"]'),
        ("", "resume or continue the run with --allow-host=site.test"),
    ],
)
def test_a_denial_speaks_of_the_chain_file_only_if_the_run_has_one(chain_file, advice):
    tried = HostTried(host="site.test", port=443, allowed=False, rule="site.test")
    assert denial(tried, SimpleNamespace(chain_file=chain_file)) == f"site.test:443. To allow it, {advice}"


def test_the_suggested_cap_is_a_plain_amount():
    assert [higher_cap(spent) for spent in (0.0123, 5.04, 61.3)] == ["0.025", "10", "120"]
