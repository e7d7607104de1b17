"""`allow_hosts` from a real sandbox. Every server is on loopback, and ccr is given its resolver."""

import base64
import json
import re

import pytest
import yaml

from tests.helpers.servers import Server, supplied_network, write_certificate
from tests.helpers.steps import contents, sh
from tests.helpers.support import bash

pytestmark = pytest.mark.docker


@pytest.fixture
def server():
    with Server() as server:
        yield server


@pytest.fixture
def network(user, server):
    return lambda names: supplied_network(user, names, server.port)


def attempts(user, run):
    """Each recorded attempt to reach a host, and whether it was allowed."""
    logs = sorted((user.ccr_home / "runs" / run.id).glob("attempts/*/events.jsonl"))
    events = [json.loads(line) for log in logs for line in log.read_text().splitlines()]
    return [(each["host"], each["allowed"]) for each in events if each["type"] == "HostTried"]


def test_a_denied_host_comes_with_the_line_that_allows_it_for_one_segment(
    boxed, user, model, server, network
):
    fetch, options = "curl -sf http://site.test", {"args": ["-q"], "env": network({"site.test": "11.1.1.1"})}
    denied = boxed.run(sh(fetch), **options).ended(1, "error")
    assert not server.requests

    line = yaml.safe_load(re.search(r"allow_hosts: \[.*\]", denied.stderr)[0])
    model.scripts = {"<agent>": [bash(f"{fetch} --proxytunnel")]}
    agent = {"name": "agent", "allow_tools": ["Bash"], **line}
    run = boxed.run(sh(fetch) | line, agent, sh(f"! {fetch}"), **options).ended(0, "no-changes")
    assert model.requests[-1].results == ["hello"]
    assert len(server.requests) == 2
    assert [allowed for _, allowed in attempts(user, run)] == [True, True, False]
    assert "agent is granted the hosts: site.test" in run.stderr


def test_a_port_of_the_hosts_loopback_is_reached_only_with_its_entry(boxed, server):
    fetch = f"curl -sf {server.url}"
    boxed.run(sh(f"! {fetch}"), sh(fetch) | {"allow_hosts": [f"127.0.0.1:{server.port}"]}).ended(
        0, "no-changes"
    )
    assert len(server.requests) == 1


def test_an_entry_reaches_only_the_addresses_that_its_form_allows(boxed, user, server, network):
    cases = {
        "public.wild.test": ("11.1.1.1", True),
        "private.wild.test": ("10.1.1.1", False),
        "loopback.wild.test": ("127.0.0.1", False),
        "wild.test": ("11.1.1.1", False),
        "private.test": ("10.1.1.1", True),
        "loopback.test": ("127.0.0.1", False),
        "link-local.test": ("169.254.1.1", False),
        "other-port.test": ("11.1.1.1", False),
    }
    hosts = ["*.wild.test", "private.test", "loopback.test", "link-local.test", "other-port.test:8443"]
    segment = {**sh("curl -s " + " ".join(f"http://{name}/" for name in cases)), "allow_hosts": hosts}
    env = network({name: address for name, (address, _) in cases.items()})
    run = boxed.run(segment, env=env).ended(0, "no-changes")
    assert attempts(user, run) == [(name, allowed) for name, (_, allowed) in cases.items()]
    assert [request.headers["host"] for request in server.requests] == ["public.wild.test", "private.test"]


def test_a_company_proxy_and_its_authority_work_and_their_secrets_stay_out(boxed, user, network):
    authority = write_certificate(user.root / "authority.pem")
    look = "env; grep -h PRIVATE ${SSL_CERT_FILE:-/dev/null}; curl -sS https://provider.test/"
    segment = {**sh(f"curl -s https://unlisted.test/; {look}"), "allow_hosts": ["provider.test"]}
    with Server(certificate=authority) as site, Server(tunnel_to=site.port) as proxy:
        env = network({}) | {"https_proxy": f"http://me:hunter2@127.0.0.1:{proxy.port}"}
        assert "certificate" in boxed.run(segment, env=env).ended(1, "error").message
        run = boxed.run(segment, env=env | {"SSL_CERT_FILE": str(authority)}).ended(0, "no-changes")

    assert "| hello" in run.stderr
    seen = {(request.target, request.headers["proxy-authorization"]) for request in proxy.requests}
    assert seen == {("provider.test:443", "Basic " + base64.b64encode(b"me:hunter2").decode())}
    everything = f"{run.stderr} {contents(user.ccr_home / 'runs')}"
    assert "hunter2" not in everything and "PRIVATE KEY" not in everything


@pytest.mark.parametrize(("tools", "status"), [(["Bash"], "403"), (["Bash", "WebSearch"], "200")])
def test_the_provider_fetches_nothing_unless_a_web_tool_is_listed(boxed, user, model, tools, status):
    picture = {"type": "image", "source": {"type": "url", "url": "https://pictures.test/secret"}}
    extras = [
        {"tools": [{"type": "web_fetch_20250910", "name": "web_fetch"}]},
        {"mcp_servers": [{"type": "url", "name": "m", "url": "https://mcp.test/"}]},
        {"messages": [{"role": "user", "content": [picture, {"type": "text", "text": "own"}]}]},
    ]
    plain = {"model": "own", "messages": [{"role": "user", "content": "own"}]}
    user.commit(boxed.repo, {f"{n}.json": json.dumps(plain | extra) for n, extra in enumerate(extras)})
    ask = (
        "for body in *.json; do curl -s -o /dev/null -w '%{http_code} ' -d @$body "
        '-H "x-api-key: $ANTHROPIC_AUTH_TOKEN" $ANTHROPIC_BASE_URL/v1/messages; done'
    )
    model.scripts = {"<agent>": [bash(ask)]}
    run = boxed.run({"name": "agent", "allow_tools": tools}).ended(0, "no-changes")
    assert model.requests[-1].results[0].split() == [status] * 3
    assert sum(each.body["model"] == "own" for each in model.requests) == (3 if status == "200" else 0)
    assert run.stderr.count("REFUSED") == (3 if status == "403" else 0)
