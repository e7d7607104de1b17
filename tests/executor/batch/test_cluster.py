"""Batches on a real Dask cluster. CCR_TEST_CLUSTER_REPOS=10 runs the first test at full size."""

import signal
import tempfile
from functools import partial

import pytest
from distributed import Client, Security

from executor.agent.scripted import ScriptedModel
from tests.helpers.batch_rig import EDIT, Agent, Batches, count, files_holding, outcomes
from tests.helpers.dask_cluster import DaskCluster, Tap
from tests.helpers.support import KEY, wait_until, write_files

pytestmark = pytest.mark.docker

SUBMITTERS_KEY = "sk-test-stays-with-the-submitter"
IMPATIENT = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "5s"}


@pytest.fixture
def provider():
    """The scripted model, for which the submitter has no profile."""
    with ScriptedModel(key=KEY) as model:
        yield model


@pytest.fixture
def cluster(user):
    with DaskCluster(user.root) as started:
        started.start_scheduler()
        yield started


def containers(*users):
    return [container for user in users for container in Batches(user).containers()]


@pytest.mark.timeout(600)
def test_a_killed_workers_job_is_lost_and_runs_again_only_on_request(batches, user, provider, cluster):
    user.profile("scripted", provider.url, key=SUBMITTERS_KEY)
    names = batches.repos("held", *(f"good-{n}" for n in range(count("CCR_TEST_CLUSTER_REPOS", 3) - 1)))
    agent = Agent(provider, held=["held"])
    with Tap(cluster.address) as tap, Client(cluster.address, set_as_default=False) as dask:
        cluster.start_workers(2, lambda worker: worker.profile("scripted", provider.url), tap.address)
        mark = partial(dask.submit, tempfile.mkdtemp, dir=user.tmp, prefix="start-", pure=False)
        ticketless = [mark(workers=[address], allow_other_workers=True) for address in dask.nthreads()]
        dask.gather(ticketless)
        process = batches.start(*batches.order(names, EDIT), "--scheduler", tap.address)
        wait_until(lambda: agent.waiting)
        (doomed,) = (
            n for n, each in enumerate(cluster.users) if files_holding(each.ccr_home / "work", "held")
        )
        assert containers(cluster.users[doomed])
        cluster.workers[doomed].kill()
        agent.let_go()  # so that a second start would finish, and be counted

        batch = batches.finish(process).ended(1, "error")
        assert outcomes(batch) == dict.fromkeys(names, "passed") | {"held": "lost"}
        assert agent.reached == dict.fromkeys(names, 1) and len(provider.requests) == 3 * len(names)
        wait_until(lambda: not containers(*cluster.users))
        wait_until(lambda: len(list(user.tmp.glob("start-*"))) == 3)  # what Dask does with any other task
        assert batch.runs[0]["reason"] == "lost" and batch.runs[0]["worker"].startswith("tcp://127.0.0.1:")

        resumed = batches.run("--resume", batch.id).ended(0, "passed")
        assert agent.reached == dict.fromkeys(names, 1) | {"held": 2}
        for entry in resumed.runs:
            batches.assert_applies(entry)
        assert tap.saw("<edit>") and tap.saw("Made for held")
        assert not tap.saw(KEY) and not tap.saw(SUBMITTERS_KEY)
    assert not files_holding(user.home, KEY) and KEY not in batch.stderr
    assert not (user.ccr_home / "runs").exists()


def test_jobs_stop_with_their_submitter_and_go_on_where_they_were(batches, provider, cluster):
    cluster.start_workers(1, lambda worker: worker.profile("scripted", provider.url))
    agent = Agent(provider, held=["held"])
    order = batches.order(batches.repos("held", "queued"), EDIT)
    process = batches.start(*order, "--scheduler", cluster.address, "--jobs=1")
    wait_until(lambda: agent.waiting)
    (held_run,) = (cluster.users[0].ccr_home / "runs").iterdir()
    process.kill()
    wait_until(lambda: not containers(*cluster.users))

    agent.waiting.clear()
    agent.held.add("queued")
    process = batches.start("--resume=last", "--jobs=2")
    wait_until(lambda: agent.waiting)
    process.send_signal(signal.SIGINT)
    stopped = batches.finish(process).ended(130, "signal")
    assert set(outcomes(stopped).values()) == {"interrupted"} and not containers(*cluster.users)
    assert len(agent.waiting) == 1

    cluster.start_workers(1, lambda worker: None)
    refused = batches.run("--resume=last").ended(2, "invalid")
    assert "On the worker tcp://127.0.0.1:" in refused.message and "profile" in refused.message

    cluster.users[1].profile("scripted", provider.url)
    agent.let_go()
    finished = batches.run("--resume=last").ended(0, "passed")
    assert finished.runs[0]["id"] == held_run.name
    assert finished.runs[0]["segments"][0]["status"] == "interrupted"


def test_the_schedulers_death_stops_the_jobs_and_ends_the_batch(batches, cluster):
    cluster.start_workers(1, lambda worker: None)
    order = batches.order(batches.repos("stuck", "never"), {"name": "work", "run": "touch STUCK; sleep 100"})
    batches.user.env |= IMPATIENT
    process = batches.start(*order, "--scheduler", cluster.address)
    wait_until(lambda: list(cluster.users[0].ccr_home.glob("work/*/STUCK")))
    cluster.scheduler.kill()
    assert outcomes(batches.finish(process).ended(1, "error")) == {"stuck": "lost", "never": "waiting"}
    wait_until(lambda: not containers(*cluster.users))


def test_tls_hides_the_job_and_the_last_workers_death_ends_the_batch(batches, user):
    ours, strangers = Security.temporary(), Security.temporary()
    files = {"ours.pem": ours.tls_ca_file, "ours.key": ours.tls_client_key}
    write_files(
        user.root, files | {"other.pem": strangers.tls_ca_file, "other.key": strangers.tls_client_key}
    )

    def holding(name):
        paths = {"CA_FILE": "ours.pem", "CLIENT__CERT": f"{name}.pem", "CLIENT__KEY": f"{name}.key"}
        return {f"DASK_DISTRIBUTED__COMM__TLS__{key}": str(user.root / path) for key, path in paths.items()}

    pem, key = user.root / "ours.pem", user.root / "ours.key"
    command = """
        grep -q stuck NAME && touch STUCK && sleep 100
        head -c 5000000 /dev/urandom | tee NEW | md5sum > SUM
    """
    order = batches.order(batches.repos("large", "stuck", "never"), {"name": "work", "run": command})
    with DaskCluster(user.root, f"--tls-ca-file={pem}", f"--tls-cert={pem}", f"--tls-key={key}") as cluster:
        cluster.start_scheduler("--protocol=tls")
        cluster.start_workers(1, lambda worker: None)
        refused = batches.run(*order, "--scheduler", cluster.address, env=holding("other") | IMPATIENT)
        assert "Cannot reach the scheduler" in refused.ended(2, "invalid").message

        user.env |= holding("ours") | IMPATIENT
        with Tap(cluster.address) as tap:
            process = batches.start(*order, "--scheduler", tap.address)
            wait_until(lambda: list(cluster.users[0].ccr_home.glob("work/*/STUCK")))
            cluster.workers[0].kill()
            batch = batches.finish(process).ended(1, "error")
            assert tap.saw("") and not tap.saw("urandom")
    assert outcomes(batch) == {"large": "passed", "stuck": "lost", "never": "waiting"}
    assert "no worker" in batch.message
    wait_until(lambda: not containers(*cluster.users))
    user.git(user.root / "large", "apply", batch.runs[0]["patch"])
    user.run("sh", "-c", "md5sum -c SUM < NEW", cwd=user.root / "large", check=True)
