"""Makes Claude Code run commands in bash, and keeps the user's start-up files out of that bash.

Left alone, Claude Code runs `$SHELL`. It first takes a snapshot of a login shell in which it has sourced
`~/.bashrc`, and loads that before each command. bash also reads `~/.bashrc` when its input is a socket.
"""

import os
import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from executor.backends.protocol import SegmentEnvironment

_WRAPPER = """\
#!{interpreter}
export SHELL={bash}{shortcut}
case "$1 $2 $3" in
"-c -l "*SNAPSHOT_FILE=*) set -- -c "enable -n source; $3" ;;
esac
exec {bash} --noprofile --norc "$@"
"""
_RUN_IN_WRAPPER = """; if [[ $# = 2 && $1 = -c && -z $BASH_ENV ]]; then \
set +p; BASH_EXECUTION_STRING=$2; shift 2; eval "$BASH_EXECUTION_STRING"; exit; fi"""
"""The wrapper is a bash that has read no start-up file, so a plain command needs no second one."""
_RESTORE_HOME = """\
export HOME={home}
unset BASH_ENV
if shopt -q login_shell && [[ $BASH_EXECUTION_STRING == *SNAPSHOT_FILE=* ]]; then enable -n source; fi
"""


def prepare_shell(environment: SegmentEnvironment) -> dict[str, str]:
    """Write the files that the agent's shell needs, and return the variables that name them."""
    if environment.unseen:  # A sandbox has a new, empty home folder.
        return {"CLAUDE_CODE_SHELL": environment.env["SHELL"]}
    folder = Path(environment.config_dir, "shell")
    folder.mkdir(exist_ok=True)
    if sys.platform == "win32":
        return _stand_in_home(folder, environment)
    bash = environment.env["SHELL"]
    wrapper = folder / "bash"  # Claude Code tells a shell's kind by its name.
    # With -p, bash reads no BASH_ENV. A `#!` line cannot hold a space.
    is_nameable = os.path.isfile(bash) and " " not in bash
    interpreter, shortcut = (f"{bash} -p", _RUN_IN_WRAPPER) if is_nameable else ("/bin/sh", "")
    text = _WRAPPER.format(interpreter=interpreter, bash=shlex.quote(bash), shortcut=shortcut)
    wrapper.write_bytes(os.fsencode(text))
    wrapper.chmod(0o700)
    if os.access(wrapper, os.X_OK):
        return {"CLAUDE_CODE_SHELL": str(wrapper)}
    return {"CLAUDE_CODE_SHELL": bash, **_stand_in_home(folder, environment)}


def lead_path_to(programs: Sequence[Path], folder: Path, *, first: bool) -> dict[str, str]:
    """Put `programs` on the shell's PATH by a file in `folder`. Returns the variable that names it."""
    if not programs:
        return {}
    # Git Bash spells C:/ as /c/, since a colon would end the entry.
    spelled = (
        re.sub(r"^([A-Za-z]):", lambda drive: f"/{drive[1].lower()}", path.as_posix()) for path in programs
    )
    added, script = shlex.quote(":".join(spelled)), folder / "path.sh"
    script.write_bytes(
        os.fsencode(f'export PATH={added}:"$PATH"\n' if first else f'export PATH="$PATH":{added}\n')
    )
    return {"CLAUDE_ENV_FILE": str(script)}


def _stand_in_home(folder: Path, environment: SegmentEnvironment) -> dict[str, str]:
    """For where no script can wrap bash: on Windows, and on a file system that is mounted `noexec`.

    bash starts with `folder` as its home, finds no start-up file there, and is then given the real one.
    """
    home = Path(environment.env.get("HOME", environment.home)).as_posix()
    restore = folder / "restore-home.sh"
    restore.write_bytes(os.fsencode(_RESTORE_HOME.format(home=shlex.quote(home))))
    # PowerShell keeps the stand-in, and a git that it starts still needs the user's settings.
    (folder / ".gitconfig").write_bytes(os.fsencode(f'[include]\npath = "{home}/.gitconfig"\n'))
    # A bash that takes itself for the outermost one may read `.bashrc` in place of BASH_ENV.
    return {"HOME": str(folder), "BASH_ENV": restore.as_posix(), "SHLVL": "1"}
