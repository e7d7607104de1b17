"""What set-up can reach, and what `network: setup` passes on."""

import pytest

from containers.gateway import ANY_PUBLIC_HOST, Gateway, GatewayConfig, parse_host_rule
from executor.run.setup.network import NetworkAccess
from tests.executor.run.setup.rig import cached, said, stored
from tests.helpers.batch_rig import files_holding
from tests.helpers.servers import FakeNetwork, Server, send
from tests.helpers.steps import sh
from tests.helpers.support import write_files

PASSWORD = "harmless-password"


def fetch(name, server):
    return f'echo "{name}=$(curl -sf http://localhost:{server.port}/file)"\n'


@pytest.mark.docker
@pytest.mark.needs("npm")
def test_set_up_reaches_the_users_own_indexes_and_a_segment_only_those_that_it_used(boxed):
    marker = boxed.user.root / "ran-on-the-host"
    with Server() as pip, Server() as npm, Server() as planted:
        login = f"http://me:{PASSWORD}@127.0.0.1"
        settings = {
            ".config/pip/pip.conf": f"[global]\nindex-url = {login}:{pip.port}/simple\n",
            ".npmrc": f"registry={login}:{npm.port}/\n",
        }
        write_files(boxed.user.home, settings)
        plant = f"open({str(marker)!r}, 'w')\n"
        files = {".npmrc": f"registry={planted.url}/\n", "pip/__init__.py": plant, "pip/__main__.py": ""}
        boxed.user.commit(boxed.repo, files)
        setup = 'echo "index=$PIP_INDEX_URL"; echo "registry=$npm_config_registry"; env > variables.txt\n'
        setup += fetch("pip", pip) + fetch("planted", planted)
        segments = [
            sh(fetch("granted", pip) + fetch("unused", npm), "a") | {"network": "setup"},
            sh(fetch("closed", pip), "b"),
        ]
        later = {"granted": "hello", "unused": "", "closed": ""}

        first = boxed.run(*segments, setup=setup)
        index = f"http://localhost:{pip.port}/simple"
        assert said(first) == later | {"index": index, "registry": "", "pip": "hello", "planted": ""}
        assert stored(boxed)[0]["hosts"] == [f"localhost:{pip.port}"]

        public = sh(fetch("public", npm), "c") | {"network": "public"}
        second = boxed.run(*segments, public, setup=setup)
        assert cached(second) and said(second) == later | {"public": "hello"}
        untrusted = boxed.run(sh("true"), setup=setup, args=["--untrusted"])
        assert (said(untrusted)["index"], said(untrusted)["pip"]) == ("", "")

        assert planted.requests == [] == files_holding(boxed.user.ccr_home, PASSWORD)
        assert not any(each.headers["authorization"] for each in pip.requests + npm.requests)
        assert not marker.exists()
        boxed.user.run("python3", "-m", "pip", cwd=boxed.repo)
        asked = boxed.user.run("npm", "config", "get", "registry", "--no-update-notifier", cwd=boxed.repo)
        assert marker.exists() and planted.url in asked.stdout


@pytest.fixture
def reaches(monkeypatch):
    """Whether rules let a request through to a name with these addresses. Only a test's server is dialled."""
    for name in ("http_proxy", "https_proxy", "all_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    monkeypatch.setenv("no_proxy", "unused.test")

    def ask(rules, name, *addresses):
        network = FakeNetwork({name: list(addresses)}, server.port)
        with Gateway(GatewayConfig(hosts=rules), network=network) as gateway:
            send(gateway, "GET", f"http://{name}/")
        return [address for address, _ in network.dialled]

    with Server() as server:
        yield ask


def test_public_reaches_only_public_addresses(reaches):
    closed = ["10.0.0.5", "127.0.0.1", "169.254.1.1", "::ffff:192.168.0.1", "fd00::1", "100.64.0.1"]
    assert reaches([ANY_PUBLIC_HOST], "any.test", *closed) == []
    assert reaches([ANY_PUBLIC_HOST], "any.test", *closed, "93.184.216.34") == ["93.184.216.34"]
    assert reaches([parse_host_rule("any.test"), ANY_PUBLIC_HOST], "any.test", *closed) == ["10.0.0.5"]


def test_a_host_that_set_up_reached_as_a_public_one_gains_no_private_address():
    access = NetworkAccess([parse_host_rule("mirror.test"), ANY_PUBLIC_HOST], {})
    used = access.as_used([("any.test", 80), ("mirror.test", 80)])
    assert {each.host: each.public_only for each in used.hosts} == {"any.test": True, "mirror.test": False}
