"""One run's use of the engine: its preflight, its image, its relays, and the containers that join them."""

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
from containers.contents import Contents, ServiceUse
from containers.docker import certificates, preflight, relay_container
from containers.docker.container import Container
from containers.docker.dockerfile import build_image
from containers.docker.engine import connect, endpoint, engine_errors
from containers.docker.environment import baked_folders, sandbox_environment
from containers.docker.helper import HelperOutput
from containers.docker.images import default_image, find_image, obtain_image
from containers.docker.janitor import Janitor, remove_all
from containers.docker.masks import with_masks
from containers.docker.mount_proof import MountProof
from containers.docker.podman import Podman, is_podman
from containers.docker.preflight import ImageFacts
from containers.docker.relay_container import RelayContainer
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
    writable_config,
)
from containers.docker.services import RunningService
from containers.errors import SandboxError
from containers.mounts import Share
from containers.relay.host import BOOT, sources

_OWNER = "ccr.owner"
"""The label of this process's containers. The run's id is not enough, as a resumed run has the dead one's."""


_FILL_CACHE = """
while [ $# -gt 0 ]; do
    mkdir -p "$2" && cp -an --no-preserve=ownership "$1/." "$2" && chmod -R u+w "$2"
    shift 2
done >/dev/null 2>&1
: >"$0"
"""


class RunContainers:
    bash: str
    image: Image

    def __init__(self, labels: Mapping[str, str], limits: Limits, contents: Contents, folder: Path) -> None:
        self._owner = secrets.token_hex(8)
        self._labels = {**labels, _OWNER: self._owner}
        self._limits, self._contents = limits, contents
        self._files = folder / f"sandbox-{self._owner}"
        self._cleanup = ExitStack()
        self._lock = threading.Lock()
        self._closed = False
        self._shared_services: list[RunningService] = []

    def open(self, claude_for: Callable[[str], Path], progress: Callable[[str], None]) -> None:
        """Check the engine and the image, and start the relay. `claude_for` takes an image's architecture."""
        self._connect()
        with engine_errors("describe itself"):
            self._info = self._api.info()
        preflight.check_limits(self._info, self._limits)
        if self._limits.cpus:  # the engine refuses more than it has
            self._limits = replace(self._limits, cpus=min(self._limits.cpus, self._info["NCPU"]))
        self._relay_image = obtain_image(self._api, default_image(), progress)
        self._podman = Podman(self._api, self._relay_image, self._labels) if is_podman(self._api) else None
        build = self._contents.build
        chosen = build_image(self._api, build, progress) if build else self._limits.image
        self.image = obtain_image(self._api, chosen, progress) if chosen else self._relay_image
        self._service_images = [
            obtain_image(self._api, each.image, progress) for each in self._contents.services
        ]
        self._claude = Share(claude_for(self.image.architecture), read_only=True, target=Path(CLAUDE))
        if preflight.has_option(self._info, "selinux"):
            progress("SELinux labelling is off for ccr's containers, so that your files need no new labels.")
        self._marker = self._write(preflight.MARKER, f"{self._owner}\n")
        self._relay = self._main_relay = self._start_relay()
        facts = self._relay.facts
        if self.image.id != self._relay_image.id:
            facts = self._probe_image()
        preflight.check_image(self.image.name, facts)
        preflight.check_mounts(facts, self._info, self._marker.source, self._owner, self._claude.source)
        preflight.check_limits_inside(facts, self._info)
        self.bash = facts.bash
        self._user = preflight.container_user(facts, _me())
        self._write_shared_files()
        if self._contents.packages:
            self._add_packages(progress)

    def environment(self, gateway_url: str, *, reaches_host: bool) -> dict[str, str]:
        names = self._service_names
        env = sandbox_environment(self.image.env, gateway_url, self.bash, names, reaches_host=reaches_host)
        env |= self._trust
        if self._trust:
            env["JAVA_TOOL_OPTIONS"] += f" -Djavax.net.ssl.trustStore={certificates.JAVA_STORE}"
        return env

    def fill_cache(self, cache: Share) -> None:
        """Copy in the packages that are baked into the image, since ccr points their tools at the cache."""
        marker = cache.source / f".filled-from-{self.image.id[-12:]}"
        if not (pairs := baked_folders(self.image.env)) or os.path.lexists(marker):
            return
        argv = [self.bash, "-c", _FILL_CACHE, marker.name, *(path for pair in pairs for path in pair)]
        with self.run(argv, Path(CACHE), {"PATH": "/usr/bin:/bin"}, [cache]) as container:
            container.feed(b"")
            container.wait()

    @contextmanager
    def route_to(
        self, connect: Callable[[], socket.socket], services: ServiceUse, waiting: Callable[[], None]
    ) -> Iterator[str]:
        """Get a network ready for the next segment, and yield the URL at which it finds the gateway there.

        `waiting` is called while services start, and ends the wait by raising.
        """
        with ExitStack() as own:
            if self._contents.services and services != "shared":
                self._relay = own.enter_context(closing(self._start_relay()))
                self._services: list[RunningService] = []
                own.callback(_stop_services, self._services)
            else:
                if self._main_relay.link.failure:
                    _stop_services(self._shared_services)
                    self._main_relay = self._start_relay()
                self._relay, self._services = self._main_relay, self._shared_services
            if services != "none" and not self._services:
                self._start_services(waiting)
            self.check_network()
            yield own.enter_context(self._relay.link.route_to(connect))

    @contextmanager
    def run(
        self,
        argv: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        shares: Sequence[Share],
        *,
        terminal: bool = False,
    ) -> Iterator[Container]:
        """A segment's container. On leaving, its processes are known to be gone, or this raises."""
        if lost := [share.source for share in shares if not share.source.exists()]:
            raise SandboxError(
                f"{lost[0]} is gone, so it cannot be mounted. Put it back, and resume the run."
            )
        mounts = [*with_masks(shares, *self._blanks), *self._own_shares]
        config = segment_config(
            self.image,
            self._user,
            self._limits,
            relay=self._relay.id,
            argv=argv,
            cwd=cwd,
            env=env,
            shares=mounts,
        )
        proof = MountProof(config, self.bash)
        with closing(self._start(self.image, config | {"Tty": terminal})) as container:
            container.check_end = proof.check
            try:
                yield container
            except BaseException:
                with suppress(SandboxError):
                    self._relay.end_with_children(container)
                raise
            self._relay.end_with_children(container)

    def publish(self, host_port: int, port: int) -> AbstractContextManager[None]:
        return self._relay.link.publish(host_port, port)

    def check_network(self) -> None:
        """Raise SandboxError if the relay or a service has ended, since that is then what failed."""
        self._relay.link.wait_until_only_process(0)
        for service in self._services:
            service.require_running()

    @property
    def _service_names(self) -> list[str]:
        return [service.name for service in self._contents.services]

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
        files = {f"/etc/{name}": text for name, text in system_files(self._user, self._service_names).items()}
        self._hosts = self._write("/etc/hosts", files.pop("/etc/hosts"))
        self._trust: dict[str, str] = {}
        if bundle := certificates.authorities():
            files[certificates.BUNDLE] = bundle
            self._trust = dict.fromkeys(ca_variables.FILES, certificates.BUNDLE)
        self._own_shares = [self._claude, self._hosts]
        if bundle:
            self._own_shares.append(
                self._write(certificates.JAVA_STORE, certificates.java_trust_store(bundle))
            )
        self._own_shares += (self._write(target, text) for target, text in files.items())
        self._blanks = (self._files / "empty-file", self._files / "empty-folder")
        self._blanks[0].touch()
        self._blanks[1].mkdir()

    def _write(self, target: str, content: str | bytes) -> Share:
        self._files.mkdir(exist_ok=True)
        path = self._files / Path(target).name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        path.chmod(0o644)
        return Share(path, read_only=True, target=Path(target))

    def _start(self, image: Image, config: Config) -> Container:
        config["Labels"] = self._labels
        if self._podman:
            self._podman.adapt(config, image)
        if preflight.has_option(self._info, "selinux"):
            config["HostConfig"]["SecurityOpt"].append("label=disable")
        try:
            with self._while_open():
                return Container(self._api, config, has_oom_event=not self._podman)
        except SandboxError as error:
            raise preflight.advise(error) from error
        except KeyboardInterrupt:
            time.sleep(0.3)  # the engine still makes the container, and `close` must find it
            raise

    def _start_services(self, waiting: Callable[[], None]) -> None:
        for service, image in zip(self._contents.services, self._service_images, strict=True):
            config = writable_config(
                image, self._limits, relay=self._relay.id, env=service.env, shares=[self._hosts]
            )
            if service.command:
                config["Cmd"] = list(service.command)
            self._services.append(RunningService(self._api, service, self._start(image, config)))
        for running in self._services:
            running.wait_until_ready(waiting)

    def _add_packages(self, progress: Callable[[str], None]) -> None:
        from containers.docker import packages

        name = packages.image_name(self.image, self._contents.packages)
        if not find_image(self._api, name):
            progress(
                f"Installing {', '.join(self._contents.packages)} in a copy of the image. This happens once."
            )
            shares = [share for share in self._own_shares if share.target == Path(certificates.BUNDLE)]
            packages.install_packages(self._api, self._start, self._relay, self.image, self._contents, shares)
        self.image = obtain_image(self._api, name, progress)

    def _start_helper(self, image: Image, script: str, env: Mapping[str, str]) -> Container:
        # Under another uid than the segment's, which therefore cannot signal or trace it.
        other = 65533 if _me().uid == 65534 else 65534
        argv = ["/bin/sh", "-c", 'eval "$SCRIPT"']
        config = helper_config(
            image, User(other, other), argv, {"SCRIPT": script, **env}, [self._marker, self._claude]
        )
        try:
            return self._start(image, config)
        except SandboxError as error:
            if "/bin/sh" in str(error):
                raise SandboxError(preflight.unfit_image(image.name, "has no bash, nor any shell")) from error
            raise

    def _probe_image(self) -> ImageFacts:
        with closing(self._start_helper(self.image, preflight.IMAGE_PROBE, {})) as container:
            return HelperOutput(container).read_facts(self.image)

    def _start_relay(self) -> RelayContainer:
        container = self._start_helper(self._relay_image, relay_container.SCRIPT, {"BOOT": BOOT, **sources()})
        with self._while_open():
            self._cleanup.callback(container.close)
        relay = RelayContainer(container, self._relay_image)
        if self.image.id == self._relay_image.id:
            preflight.check_image(self.image.name, relay.facts)
        relay.require_started()
        return relay


def _me() -> User:
    if sys.platform == "win32":
        raise SandboxError("The container backend does not run on Windows.")
    return User(os.getuid(), os.getgid())


def _stop_services(services: list[RunningService]) -> None:
    while services:
        services.pop().close()
