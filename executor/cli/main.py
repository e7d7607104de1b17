"""The `ccr` command's entry point. It imports nothing early: the guard hook runs before every tool call."""

import sys


def main() -> None:
    args = sys.argv[1:]
    if args[:1] == ["__chain_guard"]:
        sys.exit(_guard_hook(args[1:]))
    try:
        from executor.cli.exit_status import run

        sys.exit(run(args))
    except KeyboardInterrupt:  # before a command had begun, or while its end was being reported
        sys.exit(130)


def _guard_hook(args: list[str]) -> int:
    try:
        from guard.hook import main as judge

        return judge(args)
    except BaseException as error:
        # Claude Code lets the call run after any exit status but 2, even if this message cannot be written.
        try:
            sys.stderr.write(f"ccr's guard failed ({type(error).__name__}), so the call is blocked.\n")
        except Exception:
            return 2
        return 2
