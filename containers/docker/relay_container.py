"""A running relay. Its namespaces are the network of every container that joins it."""

from contextlib import suppress

from containers.docker.container import Container
from containers.docker.helper import HelperOutput
from containers.docker.preflight import IMAGE_PROBE
from containers.docker.sandbox import Image
from containers.errors import SandboxError
from containers.relay.host import RelayLink
from containers.relay.tunnel import Tunnel

SCRIPT = f"""{IMAGE_PROBE}\nexec python3 -I -S -c 'import os; exec(os.environ["BOOT"])'"""


class RelayContainer:
    def __init__(self, container: Container, image: Image) -> None:
        """`container` runs SCRIPT."""
        self._container, self._image = container, image
        self.id = container.id
        self._output = HelperOutput(container)
        self.facts = self._output.read_facts(image)
        self.link = RelayLink(Tunnel(self._output.stdout.read, container.write), container.hang_up)

    def require_started(self) -> None:
        try:
            self.link.wait_until_only_process(0)
        except SandboxError as error:
            raise SandboxError(
                f"The relay did not start in the image {self._image.name}: {self._output.complaint}. "
                "The image that CCR_IMAGE names needs python3, 3.8 or newer."
            ) from error

    def end_with_children(self, segment: Container) -> None:
        """End a segment's container. Its processes are then known to be gone, or this raises."""
        segment.hang_up()
        segment.kill()
        segment.wait()
        # Engines differ on whether a container in a shared PID namespace takes its children with it.
        with suppress(SandboxError):
            if self.link.wait_until_only_process(2):
                return
        self._container.kill()
        self._container.wait()

    def close(self) -> None:
        """End the relay's input, at which it exits."""
        self._container.close()
