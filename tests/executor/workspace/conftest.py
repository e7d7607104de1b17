import os
import secrets

import pytest

from executor.workspace.kinds.table import workspace_at
from executor.workspace.locate import plan_location


@pytest.fixture
def as_the_user(user, monkeypatch):
    """Gives this process the scratch user's environment, for tests that call the workspace directly."""
    for name in [name for name in os.environ if name.startswith(("GIT_", "XDG_"))]:
        monkeypatch.delenv(name)
    for name, value in user.env.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def plan(user, as_the_user):
    def plan(source, *, isolate=True, untrusted=False, name="test"):
        return plan_location(
            str(source),
            isolate=isolate,
            untrusted=untrusted,
            chain_name=name,
            run_id=secrets.token_hex(4),
            home=user.ccr_home,
        )

    return plan


@pytest.fixture
def opened(plan):
    def opened(source, copy=(), **options):
        workspace = workspace_at(plan(source, **options)[0])
        workspace.open(copy, lambda message: None)
        return workspace

    return opened
