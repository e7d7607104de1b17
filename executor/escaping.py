"""Makes text from a model, a repository or a file safe to show."""

import re

# Controls but for tab and newline, direction overrides, and the surrogates that stand for undecodable bytes.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """Return `text` with each character that a terminal would obey spelled out as an escape."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    """Like `plain`, but also escapes newlines and tabs, so that a name cannot forge a line of its own."""
    return plain(text).replace("\n", "\\n").replace("\t", "\\t")
