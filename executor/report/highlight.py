"""Syntax colours for a diff, as pieces of text that the page escapes like any other."""

from itertools import groupby
from pathlib import PurePosixPath

from pygments import token
from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename

MAX_LINES = 5000
MAX_WIDTH = 240
MAX_FILE_TYPES = 50

_STYLES = (
    (token.Comment, "comment"),
    (token.String, "string"),
    (token.Number, "number"),
    (token.Keyword, "keyword"),
    (token.Operator.Word, "keyword"),
    (token.Name.Function, "name"),
    (token.Name.Class, "name"),
    (token.Name.Tag, "name"),
    (token.Name.Decorator, "name"),
    (token.Name.Builtin, "number"),
)


class Highlighter:
    """Lexes short lines one by one: a hunk may start inside a string, and long text can stall a lexer."""

    def __init__(self) -> None:
        self._lexers: dict[str, Lexer | None] = {}
        self._lines = 0

    def pieces(self, path: str, line: str) -> list[tuple[str, str]]:
        """Each piece's style, which may be empty, and its text. Together they are `line`."""
        text = line.removesuffix("\r")
        ending = [("comment", "\r")] if text != line else []
        if self._lines >= MAX_LINES or len(text) > MAX_WIDTH or not (lexer := self._lexer(path)):
            return [("", text), *ending]
        self._lines += 1
        runs = groupby(lexer.get_tokens_unprocessed(text + "\n"), key=lambda found: _style(found[1]))
        pieces = [(style, "".join(found[2] for found in run).removesuffix("\n")) for style, run in runs]
        # A reviewer must see the line as it is, whatever a lexer makes of it.
        faithful = "".join(piece for _, piece in pieces) == text
        return (pieces if faithful else [("", text)]) + ending

    def _lexer(self, path: str) -> Lexer | None:
        file = PurePosixPath(path)
        name = f"file{file.suffix}" if file.suffix else file.name
        if name not in self._lexers and len(self._lexers) < MAX_FILE_TYPES:
            found = find_lexer_class_for_filename(name)
            self._lexers[name] = found() if found else None
        return self._lexers.get(name)


def _style(kind: token._TokenType) -> str:
    return next((style for family, style in _STYLES if token.is_token_subtype(kind, family)), "")
