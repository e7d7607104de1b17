"""The parts of a bash script that bear on what it runs."""

from __future__ import annotations

from guard.value import NamedTuple


class Text(NamedTuple):
    text: str
    quoted: bool


class Parameter(NamedTuple):
    """`${name OPERATOR operand}`. Arithmetic is a parameter with no name."""

    name: str
    operator: str
    operand: Word
    quoted: bool


class Substitution(NamedTuple):
    """A command substitution or, with `as_file`, a process substitution such as `<(…)`."""

    body: Node
    as_file: bool
    quoted: bool


class Array(NamedTuple):
    words: list[Word]


Word = list[Text | Parameter | Substitution | Array]


class Redirect(NamedTuple):
    descriptor: str
    operator: str
    target: Word
    """For a heredoc, its body, which is filled in when the parser gets there."""


class Simple(NamedTuple):
    words: list[Word]
    redirects: list[Redirect]


class Sequence(NamedTuple):
    steps: list[tuple[str, Node]]
    """Each command, with the operator before it: `;`, `&&` or `||`."""


class Pipeline(NamedTuple):
    stages: list[Node]


class Subshell(NamedTuple):
    body: Node
    background: bool


class Branches(NamedTuple):
    """`if` and `case`: bodies that may run, each after its test."""

    choices: list[tuple[Node, Node]]


class While(NamedTuple):
    test: Node
    body: Node


class For(NamedTuple):
    name: str
    values: list[Word]
    body: Node


class Definition(NamedTuple):
    name: str
    body: Node


class Redirected(NamedTuple):
    body: Node
    redirects: list[Redirect]


class Words(NamedTuple):
    """Words that are expanded but not run, as in `[[ … ]]`."""

    words: list[Word]


Node = Simple | Sequence | Pipeline | Subshell | Branches | While | For | Definition | Redirected | Words
