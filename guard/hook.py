"""`ccr __chain_guard [--policy FILE]`: the guard as a PreToolUse command hook.

Claude Code runs the call on any exit status but 2, so every failure here must end in 2.
"""

import json
import os
import sys

from guard.policy import Policy, Refusal

BLOCK = 2


def main(argv: list[str]) -> int:
    """Judge the tool call on stdin. Returns 0 to allow it, or prints the reason and returns BLOCK."""
    try:
        from guard.judge import judge

        raw = sys.stdin.buffer.read()
        decision = judge(_policy(argv), _decode(raw, "The call on stdin"))
    except Refusal as refusal:
        decision = refusal.decision
    except BaseException as error:
        decision = Refusal("error", f"The guard failed ({type(error).__name__}). Tell the user.").decision
    if decision.allowed:
        return 0
    try:
        os.write(2, (decision.reason + "\n").encode(errors="replace"))
    except OSError:
        return BLOCK  # A closed stderr must not turn the block into a crash, which would allow the call.
    return BLOCK


def _decode(raw: bytes, what: str) -> object:
    try:
        return json.loads(raw)
    except ValueError:
        raise Refusal("error", f"{what} is not JSON. Tell the user.") from None


def _policy(argv: list[str]) -> Policy:
    match [part for argument in argv for part in _split_option(argument)]:
        case []:
            return policy_from_environment(os.environ.get("CCR_CHAIN_WORKDIR", ""))
        case ["--policy", file]:
            return read_policy(file)
    raise Refusal("error", "The hook was started wrongly. Usage: ccr __chain_guard [--policy FILE]")


def _split_option(argument: str) -> list[str]:
    return argument.split("=", 1) if argument.startswith("--policy=") else [argument]


def policy_from_environment(workdir: str) -> Policy:
    """Build a policy from the environment variables that CC Run sets. Raises Refusal without a workdir."""
    if not workdir:
        raise Refusal("error", "There is no policy. Set CCR_CHAIN_WORKDIR, or pass --policy FILE.")
    env, home = os.environ, os.path.expanduser("~")
    private = (
        env.get("CCR_HOME") or os.path.join(home, ".ccr"),
        os.path.join(home, ".cc-switch"),
        env.get("CCR_DB"),
        env.get("CCR_PROFILES_DIR"),
    )
    return Policy(
        workdir=os.path.abspath(workdir),
        allow_paths=_lines("CCR_CHAIN_ALLOW_PATHS"),
        deny_commands=_lines("CCR_CHAIN_DENY"),
        home=home,
        tmpdir=env.get("TMPDIR") or None,
        config_dir=env.get("CLAUDE_CONFIG_DIR") or os.path.join(home, ".claude"),
        private_paths=tuple(path for path in private if path),
    )


def _lines(variable: str) -> tuple[str, ...]:
    return tuple(line.strip() for line in os.environ.get(variable, "").split("\n") if line.strip())


def read_policy(file: str) -> Policy:
    """Read a policy from a JSON object with Policy's field names. Raises Refusal if the file is bad."""
    try:
        with open(file, "rb") as opened:
            fields = _decode(opened.read(), f"The policy {file}")
    except OSError as error:
        raise Refusal(
            "error", f"The policy {file} cannot be read: {error.strerror}. Tell the user."
        ) from None
    if not (isinstance(fields, dict) and fields.get("workdir")):
        raise Refusal("error", f"The policy {file} names no workdir. Tell the user.")
    values = {name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()}
    for name, value in values.items():
        if not _fits(name, value):
            raise Refusal("error", f"The policy {file} has an unknown or mistyped {name!r}. Tell the user.")
    return Policy(**values)  # type: ignore[arg-type]


def _fits(name: str, value: object) -> bool:
    """Whether Policy has a field `name`, and `value` is of that field's type."""
    if name not in Policy._fields:
        return False
    default = Policy._field_defaults.get(name, "")
    if value is None:
        return default is None
    if default == () or name in ("allow_tools", "skills"):
        return isinstance(value, tuple) and all(isinstance(entry, str) for entry in value)
    return isinstance(value, bool if isinstance(default, bool) else str)
