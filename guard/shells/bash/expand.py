"""Turns bash's words into arguments. Globs stay as they are written."""

import re
from collections.abc import Callable

from guard.braces import expand_braces
from guard.shells.bash.syntax import Array, Node, Parameter, Substitution, Text, Word
from guard.shells.scope import Scope
from guard.shells.trace import UNKNOWN, in_unknown_folder

_MARK = "\1"


class Expander:
    """Expands words in a scope. `follow` is given the body of each `$(…)`, and returns its output."""

    def __init__(self, scope: Scope, follow: Callable[[Node], str]) -> None:
        self.scope = scope
        self._follow = follow

    def arguments(self, words: list[Word]) -> list[str]:
        found = []
        for word in words:
            if len(word) == 1 and isinstance(part := word[0], Text) and _is_plain(part):
                found.append(part.text)
            else:
                found += [field for form in self._braces(word) for field in self._fields(self._tilde(form))]
        return found

    def text(self, word: Word) -> str:
        """Expand a word without splitting it, as bash does for an assignment's value or a heredoc."""
        return "".join(" ".join(self._values(part)) for part in self._tilde(word))

    def _braces(self, word: Word) -> list[Word]:
        bare = [part.text if isinstance(part, Text) and not part.quoted else _MARK for part in word]
        if not any("{" in text for text in bare):
            return [word]
        marked = "".join(f"{_MARK}{at}{_MARK}" if _MARK in text else text for at, text in enumerate(bare))
        return [
            [
                word[int(text)] if at % 2 else Text(text, False)
                for at, text in enumerate(form.split(_MARK))
                if text
            ]
            for form in expand_braces(marked, self.scope.trace.meter)
        ]

    def _tilde(self, word: Word) -> Word:
        if not (word and isinstance(first := word[0], Text) and not first.quoted and "~" in first.text):
            return word
        if not (match := re.fullmatch(r"(\w+=|)~([\w.+-]*)(/.*|)", first.text)):
            return word
        variable = {"": "HOME", "+": "PWD", "-": "OLDPWD"}.get(match[2])
        home = self.scope.text_of(variable) if variable else f"/~{match[2]}"
        return [Text(match[1] + home + match[3], True), *word[1:]]

    def _fields(self, word: Word) -> list[str]:
        fields: list[list[str]] = [[]]
        for part in word:
            splits = isinstance(part, Parameter | Substitution) and not part.quoted
            for index, value in enumerate(self._values(part)):
                for place, piece in enumerate(self._split(value) if splits else [value]):
                    if index or place:
                        fields.append([])
                    if piece or not splits:
                        fields[-1].append(piece)
        return ["".join(pieces) for pieces in fields if pieces]

    def _split(self, value: str) -> list[str]:
        separators = self.scope.text_of("IFS")[:16].replace(UNKNOWN, " \t\n")
        for separator in separators[1:]:
            value = value.replace(separator, separators[0])
        return value.split(separators[0]) if separators else [value]

    def _values(self, part: Text | Parameter | Substitution | Array) -> list[str]:
        if isinstance(part, Text):
            values = [part.text]
        elif isinstance(part, Parameter):
            values = self._parameter(part)
        elif isinstance(part, Array):
            values = self.arguments(part.words)
        elif part.as_file:
            values = [f"/dev/fd/{100 + len(self.scope.trace.files)}"]
            self.scope.remember_content(values[0], self._follow(part.body))
        else:
            values = [self._follow(part.body).rstrip("\n")]
        self.scope.trace.meter.spend(len(values) + sum(map(len, values)))
        return values

    def _parameter(self, parameter: Parameter) -> list[str]:
        operand = self.text(parameter.operand)
        subscript, _, operator = parameter.operator.removeprefix("[").rpartition("]")
        values = self._lookup(parameter.name, subscript)
        match operator.lstrip(":"):
            case "" if not operand:
                return values
            case "?":
                return values
            case "-" | "=" as default:
                if values == [UNKNOWN] or not any(values):
                    values = [in_unknown_folder(operand) if any(values) else operand]
                if default == "=" and not subscript:
                    self.scope.variables[parameter.name] = values
                return values
        self.scope.trace.meter.spend(sum(map(len, values)) * (1 + len(operand) // 16))
        return [_edited(value, operator, operand) for value in values] if parameter.name else [UNKNOWN]

    def _lookup(self, name: str, subscript: str) -> list[str]:
        if name in ("@", "*"):
            name, subscript = "@", name
        elif name.isdecimal() and int(name[:9]) > 0:
            name, subscript = "@", str(int(name[:9]) - 1)
        values = self.scope.get(name) if name else [UNKNOWN]
        if subscript in ("@", "*"):
            return values if subscript == "@" else [" ".join(values)]
        index = int(subscript[:9]) if subscript.isdecimal() else 0
        return values[index : index + 1] or [UNKNOWN if UNKNOWN in values[-1:] else ""]


def _edited(value: str, operator: str, pattern: str) -> str:
    """Apply an operator such as the `%` of `${name%pattern}` to `value`.

    Returns UNKNOWN unless the pattern is plain text, with at most a `*` at its unanchored end.
    """
    text = pattern.removeprefix("*") if "#" in operator else pattern.removesuffix("*")
    if UNKNOWN in value or set(pattern if "/" in operator else text) & {"*", "?", "[", UNKNOWN}:
        return UNKNOWN
    if operator in (",,", "^^"):
        return value.lower() if operator == ",," else value.upper()
    if operator in ("/", "//") and pattern[:1] not in "/#%":
        old, _, new = pattern.partition("/")
        return value.replace(old, new, 1 if operator == "/" else -1)
    if operator not in ("#", "##", "%", "%%") or not text:
        return UNKNOWN
    if text == pattern or text not in value:
        return value.removeprefix(text) if "#" in operator else value.removesuffix(text)
    before, _, after = value.partition(text) if operator in ("#", "%%") else value.rpartition(text)
    return after if "#" in operator else before


def _is_plain(part: Text) -> bool:
    return part.quoted or not ("{" in part.text or "~" in part.text)
