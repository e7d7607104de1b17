"""Reads the output of the containers that run ccr's own code: the relay, and the probe of an image."""

import io

from containers.docker.container import Container
from containers.docker.preflight import ImageFacts, unfit_image
from containers.docker.sandbox import Image
from containers.errors import SandboxError


class HelperOutput(io.RawIOBase):
    """A helper's standard output as a file, with the end of its standard error kept aside."""

    def __init__(self, container: Container) -> None:
        self._chunks = container.output()
        self._rest = memoryview(b"")
        self._stderr = b""
        self.stdout = io.BufferedReader(self, 128 * 1024)

    @property
    def complaint(self) -> str:
        return self._stderr.decode(errors="replace").strip() or "it said nothing"

    def read_facts(self, image: Image) -> ImageFacts:
        if facts := ImageFacts.parse(self.stdout.readline(4096)):
            return facts
        raise SandboxError(unfit_image(image.name, f"cannot run a shell script ({self.complaint})"))

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        while not self._rest:
            stream, chunk = next(self._chunks, (None, b""))
            if stream is None:
                return 0
            if stream == "stdout":
                self._rest = memoryview(chunk)
            else:
                self._stderr = (self._stderr + chunk)[-500:]
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size
