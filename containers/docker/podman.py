"""Where Podman's copy of the Docker API differs from Docker's own."""

import re
from collections.abc import Mapping
from contextlib import suppress

from docker import APIClient

from containers.docker.engine import engine_errors
from containers.docker.sandbox import DEFAULT_PATH, HOSTNAME, Config, Image
from containers.errors import SandboxError

_HARMLESS = ("HOME", "HOSTNAME", "PATH", "container")


def is_podman(api: APIClient) -> bool:
    with engine_errors("describe itself"):
        return any(
            "podman" in str(each.get("Name")).lower() for each in api.version().get("Components") or ()
        )


class Podman:
    """Rewrites a container's settings so that Podman does with them what Docker would."""

    def __init__(self, api: APIClient, image: Image, labels: Mapping[str, str]) -> None:
        """Podman adds variables of its service's own, so a container that never starts shows which."""
        empty = {"Image": image.id, "Cmd": ["true"], "Labels": labels, "UnsetEnvAll": True}
        with engine_errors("create a container"):
            created = api.create_container_from_config(  # type: ignore[no-untyped-call]
                empty | {"HostConfig": {"NetworkMode": "none"}}
            )["Id"]
            added = api.inspect_container(created)["Config"].get("Env") or ()
        with suppress(OSError):
            api.remove_container(created, force=True, v=True)
        self._added = [name for entry in added if (name := entry.partition("=")[0]) not in _HARMLESS]

    def adapt(self, config: Config, image: Image) -> None:
        # A name with no value does not unset here. It takes the service's value, or the image's.
        given = [entry.partition("=") for entry in config["Env"]]
        unset = {name for name, has_value, _ in given if not has_value}
        env = {
            name: value for name, value in {"PATH": DEFAULT_PATH, **image.env}.items() if name not in unset
        }
        env |= {name: value for name, has_value, value in given if has_value}
        config["Env"] = [f"{name}={value}" for name, value in (dict.fromkeys(self._added, "") | env).items()]
        config["UnsetEnvAll"] = True
        config["Hostname"] = HOSTNAME  # It does not come with the relay's network.
        _protect_paths(config["HostConfig"])
        # It refuses an owner for a tmpfs. Only one user is in the container, so none is needed.
        folders = config["HostConfig"].get("Tmpfs", {})
        for folder, options in folders.items():
            folders[folder] = re.sub(r"mode=700,uid=\d+,gid=\d+", "mode=1777", options)


def _protect_paths(settings: Config) -> None:
    """Podman joins a mount's fields into a line of CSV with no quoting, so a path could add options to it."""
    mounts, settings["Mounts"], settings["Binds"] = settings["Mounts"], [], []
    for mount in mounts:
        paths = f"{mount['Source']} {mount['Target']}"
        if not re.search(r'[,"\r\n]', paths):
            settings["Mounts"].append(mount)
        elif ":" not in paths:
            access = "ro" if mount["ReadOnly"] else "rw"
            settings["Binds"].append(f"{mount['Source']}:{mount['Target']}:{access}")
        else:
            raise SandboxError(
                f"Podman cannot mount {mount['Target']!r}, since it has both a colon and a comma, a quote "
                "or a line break. Rename it."
            )
