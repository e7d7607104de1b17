"""Proves inside a container, before its program starts, that each read-only mount is there and read-only.

Engines that run in a virtual machine have been known to drop a mount that lies inside another.
"""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from containers.docker.preflight import SHARING
from containers.docker.sandbox import Config
from containers.errors import SandboxError

_STATUS = 97
_SAID = re.compile(rb"ccr-(?:mount (\d+)|program)")
# -w alone would take a missing mount for a read-only one, wherever the user may not write anyway.
_SCRIPT = rf"""
table=$'\n'$(</proc/self/mountinfo)
shopt -s dotglob nullglob
is_listed() {{
    local p=${{1//\\/\\134}}; p=${{p// /\\040}}; p=${{p//$'\t'/\\011}}
    [[ $table == *" ${{p//$'\n'/\\012}} ro"[,\ ]* ]]
}}
has_entries() {{ [[ -r $1 ]] || return 0; set -- "$1"/*; (($#)); }}
is_sound() {{
    [[ -e $2 && ! -w $2 ]] && {{ is_listed "$2" || is_listed "$(readlink -f -- "$2")"; }} &&
        case $1 in file) [[ -f $2 ]] ;; filled) has_entries "$2" ;; esac
}}
for ((number = 0; $# && ${{#1}}; number++)); do
    is_sound "$1" "$2" || {{ echo "ccr-mount $number" >&2; exit {_STATUS}; }}
    shift 2
done
shift
type -P -- "$1" >/dev/null || {{ echo ccr-program >&2; exit {_STATUS}; }}
exec -- "$@"
"""


class MountProof:
    def __init__(self, config: Config, bash: str) -> None:
        """Put the proof before the program that `config` starts."""
        self._mounts: Sequence[Config] = [each for each in config["HostConfig"]["Mounts"] if each["ReadOnly"]]
        expected = (word for each in self._mounts for word in (_kind(Path(each["Source"])), each["Target"]))
        self._program = config["Entrypoint"][0]
        # With -p, bash runs no BASH_ENV and takes no function from the environment.
        config["Cmd"] = ["-p", "-c", _SCRIPT, "ccr", *expected, "", *config["Entrypoint"], *config["Cmd"]]
        config["Entrypoint"] = [bash]

    def check(self, status: int, first_output: bytes) -> None:
        if status != _STATUS or not (said := _SAID.match(first_output)):
            return
        if not said[1]:
            raise SandboxError(f"The container has no program {self._program}. Check its image.")
        if int(said[1]) < len(self._mounts):
            raise SandboxError(
                f"The engine did not mount {self._mounts[int(said[1])]['Target']} read-only, so nothing was "
                f"started. Restart the engine, or choose another kind of file sharing. Or: {SHARING}"
            )


def _kind(source: Path) -> str:
    with suppress(OSError), os.scandir(source) as entries:
        return "filled" if any(entries) else "empty"
    return "file" if source.is_file() else "empty"
