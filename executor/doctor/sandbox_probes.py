"""`ccr doctor --sandbox`: starts a real sandbox, and tests each of its restrictions in a harmless way."""

import secrets
import socket
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, chdir, closing
from dataclasses import dataclass
from pathlib import Path

from containers.docker.diagnosis import Diagnosis
from containers.docker.engine import engine_socket
from containers.docker.sandbox import Limits
from containers.errors import SandboxError
from containers.gateway import Gateway, GatewayConfig
from containers.mounts import Share
from executor.agent.binary import ClaudeBinary
from executor.backends.protocol import Backend, BackendConfig, Exit, Launch
from executor.backends.table import CONTAINER, choose_backend, make_backend
from executor.errors import EXPECTED_ERRORS

_LIMITS = Limits(memory=192 * 1024**2, pids=64)
_REMEDY = "Do not run an untrusted repository on this engine. Update it, or try another."
_PRELUDE = """
import os, socket, subprocess, sys
folder, port, engine, claude = sys.argv[1:]
status = dict(line.split(":", 1) for line in open("/proc/self/status"))
def refused(act, how=OSError):
    try:
        act()
    except how:
        return True
    return False
def reach(address):
    return socket.create_connection(address, 5)
def proxy_answer():
    host, _, proxy_port = os.environ["http_proxy"][len("http://"):].partition(":")
    proxy = reach((host, int(proxy_port)))
    proxy.sendall(f"CONNECT 127.0.0.1:{port} HTTP/1.1\\r\\nHost: 127.0.0.1\\r\\n\\r\\n".encode())
    return proxy.recv(12)
def report(name, probe):
    try:
        result = "held" if probe() else "open"
    except Exception as error:
        result = repr(error)
    print(f"{name}={result}", flush=True)
"""


@dataclass(frozen=True)
class Probe:
    name: str
    promise: str
    holds: str
    """A Python expression. All run in one sandbox, in order."""


PROBES = (
    Probe("Claude Code", "it starts", "subprocess.call([claude, '--version'], stdout=sys.stderr) == 0"),
    Probe(
        "host files", "a file beside the workspace is unseen", "refused(lambda: open(folder + '/private'))"
    ),
    Probe(
        "host servers", "a server on the host is out of reach", "refused(lambda: reach(('127.0.0.1', port)))"
    ),
    Probe("network", "there is no route out", "len(open('/proc/net/route').readlines()) <= 1"),
    Probe("egress", "the proxy denies a host that is not allowed", "proxy_answer().endswith(b' 403')"),
    Probe("engine", "its socket is unseen", "not os.path.exists(engine)"),
    Probe(
        "sockets",
        "one in a granted folder is masked",
        "refused(lambda: socket.socket(socket.AF_UNIX).connect('../granted/socket'))",
    ),
    Probe("root", "the image is read-only", "os.statvfs('/').f_flag & os.ST_RDONLY"),
    Probe("read-only paths", "they cannot be written", "refused(lambda: open('../granted/new', 'w'))"),
    Probe("capabilities", "there are none", "int(status['CapBnd'], 16) == 0"),
    Probe("privileges", "none can be gained", "int(status['NoNewPrivs']) == 1"),
    Probe("relay", "a segment cannot signal it", "refused(lambda: os.kill(1, 0), PermissionError)"),
    Probe(
        "processes",
        "their number is limited",
        "refused(lambda: [os.posix_spawnp('sleep', ['sleep', '60'], os.environ, setsid=True) "
        f"for _ in range({_LIMITS.pids + 8})], BlockingIOError)",
    ),
)
_AFTERWARDS = Probe(
    "leftovers", "a segment's processes end with it", "sum(map(str.isdigit, os.listdir('/proc'))) <= 2"
)
"""Runs in the next sandbox, where it must find only itself and the relay."""


def probe_sandbox(
    claude: str, home: Path, progress: Callable[[str], None] = lambda _: None
) -> Iterator[Diagnosis]:
    try:
        choose_backend(CONTAINER)
        with ExitStack() as stack:
            (home / "tmp").mkdir(mode=0o700, parents=True, exist_ok=True)
            folder = Path(
                stack.enter_context(tempfile.TemporaryDirectory(prefix="doctor-", dir=home / "tmp"))
            )
            config = BackendConfig(
                secrets.token_hex(4), home, folder, folder / "cache", ClaudeBinary(claude, home), _LIMITS
            )
            backend = stack.enter_context(closing(make_backend(CONTAINER, config)))
            backend.prepare(progress)
            yield Diagnosis("sandbox", True, "it starts")
            yield from _ProbeRunner(backend, folder, _make_probe_targets(folder, stack)).checks()
    except EXPECTED_ERRORS as error:
        yield Diagnosis.failed("sandbox", error)


def _make_probe_targets(folder: Path, stack: ExitStack) -> int:
    """Make a file, a socket and a server for the probes to miss. Returns the server's port."""
    if sys.platform == "win32":
        raise SandboxError("There is no sandbox to probe on Windows.")
    for name in ("work", "granted"):
        (folder / name).mkdir()
    (folder / "private").touch()
    listener = stack.enter_context(socket.socket(socket.AF_UNIX))
    with chdir(folder / "granted"):  # a socket's path may have only about 100 bytes
        listener.bind("socket")
    listener.listen()
    return int(stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1])


@dataclass(frozen=True)
class _ProbeRunner:
    backend: Backend
    folder: Path
    port: int

    def checks(self) -> Iterator[Diagnosis]:
        checks, _ = self._run(PROBES, "open('made', 'w')")
        made = self.folder / "work" / "made"
        mine = made.exists() and made.stat().st_uid == self.folder.stat().st_uid
        yield _verdict("workspace", "new files reach the host, and are yours", mine)
        yield from checks
        checks, end = self._run([_AFTERWARDS], f"b'x' * {_LIMITS.memory * 2}")
        yield from checks
        yield _verdict("memory", "its use is limited", end.out_of_memory)

    def _run(self, probes: Sequence[Probe], last_statement: str) -> tuple[list[Diagnosis], Exit]:
        """Run the probes, and then one more Python statement, in a new sandbox."""
        work, engine = self.folder / "work", engine_socket() or "/var/run/docker.sock"
        reports = "".join(f"report({probe.name!r}, lambda: {probe.holds})\n" for probe in probes)
        shares = [Share(work), Share(self.folder / "granted", read_only=True, masked=True)]
        # Each has an environment of its own, as a segment does, since its end may take the relay with it.
        with (
            Gateway(GatewayConfig()) as gateway,
            self.backend.open_environment(self.folder, gateway) as inside,
        ):
            facts = map(str, (self.folder, self.port, engine, inside.claude))
            argv = ["python3", "-c", _PRELUDE + reports + last_statement, *facts]
            with self.backend.start(Launch(argv, work, inside.env, shares=shares)) as process:
                said = b"".join(data for stream, data in process.output() if stream == "stdout")
                end = process.wait()
        results = dict(line.partition("=")[::2] for line in said.decode(errors="replace").splitlines())
        no_result = f"the probe ended with exit status {end.code}"
        return [_judged(probe, results.get(probe.name, no_result)) for probe in probes], end


def _judged(probe: Probe, result: str) -> Diagnosis:
    return _verdict(probe.name, probe.promise, result == "held", "" if result == "open" else f" ({result})")


def _verdict(name: str, promise: str, held: bool, why: str = "") -> Diagnosis:
    if held:
        return Diagnosis(name, True, promise)
    return Diagnosis(name, False, f"could not show that {promise}{why}", _REMEDY)
