"""Reads PowerShell far enough to tell commands from data. A syntax error only sets `doubt`."""

from __future__ import annotations

import re

from guard.limits import PARSED, Meter
from guard.value import NamedTuple


class Text(NamedTuple):
    text: str
    quoted: bool


class Variable(NamedTuple):
    name: str


class Group(NamedTuple):
    opener: str
    """`(`, `$(`, `@(`, `@{` or `{`."""
    statements: list[Statement]


Token = list[Text | Variable | Group]
COMMA: Token = [Text(",", False)]


class PipelineElement(NamedTuple):
    """One part of a pipeline: a command with its arguments, or an expression."""

    is_command: bool
    tokens: list[Token]
    redirects: list[tuple[str, Token]]


class Statement(NamedTuple):
    assigns: str
    """What it sets, if anything: a variable's name, `key:NAME` in a hashtable, or `function:NAME`.

    A final `+` means that it appends to the variable, and a final `?` that it changes it in another way.
    """
    elements: list[PipelineElement]
    keyword: str = ""
    """The word that it starts with, such as `if` or `throw`, in lower case."""


# PowerShell takes typographic quotes and dashes for plain ones.
_PLAIN_PUNCTUATION = str.maketrans("‘’‚‛“”„–—―\u00a0", "''''\"\"\"--- ")
_BLANKS = re.compile(r"(?s)(?:[ \t\f\v]|`\r?\n|<#.*?(?:#>|\Z))*(?:#[^\r\n]*)?")
_PLAIN = re.compile(r"""[^ \t\f\v\r\n;|&(){},>'"`$@]+""")
_VARIABLE = re.compile(r"\$(?:\{([^}]*)\}?|((?:\w+:(?=\w))?\w+|[$?^]))")
_ASSIGNMENT = re.compile(
    r"(?i)(?:\[[\w.,\[\] \t]{1,199}+)?\$(?:\{(?=[\w: -]{1,99}\})([\w: -]++)\}|([\w:]++))"
    r"((?>(?:[\w.$]|\[[^\[\]()\n]{0,99}+\]|'[^'\n]{0,99}+'|\"[\w -]{0,99}+\"|[ \t]*+,[ \t]*+\$){0,99}))"
    r"(?:[ \t]*+([-+*/%?]{0,2})=|\s++in\b)"
)
_KEYWORD = re.compile(
    r"(?i)(?:(return|throw)|if|elseif|else|while|for|foreach(?=\s*\()|do|until|try|catch|finally|trap|param"
    r"|begin|process|end|using|(switch|class|enum)|(?:function|filter)[ \t]+([\w:-]+))(?![\w./\\-])"
)
_REDIRECT = re.compile(r"([1-6*]?)(?:>&[12]|(>>?))")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


class Parser:
    def __init__(self, text: str, meter: Meter) -> None:
        self.text = text.translate(_PLAIN_PUNCTUATION)
        self.at = 0
        self.meter = meter
        self.doubt = False

    def script(self) -> list[Statement]:
        return self._statements("", "")

    def _peek(self) -> str:
        return self.text[self.at : self.at + 1]

    def _take(self, *tokens: str) -> str:
        token = next((token for token in tokens if self.text.startswith(token, self.at)), "")
        self.at += len(token)
        return token

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.at):
            self.at = match.end()
        return match

    def _skip_lines(self) -> None:
        while self._match(_BLANKS) and self._take("\n", "\r"):
            pass

    def _statements(self, closer: str, holds: str) -> list[Statement]:
        """Read statements up to `closer`, or to the end of the text if that is empty.

        `holds` is "keys" in a hashtable, "labels" where a bare word is not a command (in a `switch`, `class`
        or `enum`), and otherwise empty.
        """
        statements = []
        with self.meter:
            self._skip_lines()
            while self._peek() and not self._take(closer):
                if self._take(")", "}"):
                    self.doubt = True
                elif not self._take(";", "&&", "||"):
                    statements.append(self._statement(holds))
                self._skip_lines()
                self.doubt |= bool(closer) and not self._peek()
        return statements

    def _statement(self, holds: str) -> Statement:
        self.meter.count(2 * PARSED)
        name = ""
        if holds == "keys" and (key := self._match(re.compile(r"""(?:([\w-]++)|'[^']*+'|"[^"]*+")\s*+="""))):
            name = f"key:{key[1]}"
            self._skip_lines()
        while assignment := self._match(_ASSIGNMENT):
            change = "?" if assignment[3] else assignment[4] or ""
            name = (assignment[1] or assignment[2]) + (change if change in ("", "+") else "?")
            self._skip_lines()
        if holds == "labels":
            return Statement(name, [self._element(False)])
        self._match(re.compile(r"(?i)(?:\[\w++\([^(){}]{0,199}+\)\]\s*+){1,9}(?=param\b)"))
        if not (keyword := self._match(_KEYWORD)):
            return Statement(name, self._pipeline(), "")
        if keyword[1]:
            self._match(_BLANKS)
            return Statement(name, self._pipeline(), keyword[1].lower())
        defines = f"function:{keyword[3]}" if keyword[3] else name
        return Statement(defines, [self._clause("labels" if keyword[2] else "")], keyword[0].lower())

    def _clause(self, holds: str) -> PipelineElement:
        """Read what follows a keyword such as `if`, up to the end of its block."""
        tokens: list[Token] = []
        while True:
            self._match(_BLANKS)
            start = self.at
            self._skip_lines()
            if self._take("{"):
                return PipelineElement(False, [*tokens, [Group("{", self._statements("}", holds))]], [])
            if self.at != start or not (token := COMMA if self._take(",") else self._token()):
                return PipelineElement(False, tokens, [])
            tokens.append(token)
            if isinstance(token[0], Group) and not re.compile(r"\s*+[{#]").match(self.text, self.at):
                return PipelineElement(False, tokens, [])

    def _pipeline(self) -> list[PipelineElement]:
        elements = []
        while True:
            called = self._match(re.compile(r"&(?!&)|\.(?=[\s$'\"({])"))
            is_data = re.compile(r"""[$'"(\[@{!+,-]|\d[\d.]*+(?![\w-])""").match(self.text, self.at)
            elements.append(self._element(bool(called) or not is_data))
            if not self._match(re.compile(r"\s*+\|(?!\|)")):
                self._match(re.compile(r"&(?!&)"))
                return elements
            self._skip_lines()

    def _element(self, is_command: bool) -> PipelineElement:
        element = PipelineElement(is_command, [], [])
        while self._match(_BLANKS):
            if redirect := self._match(_REDIRECT):
                if redirect[2]:
                    self._match(_BLANKS)
                    target = self._token()
                    self.doubt |= not target
                    element.redirects.append((redirect[0], target or [Text("", True)]))
            elif self._take(","):
                element.tokens.append(COMMA)
                self._skip_lines()
            elif is_command and (verbatim := self._match(re.compile(r"--% ([^\r\n|]*)"))):
                element.tokens.extend([Text(word, True)] for word in verbatim[1].split())
            elif token := self._token():
                element.tokens.append(token)
            elif not is_command and not element.tokens and self._take("&", "|"):
                self.doubt = True
            else:
                break
        return element

    def _token(self) -> Token:
        parts: Token = []
        while char := self._peek():
            if plain := self._match(_PLAIN):
                parts.append(Text(plain[0], False))
            elif (char == "{" and parts) or (char == "(" and parts and not _calls_a_method(parts)):
                break
            elif opener := self._take("(", "$(", "@(", "@{", "{"):
                closer = ")" if "(" in opener else "}"
                parts.append(Group(opener, self._statements(closer, "keys" if opener == "@{" else "")))
                if opener != "$(" and self._peek() not in (".", "["):
                    break
            elif char in "'\"`$@" and not self.text.startswith(("`\n", "`\r\n"), self.at):
                parts += self._special()
            else:
                break
        return parts

    def _special(self) -> Token:
        if here := self._match(re.compile(r"""@(['"])[ \t]*\r?\n""")):
            return self._here_string(here[1])
        if literal := self._match(re.compile(r"'((?:[^']|'')*)('?)")):
            self.doubt |= not literal[2]
            return [Text(literal[1].replace("''", "'"), True)]
        if self._take('"'):
            return self._expandable('"')
        if variable := self._match(_VARIABLE):
            return [Variable(variable[1] or variable[2] or "")]
        escaped = self._take("`")
        char = self._peek()
        self.at += len(char)
        return [Text(char, bool(escaped))]

    def _here_string(self, quote: str) -> Token:
        end = self.text.find(f"\n{quote}@", self.at - 1)
        self.doubt |= end < 0
        end = len(self.text) if end < 0 else end
        body, self.at = self.text[self.at : end], min(end + 3, len(self.text))
        if quote == "'":
            return [Text(body, True)]
        inner = Parser(body, self.meter)
        parts = inner._expandable("")
        self.doubt |= inner.doubt
        return parts

    def _expandable(self, closer: str) -> Token:
        parts: Token = [Text("", True)]
        while self._peek():
            if plain := self._match(re.compile(r'[^"`$]+')):
                parts.append(Text(plain[0], True))
            elif closer and self._take('""'):
                parts.append(Text('"', True))
            elif self._take(closer):
                return parts
            elif self._take("$("):
                parts.append(Group("$(", self._statements(")", "")))
            elif variable := self._match(_VARIABLE):
                parts.append(Variable(variable[1] or variable[2] or ""))
            else:
                escaped, char = self._take("`"), self._peek()
                parts.append(Text(_ESCAPES.get(char, char) if escaped else char, True))
                self.at += len(char)
        self.doubt |= bool(closer)
        return parts


def _calls_a_method(parts: Token) -> bool:
    last = parts[-1]
    return isinstance(last, Text) and not last.quoted and ("::" in last.text or last.text.startswith("."))
