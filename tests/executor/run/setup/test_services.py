"""`services` and `container.packages`."""

import re
import secrets

import pytest

from tests.executor.run.setup.rig import IDLE, offline, said
from tests.helpers.steps import check, sh
from tests.helpers.support import missing, wait_until

pytestmark = pytest.mark.docker

# Each start has an id of its own, and the server comes late, so that a segment which did not wait would fail.
SERVE = """
mkdir /srv/web; cd /srv/web; cat /proc/sys/kernel/random/uuid > id; echo "$NAME" > name
ls -d "$CHECKOUT" /ccr/cache > seen; sleep 0.4; exec python3 -m http.server 8000
"""


def web(boxed):
    return {
        "image": boxed.user.env["CCR_IMAGE"],
        "command": ["sh", "-c", SERVE],
        "env": {"NAME": "web", "CHECKOUT": str(boxed.repo)},
        "ready": "curl -sf http://localhost:8000/id",
    }


def get(name, path, host="web"):
    return f'echo "{name}=$(curl -sf http://{host}:8000/{path} | xargs)"\n'


def test_a_service_lasts_for_the_run_has_no_host_files_and_is_new_in_the_clean_room(boxed):
    first = get("first", "id") + get("name", "name", "localhost") + get("seen", "seen")
    first += f'echo "here=$(ls -d {boxed.repo} /ccr/cache | xargs)"'
    run = boxed.run(
        sh(first, "first"),
        check(get("clean", "id")),
        sh(get("last", "id"), "last"),
        setup=offline(get("set-up", "id")),
        services={"web": web(boxed)},
    ).ended(0, "no-changes")
    seen = said(run)
    assert (seen["name"], seen["seen"], seen["set-up"]) == ("web", "", "") and str(boxed.repo) in seen["here"]
    assert seen["first"] == seen["last"] and len({seen["first"], seen["clean"], ""}) == 3
    assert boxed.containers() == []


def test_a_service_dies_with_a_killed_ccr(boxed):
    process = boxed.start(sh(get("id", "id") + "sleep 100"), services={"web": web(boxed)})
    wait_until(lambda: "| id=" in process.shown())
    assert any("http.server" in each["Command"] for each in boxed.containers())
    process.kill()
    wait_until(lambda: not boxed.containers(), 30)


def test_a_failed_service_is_reported_with_its_log_before_a_model_is_called(boxed, model):
    broken = web(boxed) | {"command": ["sh", "-c", "echo The disk is missing.; exit 7"]}
    run = boxed.run({"name": "edit"}, services={"web": broken}).ended(1, "error")
    assert "web ended with exit status 7" in run.message and "The disk is missing." in run.message
    run = boxed.run(IDLE, services={"web": web(boxed) | {"ready": "false", "timeout": "0.2s"}}).ended(
        1, "error"
    )
    assert "web was not ready within" in run.message and model.requests == [] == boxed.containers()


def test_the_worktree_backend_refuses_services(host):
    assert "--backend container" in host.run(IDLE, services={"web": web(host)}).ended(2, "invalid").message


@pytest.fixture
def own_image(engine, boxed):
    """A new image, so that no earlier test's packages are found. It goes with all that is made from it."""
    container = engine.containers.create(boxed.user.env["CCR_IMAGE"], "true", network_mode="none")
    mark = secrets.token_hex(8)
    image = container.commit(conf={"Labels": {"ccr.test": mark}})
    container.remove()
    yield image.id
    for made in engine.images.list(filters={"label": f"ccr.test={mark}"}):
        if made.tags:
            engine.images.remove(made.tags[0])
    for made in engine.images.list(filters={"label": f"ccr.test={mark}"}):
        engine.images.remove(made.id)


def test_a_client_from_debian_talks_to_a_real_postgresql(boxed, engine, own_image):
    if not engine.images.list("ccr-test-postgres"):
        missing("the image ccr-test-postgres, which .ci/images.sh makes")
    read = "cat /etc/apt/sources.list /etc/apt/sources.list.d/* 2>/dev/null; true"
    sources = boxed.run(sh(read)).stderr
    mirrors = sorted(set(re.findall(r"^[^#\n]*?https?://([^/\s]+)", sources, re.MULTILINE)))
    top = {
        "container": {"image": own_image, "packages": ["python3-psycopg2"]},
        "setup": {"run": "none", "allow_hosts": mirrors},
    }
    database = {
        "image": "ccr-test-postgres",
        "env": {"POSTGRES_PASSWORD": "test"},
        "ready": "pg_isready -h localhost",
    }
    query = "import psycopg2; c = psycopg2.connect('postgres://postgres:test@db/postgres').cursor(); "
    query += "c.execute('select 6 * 7'); print('answer=%d' % c.fetchone())"
    boxed.user.commit(boxed.repo, {"query.py": query})
    run = boxed.run(check("python3 query.py"), services={"db": database}, **top).ended(0, "no-changes")
    assert said(run) == {"answer": "42"} and "Installing python3-psycopg2" in run.stderr
    again = boxed.run(sh("python3 -c 'import psycopg2'"), **top).ended(0, "no-changes")
    assert "Installing" not in again.stderr
