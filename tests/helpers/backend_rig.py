"""A backend with a scratch run around it, as the run loop would use it."""

import secrets
import sys
from contextlib import closing, contextmanager
from dataclasses import dataclass

import psutil

from containers.docker.sandbox import Limits
from containers.gateway import Gateway, GatewayConfig
from containers.mounts import Share
from executor.agent.binary import ClaudeBinary, find_claude
from executor.backends.protocol import BackendConfig, Launch
from executor.backends.table import make_backend


@dataclass
class Done:
    code: int
    stdout: str
    stderr: str
    out_of_memory: bool


class Rig:
    def __init__(self, name, root, limits=None, run_id=None):
        run_id = run_id or secrets.token_hex(4)
        self.root, self.home, self.work = root, root / "ccr home", root / "ccr home" / "work" / run_id
        folder = self.home / "tmp" / run_id
        self.config = BackendConfig(
            run_id,
            self.home,
            folder,
            self.home / "cache",
            ClaudeBinary(find_claude(), self.home),
            limits or Limits(),
        )
        for path in (folder, self.work):
            path.mkdir(parents=True, exist_ok=True)
        self.backend = make_backend(name, self.config)
        self.progress = []

    @contextmanager
    def prepared(self):
        with closing(self.backend):
            self.backend.prepare(self.progress.append)
            yield self

    def python(self, code):
        return [sys.executable if self.backend.name == "worktree" else "python3", "-c", code]

    @contextmanager
    def segment(self, gateway_config=None):
        folder = self.config.folder / secrets.token_hex(4)
        folder.mkdir()
        with (
            Gateway(gateway_config or GatewayConfig()) as self.gateway,
            self.backend.open_environment(folder, self.gateway) as self.environment,
        ):
            yield self.environment

    def start(self, command, stdin=b"", shares=(), env=None):
        argv = self.backend.shell(command) if isinstance(command, str) else command
        env = {**self.environment.env, **(env or {})}
        return self.backend.start(Launch(argv, self.work, env, stdin, [Share(self.work), *shares]))

    def finish(self, command, **options):
        with self.start(command, **options) as process:
            return collect(process)

    def run(self, command, gateway_config=None, **options):
        with self.segment(gateway_config):
            return self.finish(command, **options)

    def containers(self, engine):
        return engine.api.containers(all=True, filters={"label": f"ccr.run={self.config.run_id}"})


def collect(process):
    streams = {"stdout": bytearray(), "stderr": bytearray()}
    for stream, chunk in process.output():
        streams[stream] += chunk
    end = process.wait()
    stdout, stderr = (data.decode(errors="replace").replace("\r\n", "\n") for data in streams.values())
    return Done(end.code, stdout, stderr, end.out_of_memory)


BEAT = """
import sys, time
for _ in range(9000):
    with open("beat", "a") as file:
        file.write(".")
    time.sleep(0.01)
"""
ORPHAN = f"""
import os, subprocess, sys, time
middle = "import subprocess as s, sys; s.Popen([sys.executable, '-c', sys.argv[1]], start_new_session=True)"
subprocess.run([sys.executable, "-c", middle, {BEAT!r}])
while not os.path.exists("beat"):
    time.sleep(0.01)
time.sleep(0.3 * (sys.platform == "darwin"))
print("started", flush=True)
"""
"""Leaves a grandchild with no parent, in a session of its own, that holds the pipes and writes to `beat`."""


def running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
