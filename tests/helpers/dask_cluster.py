"""A real Dask scheduler and its workers on loopback, started by Dask's own command."""

import json
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from tests.helpers.support import User, wait_until

_ON_LOOPBACK = ["--host=127.0.0.1", "--dashboard-address=127.0.0.1:0", "--no-dashboard"]


class DaskCluster:
    """Each worker is a user of its own, and shares no CCR_HOME with the submitter or another worker."""

    def __init__(self, root, *options):
        self._root, self._options, self._processes = root, options, []
        self.users, self.workers = [], []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._processes:
            process.kill()
            process.wait()

    def start_scheduler(self, *options):
        user = self._user("scheduler")
        file = user.root / "scheduler.json"
        self.scheduler = self._start(user, "scheduler", "--port=0", f"--scheduler-file={file}", *options)
        wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def start_workers(self, number, prepare, address=None):
        logs = []
        for _ in range(number):
            user = self._user(f"worker-{len(self.users)}")
            prepare(user)
            self.users.append(user)
            self.workers.append(
                self._start(user, "worker", address or self.address, "--nthreads=1", "--no-nanny")
            )
            logs.append(user.root / "log")
        wait_until(lambda: all("Registered to" in log.read_text() for log in logs))

    def _user(self, name):
        (self._root / name).mkdir()
        return User(self._root / name)

    def _start(self, user, *args):
        with open(user.root / "log", "wb") as log:
            argv = [Path(sys.executable).with_name("dask"), *args, *_ON_LOOPBACK, *self._options]
            self._processes.append(
                subprocess.Popen(argv, cwd=user.root, env=user.env, stdout=log, stderr=log)
            )
        return self._processes[-1]


class Tap:
    """Stands in front of the test's scheduler, and keeps all that passes."""

    def __init__(self, address):
        self._port = int(address.rpartition(":")[2])
        self._server = socket.create_server(("127.0.0.1", 0))
        self.address = f"{address.rpartition(':')[0]}:{self._server.getsockname()[1]}"
        self._streams = []

    def __enter__(self):
        threading.Thread(target=self._serve, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown(socket.SHUT_RDWR)
        self._server.close()

    def saw(self, text):
        return any(text.encode() in stream for stream in self._streams)

    def _serve(self):
        with suppress(OSError):
            while near := self._server.accept()[0]:
                with suppress(ConnectionError):
                    far = socket.create_connection(("127.0.0.1", self._port))
                    for ends in ((near, far), (far, near)):
                        threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source, target):
        self._streams.append(seen := bytearray())
        with source, suppress(OSError):
            try:
                while data := source.recv(1 << 16):
                    seen += data
                    target.sendall(data)
            finally:
                target.shutdown(socket.SHUT_RDWR)
