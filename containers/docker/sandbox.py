"""The settings that confine a container, as the engine takes them. Nothing here talks to an engine."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from containers.mounts import OWN_FOLDER, Share

HOME = f"{OWN_FOLDER}/home"
CONFIG = f"{OWN_FOLDER}/config"
CACHE = f"{OWN_FOLDER}/cache"
CLAUDE = f"{OWN_FOLDER}/bin/claude"
TMP = "/tmp"
SCRATCH = (HOME, CACHE, "/var/tmp", "/dev/shm")
"""The other folders that a segment may write."""
HOSTNAME = "sandbox"
DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
"""What Docker gives an image that sets no PATH."""
_SHARED_MEMORY = 1 << 30  # A browser needs more than the engine's 64 MiB. Only what is used counts as memory.

_TO_CHANGE_USER = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "SETUID", "SETGID"]

Config = dict[str, Any]


@dataclass(frozen=True)
class Limits:
    image: str | None = None
    memory: int = 4 * 1024**3
    """In bytes, with no swap on top."""
    cpus: float | None = None
    pids: int = 1024


HELPER_LIMITS = Limits(memory=256 * 1024**2)


@dataclass(frozen=True)
class Image:
    name: str
    id: str
    architecture: str
    env: Mapping[str, str]


@dataclass(frozen=True)
class User:
    uid: int
    gid: int


def run_labels(run_id: str, home: Path) -> dict[str, str]:
    return {"ccr.run": run_id, "ccr.home": str(home)}


def helper_config(
    image: Image, user: User, argv: Sequence[str], env: Mapping[str, str], shares: Iterable[Share]
) -> Config:
    """A container that runs ccr's own code, in network and PID namespaces of its own."""
    config = _locked_down(image, user, argv, shares, HELPER_LIMITS)
    config["Env"] = [f"{name}={value}" for name, value in env.items()]
    # NetworkDisabled also skips the engine's network set-up, which is half of the time to start.
    config |= {"Hostname": HOSTNAME, "NetworkDisabled": True, "WorkingDir": "/"}
    config["HostConfig"]["NetworkMode"] = "none"
    return config


def segment_config(
    image: Image,
    user: User,
    limits: Limits,
    *,
    relay: str,
    argv: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    shares: Sequence[Share],
) -> Config:
    """A segment's container. It joins the relay's namespaces, so it has loopback alone, and dies with it."""
    config = _locked_down(image, user, argv, shares, limits)
    # A name with no value unsets what the image set.
    config["Env"] = [*(image.env.keys() - env.keys()), *(f"{name}={value}" for name, value in env.items())]
    config["WorkingDir"] = str(cwd)
    own, shared = f"mode=700,uid={user.uid},gid={user.gid}", "mode=1777"
    taken = {mount["Target"] for mount in config["HostConfig"]["Mounts"]}
    config["HostConfig"] |= {
        "NetworkMode": f"container:{relay}",
        "PidMode": f"container:{relay}",
        "Tmpfs": {
            folder: f"rw,exec,nosuid,nodev,{options}"
            for folder, options in ((HOME, own), (CONFIG, own), (TMP, shared), ("/var/tmp", shared))
            if folder not in taken
        },
    }
    return config


def writable_config(
    image: Image, limits: Limits, *, relay: str, env: Mapping[str, str], shares: Sequence[Share]
) -> Config:
    """A container that runs no code of the repository's or the agent's: a service, or apt.

    It starts as its image says, and may write to its own copy of the image and change its user. It has the
    relay's loopback, but processes of its own, which a segment can neither see nor signal.
    """
    config = _locked_down(image, User(0, 0), [""], shares, limits)
    for key in ("Entrypoint", "Cmd", "User"):
        del config[key]
    config["Env"] = [f"{name}={value}" for name, value in env.items()]
    config["HostConfig"] |= {
        "NetworkMode": f"container:{relay}",
        "ReadonlyRootfs": False,
        "CapAdd": [*_TO_CHANGE_USER, "NET_BIND_SERVICE"],
    }
    return config


def _locked_down(
    image: Image, user: User, argv: Sequence[str], shares: Iterable[Share], limits: Limits
) -> Config:
    return {
        "Image": image.id,
        "Entrypoint": [argv[0]],
        "Cmd": list(argv[1:]),
        "User": f"{user.uid}:{user.gid}",
        "Healthcheck": {"Test": ["NONE"]},
        "AttachStdin": True,
        "AttachStdout": True,
        "AttachStderr": True,
        # With StdinOnce, a container sees the end of its input when ccr is killed.
        "OpenStdin": True,
        "StdinOnce": True,
        "HostConfig": {
            "AutoRemove": True,
            "ReadonlyRootfs": True,
            "CapDrop": ["ALL"],
            "SecurityOpt": ["no-new-privileges"],
            "IpcMode": "private",
            "ShmSize": _SHARED_MEMORY,
            "Init": False,
            # Any other driver would write all that passes through the relay to disk.
            "LogConfig": {"Type": "none"},
            "Memory": limits.memory,
            "MemorySwap": limits.memory,
            "NanoCpus": round((limits.cpus or 0) * 1e9),
            "PidsLimit": limits.pids,
            "Ulimits": [{"Name": "core", "Soft": 0, "Hard": 0}],
            "Mounts": _mounts(shares),
        },
    }


def _mounts(shares: Iterable[Share]) -> list[Config]:
    """One mount for each target, outer ones first. Of two at one target, a read-only one wins."""
    ranked = sorted(shares, key=lambda share: share.read_only)
    by_target = {PurePosixPath((share.target or share.source).as_posix()): share for share in ranked}
    return [
        {"Type": "bind", "Source": str(share.source), "Target": str(target), "ReadOnly": share.read_only}
        for target, share in sorted(by_target.items())
    ]


def system_files(user: User, services: Iterable[str] = ()) -> dict[str, str]:
    """The files in /etc that make `whoami`, `localhost` and the names of services work."""
    names = {0: "root", 65534: "nobody"}
    users = {uid: f"{name}:x:{uid}:{uid}::/nonexistent:/bin/false" for uid, name in names.items()}
    users[user.uid] = f"{names.get(user.uid, 'agent')}:x:{user.uid}:{user.gid}::{HOME}:/bin/bash"
    groups = {user.gid: "agent", 0: "root", 65534: "nogroup"}
    return {
        "passwd": "".join(f"{line}\n" for line in users.values()),
        "group": "".join(f"{name}:x:{gid}:\n" for gid, name in groups.items()),
        "hosts": f"127.0.0.1 {' '.join(['localhost', HOSTNAME, *services])}\n::1 localhost\n",
    }
