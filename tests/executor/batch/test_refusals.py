"""What ends a batch before any job starts."""

import sys

import pytest

from executor.batch.choose_runner import open_job_runner
from executor.batch.dask_address import checked_address
from executor.errors import UsageError
from tests.helpers.batch_rig import EDIT, files_holding

WORK = {"name": "work", "run": "true"}


def refused(batches, *args, env=None):
    batch = batches.run(*args, env=env).ended(2, "invalid")
    assert batch.runs == [] and batch.id is None
    assert not any(batches.user.ccr_home.glob("[br]*/*"))
    return batch.message


def test_bad_arguments_give_one_object_and_leave_no_record(batches):
    order = batches.order(["a"], WORK)
    assert "--repos LIST" in refused(batches, order[0])
    assert "Cannot read the list" in refused(batches, order[0], "--repos=nowhere")
    assert "No batch has the id" in refused(batches, "--resume=abc")
    assert "goes with --resume" in refused(batches, *order, "--retry-failed")
    assert "{{input}}" in refused(batches, *order, "--input=unused")
    assert "needs a container" in refused(batches, *order, env={"CCR_BACKEND": "worktree"})
    for option in ("--jobs=0", "--max-cost-usd=nan"):
        assert option.partition("=")[0] in batches.run(*order, option).ended(2, "invalid").message


def test_a_url_with_credentials_reaches_no_output_and_no_record(batches, user):
    order = batches.order(["a", "https://me:hunter2@127.0.0.1:1/a"], WORK)
    batch = batches.run(*order).ended(2, "invalid")
    assert "repos.txt:2: " in batch.message and "hunter2" not in repr(batch)
    assert files_holding(user.root, "hunter2") == [order[2]]


@pytest.mark.posix
def test_a_bad_chain_or_machine_is_reported_once_for_the_whole_list(batches, user):
    repos = ["a", "b", "c"]
    assert refused(batches, *batches.order(repos, EDIT)).count("test.chain.yaml:") == 1
    assert "git push" in refused(batches, *batches.order(repos, {"run": "git push"}))
    no_engine = {"DOCKER_HOST": f"unix://{user.root}/no.sock"}
    assert "no.sock" in refused(batches, *batches.order(repos, WORK), env=no_engine)


def test_a_tls_scheduler_needs_certificates(batches):
    order = batches.order(["a"], WORK)
    assert "TLS__CA_FILE" in refused(batches, *order, "--scheduler=tls://127.0.0.1:1")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(UsageError, match="extra `cluster`"), open_job_runner("127.0.0.1:1", "batch"):
        pass


@pytest.mark.parametrize("host", ["127.0.0.1", "127.8.0.1", "localhost", "[::1]"])
def test_loopback_needs_no_tls(host):
    assert checked_address(f"{host}:8786") == checked_address(f"tcp://{host}:8786") == f"tcp://{host}:8786"


@pytest.mark.parametrize("host", ["192.0.2.1", "0.0.0.0", "[::]", "dask.example", "127.0.0.1.example"])
def test_any_other_host_needs_tls(host):
    for address in (f"{host}:8786", f"TCP://{host}:8786"):
        with pytest.raises(UsageError, match="TLS is required"):
            checked_address(address)
    assert checked_address(f"tls://{host}:8786") == f"tls://{host}:8786"


@pytest.mark.parametrize(
    "address", ["", "localhost", "ws://localhost:1", "tcp://:1", "localhost:99999", "tls://me:pw@example:1"]
)
def test_a_malformed_address_is_refused_and_not_repeated(address):
    with pytest.raises(UsageError, match=r"^A Dask address is .* Correct it\.$"):
        checked_address(address)
