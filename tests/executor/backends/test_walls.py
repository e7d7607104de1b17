"""What a segment in a container can and cannot do."""

import functools
import json
import os
import ssl
import subprocess
from contextlib import closing
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from containers.docker import run_containers
from containers.docker.podman import is_podman
from containers.docker.sandbox import Limits
from containers.errors import SandboxError
from containers.gateway import GatewayConfig, parse_host_rule
from containers.mounts import Share, grant_path
from executor.agent.binary import find_claude
from executor.doctor import sandbox_probes
from tests.helpers.backend_rig import Rig, collect
from tests.helpers.mock_engines import serving

pytestmark = pytest.mark.docker


@pytest.fixture
def host_port(tmp_path):
    (tmp_path / "page").write_text("from the host")
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with serving(ThreadingHTTPServer(("127.0.0.1", 0), handler)) as server:
        yield server.server_port


def test_every_wall_holds_against_its_probe(user):
    lines = user.ccr("doctor", "--sandbox").stdout.splitlines()
    held = {line.removeprefix("ok").split(":")[0].strip() for line in lines if line.startswith("ok")}
    assert held >= {
        "sandbox",
        "workspace",
        "leftovers",
        "memory",
        *(probe.name for probe in sandbox_probes.PROBES),
    }
    assert not list((user.ccr_home / "tmp").iterdir())


def test_the_probes_get_through_once_the_walls_are_down(tmp_path, monkeypatch):
    walled, decoy = run_containers.segment_config, tmp_path.resolve() / "engine"
    decoy.touch()

    def unwalled(*args, **options):
        config = walled(*args, **options | {"shares": [*options["shares"], Share(tmp_path.resolve())]})
        config["HostConfig"] |= {"ReadonlyRootfs": False, "CapDrop": [], "SecurityOpt": [], "PidsLimit": 200}
        config["HostConfig"] |= {"Memory": 1024**3, "MemorySwap": 1024**3, "PidMode": ""}
        return config

    monkeypatch.setattr(run_containers, "segment_config", unwalled)
    monkeypatch.setattr(run_containers, "with_masks", lambda *_: [])
    monkeypatch.setattr(sandbox_probes, "engine_socket", lambda: decoy)
    monkeypatch.setattr(sandbox_probes, "PROBES", [*sandbox_probes.PROBES, sandbox_probes._AFTERWARDS])
    checks = sandbox_probes.probe_sandbox(find_claude(), tmp_path.resolve())
    through = {check.name for check in checks if not check.ok and "(" not in check.detail}
    assert through >= {"host files", "engine", "sockets", "root", "read-only paths", "capabilities"}
    assert through >= {"privileges", "relay", "processes", "memory", "leftovers"}


def test_the_host_server_probe_gets_through_on_the_hosts_network(tmp_path, monkeypatch, engine):
    if is_podman(engine.api):
        pytest.skip("the tests' Podman has a network namespace of its own")
    walled = run_containers.segment_config

    def on_the_host(*args, **options):
        config = walled(*args, **options)
        config["HostConfig"]["NetworkMode"] = "host"
        return config

    monkeypatch.setattr(run_containers, "segment_config", on_the_host)
    monkeypatch.setattr(
        sandbox_probes, "PROBES", [probe for probe in sandbox_probes.PROBES if probe.name == "host servers"]
    )
    with closing(sandbox_probes.probe_sandbox(find_claude(), tmp_path.resolve())) as checks:
        assert not next(check for check in checks if check.name == "host servers").ok


@pytest.mark.needs("openssl")
def test_the_hosts_private_authority_is_trusted_and_its_key_stays_out(box, tmp_path, monkeypatch):
    pem = tmp_path / "authority.pem"
    make = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -subj /CN=localhost"
    )
    pem.write_bytes(subprocess.run(make.split(), capture_output=True, check=True).stdout)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=box.work)
    )
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    address = f"localhost:{server.server_port}"
    fetch, gateway_config = f"curl -sf https://{address}/", GatewayConfig(hosts=[parse_host_rule(address)])
    monkeypatch.setenv("SSL_CERT_FILE", str(pem))
    with serving(server), Rig("container", tmp_path.resolve()).prepared() as rig:
        assert box.run(fetch, gateway_config).code == 60
        assert rig.run(f"{fetch} && ! grep 'PRIVATE KEY' $SSL_CERT_FILE", gateway_config).code == 0


def test_the_engine_is_given_every_restriction(box, engine):
    with box.segment(), box.start("sleep 60"):
        found = [engine.api.inspect_container(container["Id"]) for container in box.containers(engine)]
    found = [container for container in found if container["State"]["Running"]]
    relay, segment = sorted(found, key=lambda container: container["Created"])
    for container in (relay, segment):
        walls = container["HostConfig"]
        assert (walls["ReadonlyRootfs"], walls["Privileged"]) == (True, False)
        # Podman spells out its default ones.
        assert walls["CapDrop"] == ["ALL"] or {"CHOWN", "SETUID", "DAC_OVERRIDE"} <= set(walls["CapDrop"])
        assert walls["LogConfig"]["Type"] == "none"
        assert container["Config"]["Labels"]["ccr.home"] == str(box.home)
    assert relay["HostConfig"]["NetworkMode"] == "none"
    assert relay["Config"]["User"] != segment["Config"]["User"]
    assert not any(mount["RW"] for mount in relay["Mounts"])
    assert (segment["HostConfig"]["Memory"], segment["HostConfig"]["PidsLimit"]) == (4 * 1024**3, 1024)
    writable = {mount["Source"] for mount in segment["Mounts"] if mount["RW"]}
    assert writable == {str(box.work), str(box.config.cache)}


def test_a_host_server_is_reached_only_through_allow_hosts(box, host_port):
    fetch = f"curl -sf --noproxy '' http://127.0.0.1:{host_port}/page"
    seen = []
    assert box.run(fetch, GatewayConfig(observe=seen.append)).stdout == ""
    assert [(attempt.port, attempt.allowed) for attempt in seen] == [(host_port, False)]
    gateway_config = GatewayConfig(
        hosts=[parse_host_rule(f"{host}:{host_port}") for host in ("127.0.0.1", "localhost")]
    )
    ways = f"{fetch}; {fetch} --proxytunnel; {fetch.replace('127.0.0.1', 'localhost')}; {fetch} --noproxy '*'"
    assert box.run(ways, gateway_config).stdout == "from the host" * 3


def test_a_server_that_the_segment_starts_is_reached_as_usual(box):
    script = """
    cd /tmp; echo -n mine >page; python3 -m http.server -b 127.0.0.1 8123 2>/dev/null >&2 &
    until curl -s --noproxy '*' -o /dev/null localhost:8123; do sleep 0.05; done
    curl -s localhost:8123/page 127.0.0.1:8123/page; curl -s --proxytunnel localhost:8123/page
    python3 -c "import urllib.request as u; print(u.urlopen('http://localhost:8123/page').read().decode())"
    """
    seen = []
    assert box.run(script, GatewayConfig(observe=seen.append)).stdout == "mine" * 4 + "\n"
    assert not seen


def test_an_earlier_segments_gateway_address_leads_nowhere(box):
    with box.segment() as first:
        assert box.finish(f"curl -s {first.gateway_url}").code == 0
    assert box.run(f"curl -s {first.gateway_url}").code == 7


def test_home_and_tmp_are_new_and_can_run_programs_while_the_cache_lasts(box):
    build = "for d in ~ /tmp $PYTHONUSERBASE/bin; do mkdir -p $d; cp /bin/echo $d/built; $d/built -n .; done"
    assert box.run(build).stdout == "..."
    assert box.run("ls ~/built /tmp/built; built kept").stdout == "kept\n"
    assert (box.config.cache / "local" / "bin" / "built").exists()


def test_the_user_and_localhost_have_names(box):
    done = box.run("whoami && id -gn && getent hosts localhost $(hostname) && echo shown >/dev/stderr")
    assert (done.code, done.stderr) == (0, "shown\n")


@pytest.mark.parametrize("name", ["real: 文件", 'real,ro=true,"too'])
def test_a_granted_path_is_there_under_its_own_name_and_its_links(box, tmp_path, name):
    real, link = tmp_path.resolve() / name, tmp_path.resolve() / "link"
    real.mkdir()
    link.symlink_to(real)
    os.mkfifo(real / "pipe")
    share = grant_path(link, read_only=False, forbidden={}).share()
    done = box.run(
        f"echo a >'{link}/a'; echo b >'{real}/b'; test -p '{link}/pipe' || test -p '{real}/pipe'",
        shares=[share],
    )
    assert (done.code, sorted(os.listdir(real))) == (1, ["a", "b", "pipe"])
    assert box.run("mkfifo pipe").code == 0
    assert box.run("test -p pipe && rm pipe").code == 0


def test_a_flood_of_garbage_and_connections_does_not_break_the_relay(box):
    flood = """
import os, socket, sys, urllib.request
host, port = sys.argv[1][len("http://"):].split(":")
held = [socket.create_connection((host, port)) for _ in range(600)]
for client in held:
    client.setblocking(False)
    client.send(b"\\0" + os.urandom(50_000))
for client in held:
    client.close()
print(urllib.request.urlopen(sys.argv[1] + sys.argv[2], b"{}").read().decode())
"""
    with box.segment(GatewayConfig(judge=lambda _: {"still": "here"})) as environment:
        done = box.finish([*box.python(flood), environment.gateway_url, box.gateway.guard_path])
    assert json.loads(done.stdout) == {"still": "here"}


def test_a_relay_that_dies_is_reported_and_the_next_segment_gets_a_new_one(box, engine):
    with pytest.raises(SandboxError, match="relay"), box.segment(), box.start("sleep 60") as process:
        [relay] = (
            each
            for each in box.containers(engine)
            if engine.api.inspect_container(each["Id"])["HostConfig"]["NetworkMode"] == "none"
        )
        engine.api.kill(relay["Id"])
        collect(process)
    assert box.run("echo again").stdout == "again\n"


def test_small_limits_hold_and_are_reported_and_the_run_goes_on(tmp_path, engine):
    limits = Limits(memory=64 * 1024**2, cpus=4096, pids=24)
    with Rig("container", tmp_path.resolve(), limits).prepared() as rig:
        assert rig.run("python3 -c 'b\"x\" * 200_000_000'; exit 1").out_of_memory
        assert rig.run("python3 -c 'b\"x\" * 200_000_000'; sleep 0.2").out_of_memory
        assert not rig.run("kill -9 $$").out_of_memory
        many = rig.run(
            rig.python("import subprocess; [subprocess.Popen(['sleep', '60']) for _ in range(99)]")
        )
        assert "Resource temporarily unavailable" in many.stderr
        assert rig.run("ps -e --no-headers -o comm; true").stdout.split() == ["python3", "bash", "ps"]
    assert not rig.containers(engine)
