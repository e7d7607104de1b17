"""Rewrites a review's bash script so that it fails when any of its commands fails, and names that command.

`set -e` does most of it, but misses two failures: one that is piped into a program such as `tail`, and one
before the end of an `&&` list. `set -o pipefail` is no answer to the first, because it also fails
`command | grep -q text` whenever grep stops reading early. So each such pipe and list is followed by a check.
"""

import posixpath
import re
from typing import Literal

from guard.limits import Meter
from guard.policy import Refusal
from guard.shells.bash.parser import Parser
from guard.shells.bash.syntax import Node, Pipeline, Simple, Text, Words

_PASS_TEXT_ON = """
    tail head tee cat less more pv nl ts tac rev sed sort uniq cut tr fold fmt column expand unexpand paste
    strings col iconv gtail ghead gsed ansi2txt ansifilter
"""
_ASK_A_QUESTION = "[ test grep egrep fgrep rg cmp diff command which type hash"
_ENDS_THE_SCRIPT = re.compile(r"\b(exit|return|break|continue|false)\b")
_OPT_OUT = re.compile(r"(\s*#.*\n)*\s*set +\+e\s*([;#\n]|$)")
_NAMED = "ccr: the command that failed: "
_SIGPIPE = 141

# All on one line, so that bash's messages give the script's own line numbers.
_PRELUDE = " ".join(
    rf"""
    __ccr_check() {{
        __ccr_checked=$1; local count=$2 code; shift 2;
        for code in "${{@: -count}}"; do
            if (( code && (code != {_SIGPIPE} || count == 1) )); then
                __ccr_code=$code; return $__ccr_code;
            fi;
        done;
    }};
    __ccr_report() {{
        case $1 in
            *"__ccr_check '"*) set -- "${{1##*__ccr_check \'}}"; set -- "${{1%\' [0-9]*}}";;
            *__ccr_*) set -- "${{__ccr_checked-}}";;
        esac;
        __ccr_reported=1; printf '\n%s%s\n' '{_NAMED}' "${{1%%$'\n'*}}" >&2 || :;
    }};
    trap 'case $- in *e*) __ccr_report "$BASH_COMMAND";; esac' ERR;
    trap '__ccr_end=$? __ccr_last=$BASH_COMMAND;
        [ $__ccr_end = 0 ] || [ -n "${{__ccr_reported-}}" ] || __ccr_report "$__ccr_last"' EXIT;
    set -eE;
    """.split()
)


Strictness = bool | Literal["pipefail"]
"""True is a review's rules, and "pipefail" is set-up's, under which no pipe at all hides a failure."""


def bash_arguments(script: str, strict: Strictness) -> list[str]:
    if strict == "pipefail":
        return ["-eo", "pipefail", "-c", script]
    return ["-c", strict_script(script) if strict else script]


def strict_script(script: str) -> str:
    """`script` under the rules for a review, unless it starts with `set +e`."""
    if _OPT_OUT.match(script):
        return script
    finder = _Finder(script, Meter(len(script)))
    try:
        finder.script()
    except Refusal:
        finder.doubt = True
    if finder.doubt:  # Its pipes cannot be told apart, so none of them may hide a failure.
        return f"{_PRELUDE} set -o pipefail; {script}"
    insertions = []
    for (start, end), statuses in finder.checks.items():
        name = script[start:end].partition("\n")[0][:300].replace("'", "'\\''")
        # At one place, an inner check closes before an outer one does.
        insertions += [(start, 0, "{ "), (end, -start, f"; __ccr_check '{name}' {statuses}; }}")]
    pieces, done = [f"{_PRELUDE} "], 0
    for at, _, text in sorted(insertions):
        pieces += [script[done:at], text]
        done = at
    return "".join([*pieces, script[done:]])


def failed_command(output: str) -> str | None:
    """The command that a script from `strict_script` named in its output as the one that failed."""
    _, named, rest = output.rpartition(f"\n{_NAMED}")
    return rest.partition("\n")[0].strip() if named else None


class _Finder(Parser):
    """Finds where a script's pipes and `&&` lists could hide a failure."""

    def __init__(self, text: str, meter: Meter) -> None:
        super().__init__(text, meter)
        self.checks: dict[tuple[int, int], str] = {}
        """The start and end of each, with the arguments that give its check the exit statuses."""
        self._blanks_began: dict[int, int] = {}
        self._last_start = 0
        self._negated: set[int] = set()

    def skip_blanks(self) -> None:
        before = self.at
        super().skip_blanks()
        self._blanks_began.setdefault(self.at, before)

    def _end(self) -> int:
        """Where the command that was just read ends, before any blanks and any comment."""
        return self._blanks_began.get(self.at, self.at)

    def _in_background(self) -> bool:
        return self.peek() == "&" and not self.text.startswith("&&", self.at)

    def _statuses_are_read(self) -> bool:
        """Whether the script goes on to look at them itself, which a check would spoil."""
        return "PIPESTATUS" in "".join(self.text[self.at : self.at + 1000].lstrip().split("\n")[:2])

    def _pipeline(self) -> Node:
        before = self.at
        self._skip_prefixes()
        start, node = self.at, super()._pipeline()
        if "!" in self.text[before:start]:
            self._negated.add(id(node))
        if isinstance(node, Pipeline) and not (self._in_background() or self._statuses_are_read()):
            counted = _counted_stages(node)
            if len(counted) > 1:
                self.checks[start, self._end()] = f'{len(counted)} "${{PIPESTATUS[@]}}"'
        self._last_start = start
        return node

    def _chain(self) -> list[tuple[str, Node]]:
        self.skip_blanks()
        start, steps = self.at, super()._chain()
        if len(steps) == 1 or any(operator == "||" for operator, _ in steps) or self._in_background():
            return steps
        # `[ -f x ] && command` and `command && exit 1` are ways to write `if`.
        is_condition = (
            any(self._is_question(node) for _, node in steps[:-1]) or id(steps[-1][1]) in self._negated
        )
        if not (is_condition or _ENDS_THE_SCRIPT.search(self.text[self._last_start : self._end()])):
            self.checks[start, self._end()] = '1 "$?"'
        return steps

    def _is_question(self, node: Node) -> bool:
        judge = _counted_stages(node)[0] if isinstance(node, Pipeline) else node
        return (
            id(node) in self._negated
            or isinstance(judge, Words)
            or _program(judge) in _ASK_A_QUESTION.split()
        )


def _counted_stages(pipeline: Pipeline) -> list[Node]:
    """The programs at its end that only pass text on, after the stage whose text that is."""
    first = len(pipeline.stages) - 1
    while first and _program(pipeline.stages[first]) in _PASS_TEXT_ON.split():
        first -= 1
    return pipeline.stages[first:]


def _program(node: Node) -> str:
    """The name of the program that a simple command runs."""
    for word in node.words if isinstance(node, Simple) else ():
        text = "".join(part.text for part in word if isinstance(part, Text))
        name = posixpath.basename(text)
        if not (re.match(r"\w+=|-", text) or name in ("env", "stdbuf", "nice", "busybox")):
            return name
    return ""
