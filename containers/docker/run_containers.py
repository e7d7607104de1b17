"""One run's use of the engine: its preflight, its relay, and the containers that join that relay."""

import os
import secrets
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from containers import ca_variables
from containers.docker import certificates, preflight
from containers.docker.container import Container
from containers.docker.engine import connect, endpoint, engine_errors
from containers.docker.environment import sandbox_environment
from containers.docker.helper import HelperOutput
from containers.docker.images import default_image, obtain_image
from containers.docker.janitor import Janitor, remove_all
from containers.docker.masks import with_masks
from containers.docker.preflight import ImageFacts
from containers.docker.sandbox import (
    CACHE,
    CLAUDE,
    Config,
    Image,
    Limits,
    User,
    helper_config,
    segment_config,
    system_files,
)
from containers.errors import SandboxError
from containers.mounts import Share
from containers.relay.host import BOOT, RelayLink, sources
from containers.relay.tunnel import Tunnel

_OWNER = "ccr.owner"
"""The label of this process's containers. The run's id is not enough, as a resumed run has the dead one's."""


class RunContainers:
    bash: str

    def __init__(self, labels: Mapping[str, str], limits: Limits, folder: Path, cache: Path) -> None:
        self._owner = secrets.token_hex(8)
        self._labels = {**labels, _OWNER: self._owner}
        self._limits, self._cache = limits, cache
        self._files = folder / f"sandbox-{self._owner}"
        self._cleanup = ExitStack()
        self._lock = threading.Lock()
        self._closed = False

    def open(self, claude_for: Callable[[str], Path], progress: Callable[[str], None]) -> None:
        """Check the engine and the image, and start the relay. `claude_for` takes an image's architecture."""
        self._connect()
        with engine_errors("describe itself"):
            self._info = self._api.info()
        preflight.check_limits(self._info, self._limits)
        if self._limits.cpus:  # the engine refuses more than it has
            self._limits = replace(self._limits, cpus=min(self._limits.cpus, self._info["NCPU"]))
        self._relay_image = obtain_image(self._api, default_image(), progress)
        chosen = self._limits.image
        self._image = obtain_image(self._api, chosen, progress) if chosen else self._relay_image
        self._claude = Share(claude_for(self._image.architecture), read_only=True, target=Path(CLAUDE))
        if preflight.has_option(self._info, "selinux"):
            progress("SELinux labelling is off for ccr's containers, so that your files need no new labels.")
        self._marker = self._write(preflight.MARKER, f"{self._owner}\n")
        facts = self._start_relay()
        if self._image.id != self._relay_image.id:
            facts = self._probe_image()
        preflight.check_image(self._image.name, facts)
        preflight.check_mounts(facts, self._info, self._marker.source, self._owner, self._claude.source)
        self.bash = facts.bash
        self._user = preflight.container_user(facts, _me())
        self._write_shared_files()

    def environment(self, gateway_url: str) -> dict[str, str]:
        return self._trust | sandbox_environment(self._image.env, gateway_url, self.bash)

    def route_to(self, connect: Callable[[], socket.socket]) -> AbstractContextManager[str]:
        """Yields the URL at which the next segment finds the gateway."""
        if self._link.failure:
            self._start_relay()
        return self._link.route_to(connect)

    @contextmanager
    def run(
        self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], shares: Sequence[Share]
    ) -> Iterator[Container]:
        """A segment's container. On leaving, its processes are known to be gone, or this raises."""
        if lost := [share.source for share in shares if not share.source.exists()]:
            raise SandboxError(
                f"{lost[0]} is gone, so it cannot be mounted. Put it back, and resume the run."
            )
        mounts = [*with_masks(shares, *self._blanks), *self._own_shares]
        config = segment_config(
            self._image,
            self._user,
            self._limits,
            relay=self._relay.id,
            argv=argv,
            cwd=cwd,
            env=env,
            shares=mounts,
        )
        with closing(self._start(config)) as container:
            try:
                yield container
            except BaseException:
                with suppress(SandboxError):
                    self._end(container)
                raise
            self._end(container)

    def check_relay(self) -> None:
        """Raise SandboxError if the relay has ended, since that, and not the segment, is then what failed."""
        self._link.wait_until_only_process(0)

    def close(self) -> None:
        """Remove the run's containers. This may be called while another thread is still in `open`."""
        with self._lock:
            self._closed = True
            self._cleanup.close()

    def _connect(self) -> None:
        url = endpoint()
        self._api = connect(url)
        with self._while_open():
            self._cleanup.callback(self._api.close)
            self._cleanup.callback(Janitor(url, _OWNER, self._owner).dismiss)
            self._cleanup.callback(remove_all, self._api, {_OWNER: self._owner})

    @contextmanager
    def _while_open(self) -> Iterator[None]:
        with self._lock:
            if self._closed:
                raise SandboxError("The run has ended.")
            yield

    def _write_shared_files(self) -> None:
        """Make what every segment gets besides its own shares."""
        self._cache.mkdir(parents=True, exist_ok=True)
        files = {f"/etc/{name}": text for name, text in system_files(self._user).items()}
        self._trust: dict[str, str] = {}
        if bundle := certificates.authorities():
            files[certificates.BUNDLE] = bundle
            self._trust = dict.fromkeys(ca_variables.FILES, certificates.BUNDLE)
        self._own_shares = [self._claude, Share(self._cache, target=Path(CACHE))]
        self._own_shares += (self._write(target, text) for target, text in files.items())
        self._blanks = (self._files / "empty-file", self._files / "empty-folder")
        self._blanks[0].touch()
        self._blanks[1].mkdir()

    def _write(self, target: str, text: str) -> Share:
        self._files.mkdir(exist_ok=True)
        path = self._files / Path(target).name
        path.write_text(text, encoding="utf-8")
        path.chmod(0o644)
        return Share(path, read_only=True, target=Path(target))

    def _start(self, config: Config) -> Container:
        config["Labels"] = self._labels
        if preflight.has_option(self._info, "selinux"):
            config["HostConfig"]["SecurityOpt"].append("label=disable")
        try:
            with self._while_open():
                return Container(self._api, config)
        except SandboxError as error:
            raise preflight.advise(error) from error
        except KeyboardInterrupt:
            time.sleep(0.3)  # the engine still makes the container, and `close` must find it
            raise

    def _end(self, container: Container) -> None:
        container.hang_up()
        container.kill()
        container.wait()
        # Engines differ on whether a container in a shared PID namespace takes its children with it.
        with suppress(SandboxError):
            if self._link.wait_until_only_process(2):
                return
        self._relay.kill()
        self._relay.wait()

    def _start_helper(self, image: Image, script: str, env: Mapping[str, str]) -> Container:
        # Under another uid than the segment's, which therefore cannot signal or trace it.
        other = 65533 if _me().uid == 65534 else 65534
        argv = ["/bin/sh", "-c", 'eval "$SCRIPT"']
        config = helper_config(
            image, User(other, other), argv, {"SCRIPT": script, **env}, [self._marker, self._claude]
        )
        try:
            return self._start(config)
        except SandboxError as error:
            if "/bin/sh" in str(error):
                raise SandboxError(preflight.unfit_image(image.name, "has no bash, nor any shell")) from error
            raise

    def _probe_image(self) -> ImageFacts:
        with closing(self._start_helper(self._image, preflight.IMAGE_PROBE, {})) as container:
            return HelperOutput(container).read_facts(self._image)

    def _start_relay(self) -> ImageFacts:
        script = f"""{preflight.IMAGE_PROBE}\nexec python3 -I -S -c 'import os; exec(os.environ["BOOT"])'"""
        self._relay = self._start_helper(self._relay_image, script, {"BOOT": BOOT, **sources()})
        with self._while_open():
            self._cleanup.callback(self._relay.close)
        output = HelperOutput(self._relay)
        facts = output.read_facts(self._relay_image)
        self._link = RelayLink(Tunnel(output.stdout.read, self._relay.write), self._relay.hang_up)
        try:
            self._link.wait_until_only_process(0)
        except SandboxError as error:
            if self._image.id == self._relay_image.id:
                preflight.check_image(self._image.name, facts)
            raise SandboxError(
                f"The relay did not start in the image {self._relay_image.name}: {output.complaint}. "
                "The image that CCR_IMAGE names needs python3, 3.8 or newer."
            ) from error
        return facts


def _me() -> User:
    if sys.platform == "win32":
        raise SandboxError("The container backend does not run on Windows.")
    return User(os.getuid(), os.getgid())
