"""What `ccr doctor` says of the engine. It starts nothing and pulls nothing."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING

from containers.docker.engine import connect, endpoint, engine_errors, require_local
from containers.docker.preflight import check_limits, has_option
from containers.docker.sandbox import Limits
from containers.errors import SandboxError

if TYPE_CHECKING:
    from docker import APIClient


@dataclass(frozen=True)
class Diagnosis:
    """One line of `ccr doctor`."""

    name: str
    ok: bool
    detail: str
    remedy: str | None = None

    @classmethod
    def failed(cls, name: str, error: Exception) -> "Diagnosis":
        """Make one from an error, whose first sentence is the cause and whose rest is the remedy."""
        cause, _, remedy = str(error).partition(". ")
        return cls(name, False, cause, remedy or None)


def check_engine() -> Iterator[Diagnosis]:
    """Check the endpoint, the engine and the image. It stops at a failure, since each needs the last."""
    step = "endpoint"
    try:
        url = endpoint()
        require_local(url)
        yield Diagnosis(step, True, url)
        step = "engine"
        with closing(connect(url)) as api:
            yield Diagnosis(step, True, _describe(api))
            step = "image"
            yield _check_image(api)
    except SandboxError as error:
        yield Diagnosis.failed(step, error)


def _describe(api: "APIClient") -> str:
    with engine_errors("describe itself"):
        info = api.info()
    check_limits(info, Limits())
    modes = [mode for mode in ("rootless", "selinux", "userns") if has_option(info, mode)]
    return ", ".join([f"version {info.get('ServerVersion')}", str(info.get("Architecture")), *modes])


def _check_image(api: "APIClient") -> Diagnosis:
    from containers.docker.images import default_image, find_image

    if image := find_image(api, name := default_image()):
        return Diagnosis("image", True, f"{name} ({image.architecture})")
    remedy = f"The first run will try to pull it. To do that now: docker pull {name}"
    return Diagnosis("image", False, f"{name} is not on this machine", remedy)
