"""Splits Claude Code's output into its events, one a line, in bounded memory."""

import re
from collections.abc import Callable, Iterable, Iterator

from executor.agent.errors import AgentError
from executor.backends.protocol import Stream

MAX_LINE = 6 * 2**20
"""Counted after its long strings are cut."""
MAX_STRING = 2 * 2**20
"""An edit's event holds the whole file, of which ccr needs nothing."""
_CROWDED, _MAX_STRING_WHEN_CROWDED = 3 * 2**20, 200
"""One emoji makes text take four times its size, so a line that is long already keeps less of each string."""
_MAX_STRUCTURE = 2**20
_STRING_CONTENT = re.compile(rb'(?:[^"\\]++|\\.)*+', re.DOTALL)


def event_lines(output: Iterable[tuple[Stream, bytes]], on_stderr: Callable[[str], None]) -> Iterator[str]:
    """Yield the lines of stdout. Raises AgentError at one that is too large to parse safely."""
    line = _Line()
    for stream, chunk in output:
        if stream == "stderr":
            on_stderr(chunk.decode(errors="replace"))
            continue
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            line.add(end)
            text, line = line.text(), _Line()
            yield text
        line.add(rest)


class _Line:
    """A line of JSON as it arrives. Once it is long, its long strings are cut."""

    def __init__(self) -> None:
        self._kept, self._unread = bytearray(), bytearray()
        self._structure = 0
        self._string: int | None = None
        """How long the string is so far, inside one."""
        self._room = MAX_STRING

    def add(self, data: bytes) -> None:
        self._unread += data
        if self._kept or len(self._unread) > _MAX_STRUCTURE:
            self._read()

    def text(self) -> str:
        self._kept += self._unread + b"\n"
        return self._kept.decode(errors="replace")

    def _read(self) -> None:
        data, at = bytes(self._unread), 0
        while at < len(data):
            if self._string is None:
                end = data.find(b'"', at) + 1
                self._string, end = (0, end) if end else (None, len(data))
                self._room = MAX_STRING if len(self._kept) < _CROWDED else _MAX_STRING_WHEN_CROWDED
                self._structure += end - at
                self._kept += data[at:end]
            else:
                end = at + len(next(_STRING_CONTENT.finditer(data, at))[0])
                self._add_to_string(data[at:end])
                if data[end : end + 1] != b'"':  # The rest is nothing, or the first half of an escape.
                    at = end
                    break
                self._kept += b'"'
                self._string, end = None, end + 1
            at = end
        self._unread = bytearray(data[at:])
        # Skipping the event could hide a tool call that the guard never saw.
        if self._structure > _MAX_STRUCTURE:  # Parsed, this part takes thirty times its size.
            raise AgentError("Claude Code sent an event with more parts than ccr reads.", is_limit=True)
        if len(self._kept) > MAX_LINE:
            message = f"Claude Code sent an event of over {MAX_LINE >> 20} MB, which ccr does not read."
            raise AgentError(message, is_limit=True)

    def _add_to_string(self, piece: bytes) -> None:
        assert self._string is not None
        if self._string > self._room:
            return
        self._kept += next(_STRING_CONTENT.finditer(piece, 0, self._room + 2 - self._string))[0]
        self._string += len(piece)
        if self._string > self._room:
            self._kept += b"0000 [cut]"  # The zeros complete a Unicode escape that the cut has split.
