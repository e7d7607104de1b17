"""Follows one program: records it, then whatever it would run, write and print."""

from guard.paths import glob_matches, is_glob
from guard.programs.interpreters import language_of, run_file, run_interpreter, run_sources
from guard.programs.launchers import LAUNCHERS, Launch
from guard.programs.printers import PRINTERS
from guard.programs.readers import note_reads
from guard.programs.wrappers import unwrap
from guard.programs.writers import note_writes
from guard.shells.scope import Scope
from guard.shells.trace import UNKNOWN, program_name

_REDLINE_PROGRAMS = ("rm", "git", "dd", "mkfs", "shutdown", "reboot", "poweroff", "halt", "bash", "sh")


def is_assignment(word: str) -> bool:
    name, equals, _ = word.partition("=")
    return bool(equals) and name.removesuffix("+").isidentifier()


def run(scope: Scope, words: list[str], stdin: str, wrapper: str = "") -> str:
    """Add the command `words` and its effects to the trace, and return what it would print.

    Nothing is really run. `wrapper` is the text of the command that started this one, if any.
    """
    if not words:
        return ""
    name, args = _name(words[0]), words[1:]
    scope.record(name, args, words, wrapper)
    # A bare name such as `make` is looked up in PATH, even beside a file of that name.
    if not words[0].isalnum() and (script := scope.content(words[0])) != UNKNOWN:
        run_file(scope, words, script, stdin)
    if (launches := _launches(scope, name, words, stdin)) is not None:
        with scope.trace.meter:
            return "".join(_start(launch, " ".join(words)) for launch in launches) or UNKNOWN
    note_reads(scope, name, args)
    note_writes(scope, name, args, stdin)
    run_sources(scope, name, args)
    if language := language_of(name):
        return run_interpreter(scope, language, args, stdin)
    output = PRINTERS[name](scope, args, stdin) if name in PRINTERS else UNKNOWN
    scope.trace.meter.spend(len(output) // 8)
    return output


def _name(word: str) -> str:
    """Return the name of the program that `word` runs.

    A glob in a folder of programs, as in `/bin/r?`, is taken for the worst program that it could match.
    """
    name = program_name(word)
    if not (is_glob(name) and word.rpartition("/")[0].endswith("bin") and len(name) < 32):
        return name
    return next((program for program in _REDLINE_PROGRAMS if glob_matches(name, program)), name)


def _launches(scope: Scope, name: str, words: list[str], stdin: str) -> list[Launch] | None:
    """Return the commands that the program would start, or None if it is no launcher or wrapper."""
    if name in LAUNCHERS:
        return LAUNCHERS[name](scope, words[1:], stdin)
    if not words[0].strip(UNKNOWN + "/"):
        return [Launch(scope, words[1:], stdin)]  # As in `$SUDO rm …`, it may be a wrapper or nothing.
    return unwrap(scope, name, words[1:], stdin)


def _start(launch: Launch, wrapper: str) -> str:
    scope, words = launch.scope, launch.words
    count = next((at for at, word in enumerate(words) if not is_assignment(word)), len(words))
    if count:
        scope = scope.process()
        scope.variables = {
            name: [value] for name, _, value in (word.partition("=") for word in words[:count])
        }
    return run(scope, words[count:], launch.stdin, wrapper)
