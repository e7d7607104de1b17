"""Judges an engine and an image before any model is called. Each refusal names its cause."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from containers.docker.sandbox import CLAUDE, HELPER_LIMITS, Limits, User
from containers.errors import SandboxError
from containers.mounts import OWN_FOLDER

MARKER = f"{OWN_FOLDER}/marker"
IMAGE_PROBE = f"""
if getconf GNU_LIBC_VERSION >/dev/null 2>&1; then libc=glibc
elif set -- /lib/ld-musl-*; [ -e "$1" ]; then libc=musl
elif set -- /lib*/ld-linux*; [ -e "$1" ]; then libc=glibc
fi
[ -f {MARKER} ] && read -r marker <{MARKER}
[ -f {CLAUDE} ] && claude=seen
cgroup=/sys/fs/cgroup
while IFS=: read -r id _ own; do
    [ "$id" = 0 ] && [ -f "$cgroup$own/cgroup.controllers" ] && cgroup=$cgroup$own memory=none pids=none
done </proc/self/cgroup
for file in memory.max memory/memory.limit_in_bytes; do
    [ -r $cgroup/$file ] && read -r memory <$cgroup/$file
done
for file in pids.max pids/pids.max; do [ -r $cgroup/$file ] && read -r pids <$cgroup/$file; done
echo "ccr|$libc|$(command -v bash)|$marker|$(stat -c %u {MARKER})|$claude|$memory|$pids"
"""
"""A shell script that prints one line. The relay's container runs it first, which saves starting another."""

SHARING = (
    "The engine's virtual machine does not share that folder. Add it to the engine's file sharing, "
    "or keep CCR_HOME, ccr and your files under your home folder."
)


@dataclass(frozen=True)
class ImageFacts:
    """What `IMAGE_PROBE` found in a container."""

    libc: str
    bash: str
    marker: str
    owner: str
    """The uid that a file of the user's has in a container."""
    claude: str
    memory: str = ""
    pids: str = ""
    """The limits as the kernel has them, or empty where the container cannot see its cgroup."""

    @classmethod
    def parse(cls, line: bytes) -> "ImageFacts | None":
        tag, *fields = line.decode(errors="replace").strip().split("|")
        return cls(*fields) if tag == "ccr" and len(fields) == 7 else None


def check_limits(info: Mapping[str, Any], limits: Limits) -> None:
    """Raise SandboxError if the engine cannot enforce a limit. It would only warn, and run without it."""
    if info.get("OSType", "linux") != "linux":
        raise SandboxError("The Docker engine runs Windows containers. Switch it to Linux containers.")
    if limits.memory < 6 * 1024**2 or 0 < (limits.cpus or 0) < 0.01:
        raise SandboxError("A container needs at least 6m of memory and 0.01 CPUs. Raise its limits.")
    needed = {"MemoryLimit": "memory", "PidsLimit": "processes"} | (
        {"CpuCfsQuota": "CPUs"} if limits.cpus else {}
    )
    # Podman claims these limits even where it has no cgroup to put them in.
    has_none = info.get("CgroupDriver") == "none" or (
        _is_rootless(info) and str(info.get("CgroupVersion")) in ("1", "v1")
    )
    _refuse_missing(info, [name for key, name in needed.items() if has_none or info.get(key) is False])


def check_limits_inside(facts: ImageFacts, info: Mapping[str, Any]) -> None:
    """Raise SandboxError if the kernel shows that the engine ignored a helper's limits."""
    pairs = {"memory": (facts.memory, HELPER_LIMITS.memory), "processes": (facts.pids, HELPER_LIMITS.pids)}
    _refuse_missing(info, [name for name, (seen, asked) in pairs.items() if seen not in ("", str(asked))])


def _refuse_missing(info: Mapping[str, Any], missing: list[str]) -> None:
    if missing:
        remedy = (
            "A rootless engine needs cgroup v2, with these controllers delegated to your user."
            if _is_rootless(info)
            else "Enable these cgroup controllers in the kernel; `docker info` names them."
        )
        raise SandboxError(f"The Docker engine cannot limit {' or '.join(missing)}. {remedy}")


def _is_rootless(info: Mapping[str, Any]) -> bool:
    return bool(info.get("Rootless")) or has_option(info, "rootless")


def has_option(info: Mapping[str, Any], name: str) -> bool:
    return any(f"name={name}" in option.split(",") for option in info.get("SecurityOptions") or ())


def check_image(name: str, facts: ImageFacts) -> None:
    faults = []
    if facts.libc != "glibc":
        faults.append("is built on musl, as Alpine is" if facts.libc == "musl" else "has no glibc")
    if not facts.bash:
        faults.append("has no bash")
    if faults:
        raise SandboxError(unfit_image(name, " and ".join(faults)))


def unfit_image(name: str, fault: str) -> str:
    return (
        f"The image {name} {fault}. Claude Code needs glibc and bash: "
        "choose an image built on Debian or Ubuntu, such as a `-bookworm` or `-slim` tag."
    )


def check_mounts(facts: ImageFacts, info: Mapping[str, Any], marker: Path, text: str, claude: Path) -> None:
    if facts.marker != text and has_option(info, "selinux"):
        raise SandboxError(
            f"SELinux keeps containers from reading {marker.parent}. Allow it with "
            f"`chcon -Rt container_file_t {marker.parent}`, or look for the denial with `ausearch -m avc`."
        )
    for path, seen in ((marker.parent, facts.marker == text), (claude, facts.claude)):
        if not seen:
            raise SandboxError(f"A container cannot see {path}. {SHARING}")


def container_user(facts: ImageFacts, me: User) -> User:
    """Return the user that a segment must run as, for its new files to belong to `me` on the host."""
    # The file sharing of an engine on macOS gives every new file to the user, whoever made it.
    if sys.platform != "linux" or facts.owner in ("", str(me.uid)):
        return me
    if facts.owner == "0":  # a rootless engine
        return User(0, 0)
    raise SandboxError(
        f"The Docker engine's user mapping shows your files as those of uid {facts.owner}, so a "
        "segment could not write to them. Turn off `userns-remap`, or use a rootless engine of your own."
    )


def advise(error: SandboxError) -> SandboxError:
    """Add the remedy to what the engine said when a container did not start."""
    said = str(error).lower()
    if "bind source path does not exist" in said or "mounts denied" in said or "not shared" in said:
        return SandboxError(f"{error}. {SHARING}")
    if any(sign in said for sign in ("unmapped user", "setgroups", "setresuid", "setuid", "uid_map")):
        return SandboxError(
            f"{error}. A rootless engine needs a range for you in /etc/subuid and /etc/subgid."
        )
    return error
