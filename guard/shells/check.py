"""Puts a shell command through the three gates."""

from guard.fence import fence_for
from guard.gates import cd, command, path
from guard.limits import MAX_COMMAND_BYTES, Meter
from guard.paths import paths_for
from guard.policy import Policy, Refusal
from guard.shells.scope import Scope
from guard.shells.script import follow_script
from guard.shells.trace import Trace, in_unknown_folder


def check_command(policy: Policy, language: str, text: str, cwd: str, rules: list[str] | None) -> None:
    trace = trace_command(policy, language, text, cwd)
    fence = fence_for(policy)
    command.check(policy, text, trace, rules)
    cd.check(fence, trace)
    path.check_shell(fence, trace)


def trace_command(policy: Policy, language: str, text: str, cwd: str) -> Trace:
    """Return what the command `text` would do, without running it. Raises Refusal if it is too large."""
    if len(text.encode(errors="replace")) > MAX_COMMAND_BYTES:
        raise Refusal("error", "The command is over 1 MB. Put long text in a file with the Write tool.")
    scope = Scope(Trace(paths_for(policy), Meter(len(text))), cwd)
    known = {
        "IFS": " \t\n",
        "SHELL": in_unknown_folder("sh"),
        "BASH": in_unknown_folder("bash"),
        "COMSPEC": in_unknown_folder("cmd"),
    }
    known |= {"HOME": policy.home or "/~", "USERPROFILE": policy.home}
    known |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), policy.tmpdir or "")
    scope.variables = {name: [value] for name, value in known.items() if value}
    follow_script(scope, language, text)
    return scope.trace
