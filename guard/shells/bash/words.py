"""Reads bash's words: quotes, expansions and heredocs."""

from __future__ import annotations

import re

from guard.limits import WORD, Meter
from guard.shells.bash.syntax import Array, Node, Parameter, Substitution, Text, Word
from guard.shells.escapes import unescape

_BLANKS = re.compile(r"(?:[ \t\r]|\\\r?\n)*(?:#.*)?")
_PLAIN = re.compile(r"""[^ \t\r\n;&|<>()'"\\$`]+""")
_QUOTED_PLAIN = re.compile(r"""[^}'"\\$`]+""")
_NAME = re.compile(r"(?a)[\d@*#?$!-]|\w+")

WORD_ENDS = " \t\r\n;&|<>()"


class WordReader:
    """The half of the parser that reads words. A syntax error sets `doubt`, and reading goes on."""

    def __init__(self, text: str, meter: Meter) -> None:
        self.text = text
        self.at = 0
        self.meter = meter
        self.doubt = False
        """Whether the text has a syntax error, or quotes that another shell would pair differently."""
        self._heredocs: list[tuple[str, bool, bool, Word]] = []
        self._in_substitution = False

    def commands(self) -> Node:
        """The commands from here to whatever closes them."""
        raise NotImplementedError

    def script(self) -> Node:
        """The commands of the whole text."""
        raise NotImplementedError

    def peek(self) -> str:
        return self.text[self.at : self.at + 1]

    def take(self, token: str) -> bool:
        found = self.text.startswith(token, self.at)
        if found:
            self.at += len(token)
        return found

    def take_match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.at):
            self.at = match.end()
        return match

    def close(self, token: str) -> None:
        """Consume the closing `token`, or set `doubt` if it is missing."""
        if not self.take(token):
            self.doubt = True

    def skip_blanks(self) -> None:
        self.take_match(_BLANKS)

    def skip_lines(self) -> None:
        self.skip_blanks()
        while self.take("\n"):
            pending, self._heredocs = self._heredocs, []
            for heredoc in pending:
                self._read_heredoc(*heredoc)
            self.skip_blanks()

    def word(self) -> Word:
        """The word that starts here. It is empty if none does."""
        parts: Word = []
        self.meter.count(WORD)
        while char := self.peek():
            if plain := self.take_match(_PLAIN):
                parts.append(Text(plain[0], False))
                if self.peek() == "(":
                    self._bracketed(plain[0], parts)
            elif self.take("<(") or self.take(">("):
                parts.append(Substitution(self._substitution(")"), True, True))
            elif char in WORD_ENDS:
                break
            else:
                self._special(parts, False)
        return parts

    def _bracketed(self, before: str, parts: Word) -> None:
        """Read an array's values or an extended glob into `parts`, if the `(` here starts either."""
        if not (before.endswith("=") or (before[-1] in "?*+@!" and not self.text.startswith("()", self.at))):
            return
        self.at += 1
        words = self._words_to_bracket()
        if before.endswith("="):
            parts.append(Array(words))
        else:
            parts.append(Parameter("", "", [part for word in words for part in word], True))

    def _words_to_bracket(self) -> list[Word]:
        words = []
        with self.meter:
            self.skip_lines()
            while (word := self.word()) or self.take("|"):
                words.append(word)
                self.skip_lines()
        self.close(")")
        return words

    def _special(self, parts: Word, quoted: bool) -> None:
        char = self.peek()
        self.at += 1
        if char == "$":
            self._dollar(parts, quoted)
        elif char == "`":
            parts.append(Substitution(self._backticks(quoted), False, quoted))
        elif char == '"':
            parts += self._quoted('"') or [Text("", True)]
        elif char == "'":
            parts.append(Text(self._up_to("'"), True))
        elif char != "\\":
            parts.append(Text(char, quoted))
        elif not (self.take("\n") or self.take("\r\n")):
            parts.append(Text(self.peek(), True))
            self.at += len(self.peek())

    def _up_to(self, closer: str) -> str:
        end = self.text.find(closer, self.at)
        start, self.at = self.at, len(self.text) if end < 0 else end
        text = self.text[start : self.at]
        self.close(closer)
        return text

    def _escaped_up_to(self, closer: str) -> str:
        match = self.take_match(re.compile(rf"(?s)(?:[^\\{closer}]|\\.)*"))
        self.close(closer)
        return match[0] if match else ""

    def _quoted(self, closer: str) -> Word:
        """Read double-quoted text up to `closer` or, if that is empty, the whole body of a heredoc."""
        parts: Word = []
        while (char := self.peek()) and char != closer:
            if plain := self.take_match(_QUOTED_PLAIN):
                parts.append(Text(plain[0], True))
            elif char in "$`" or (char == "\\" and self.text[self.at + 1 : self.at + 2] in "$`\\\n" + closer):
                self._special(parts, True)
            else:
                parts.append(Text(char, True))
                self.at += 1
        self.close(closer)
        return parts

    def _dollar(self, parts: Word, quoted: bool) -> None:
        if (expression := self.arithmetic()) is not None:
            parts.append(Parameter("", "", expression, True))
        elif self.take("("):
            parts.append(Substitution(self._substitution(")"), False, quoted))
        elif self.take("{ ") or self.take("{|") or self.take("{\n"):
            parts.append(Substitution(self._substitution("}"), False, quoted))
        elif self.take("{"):
            parts.append(self._parameter(quoted))
        elif self.take("["):
            parts.append(Parameter("", "", self._expansions_in(self._up_to("]")), True))
        elif name := self.take_match(_NAME):
            parts.append(Parameter(name[0], "", [], quoted))
        elif not quoted and self.take("'"):
            parts.append(Text(unescape(self._escaped_up_to("'")), True))
        elif quoted or self.peek() != '"':
            parts.append(Text("$", True))

    def _parameter(self, quoted: bool) -> Parameter:
        head = self.take_match(re.compile(r"(\w+|[@*]|)((?:\[[@*\d]+\])?(?::?[-=?+]|%%?|##?|//?|,,|\^\^)?)"))
        assert head
        operand: Word = []
        with self.meter:
            while self.peek() not in ("", "}"):
                if plain := self.take_match(_QUOTED_PLAIN):
                    operand.append(Text(plain[0], quoted))
                elif quoted and self.take("'"):  # These quotes pair up, yet do not stop a substitution.
                    enclosed = self._up_to("'")
                    self.doubt |= '}"' in enclosed  # sh does not pair them, and ends the word there.
                    operand += self._expansions_in(enclosed)
                else:
                    self._special(operand, quoted)
        self.close("}")
        return Parameter(head[1], head[2], operand, quoted)

    def arithmetic(self) -> Word | None:
        """Read `((…))` and return its content. Returns None if none starts here, or it is two subshells."""
        if not self.text.startswith("((", self.at):
            return None
        depth, end = 0, len(self.text)
        for token in re.compile(r"""[()]|\\.|'[^']*'?|"[^"]*"?""").finditer(self.text, self.at + 1):
            depth += {"(": 1, ")": -1}.get(token[0], 0)
            if depth == 0:
                end = token.start()
                break
        self.meter.spend(end - self.at)
        if not self.text.startswith("))", end):
            return None
        start, self.at = self.at + 2, end + 2
        return self._expansions_in(self.text[start:end])

    def _substitution(self, closer: str) -> Node:
        outer = self._heredocs, self._in_substitution
        self._heredocs, self._in_substitution = [], True
        body = self.commands()
        outer[0].extend(self._heredocs)
        self._heredocs, self._in_substitution = outer
        self.close(closer)
        return body

    def _backticks(self, quoted: bool) -> Node:
        escape = r'\\([$`\\"])' if quoted else r"\\([$`\\])"
        inner = type(self)(re.sub(escape, r"\1", self._escaped_up_to("`")), self.meter)
        body = inner.script()
        self.doubt |= inner.doubt
        return body

    def _expansions_in(self, text: str) -> Word:
        inner = type(self)(text, self.meter)
        with self.meter:
            parts = inner._quoted("")
        self.doubt |= inner.doubt
        return parts

    def heredoc(self, strip_tabs: bool) -> Word:
        """Read a heredoc's delimiter. The word returned gets its body after the next newline."""
        start = self.at
        self.word()
        written = self.text[start : self.at]
        delimiter = re.sub(r"""\\(.)|\$?'([^']*)'|\$?"([^"]*)\"""", r"\1\2\3", written)
        body: Word = []
        self._heredocs.append((delimiter, delimiter == written, strip_tabs, body))
        self.doubt |= not written
        return body

    def _read_heredoc(self, delimiter: str, expands: bool, strip_tabs: bool, body: Word) -> None:
        lines = []
        while self.peek():
            start = self.at
            line = self._heredoc_line(expands)
            line = line.lstrip("\t") if strip_tabs else line
            if line.removesuffix("\r") == delimiter:
                break
            if self._in_substitution and line.startswith(delimiter + ")"):
                self.at = self.text.index(")", start + len(delimiter))
                break
            lines.append(line + "\n")
        else:
            self.doubt = True
        body += self._expansions_in("".join(lines)) if expands else [Text("".join(lines), True)]

    def _heredoc_line(self, joins: bool) -> str:
        pieces: list[str] = []
        while True:
            end = self.text.find("\n", self.at)
            line = self.text[self.at : end] if end >= 0 else self.text[self.at :]
            self.at += len(line) + (end >= 0)
            if not (joins and (len(line) - len(line.rstrip("\\"))) % 2):
                return "".join(pieces) + line
            pieces.append(line[:-1])
