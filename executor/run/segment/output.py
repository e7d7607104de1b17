"""Turns a process's output, of any size, into text in bounded memory."""

import codecs
import re
from collections.abc import Iterable, Iterator

from executor.backends.protocol import Stream
from executor.run.stop import Halt

TAIL = 32_000
MAX_LINE = 32 * 2**20
_HELD_BACK = 4096
_MAX_STRUCTURE = 2**20
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?')


class Tail:
    """The end of a text."""

    def __init__(self) -> None:
        self.text = ""

    def add(self, text: str) -> None:
        self.text = (self.text + text)[-TAIL:]

    def last_lines(self) -> str:
        return "\n".join(self.text[-2000:].rstrip().splitlines()[-10:])


def texts(chunks: Iterable[bytes]) -> Iterator[str]:
    """Pieces that end at a line's end where one is near, so that no key or CRLF is cut in two."""
    held = ""
    for text in codecs.iterdecode(chunks, "utf-8", errors="replace"):
        held += text
        cut = held.rfind("\n") + 1
        if len(held) - cut > _HELD_BACK:
            cut = len(held)
        if cut:
            yield held[:cut]
            held = held[cut:]
    if held:
        yield held


def lines(output: Iterable[tuple[Stream, bytes]], errors: Tail) -> Iterator[str]:
    """The lines of stdout. stderr goes to `errors`."""
    held = bytearray()
    for stream, chunk in output:
        if stream == "stderr":
            errors.add(chunk.decode(errors="replace"))
            continue
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            held += end + b"\n"
            line, held = held.decode(errors="replace"), bytearray()
            if len(line) > _MAX_STRUCTURE and _structure(line) > _MAX_STRUCTURE:
                raise Halt("limit", "Claude Code sent an event with more parts than ccr reads.")
            yield line
        held += rest
        if len(held) > MAX_LINE:
            # Skipping it could hide a tool call that the guard never saw.
            raise Halt(
                "limit", f"Claude Code sent an event of over {MAX_LINE >> 20} MB, which ccr does not read."
            )


def _structure(line: str) -> int:
    """The length of JSON with each string counted as one. Parsed, that part takes thirty times its size."""
    return len(line) - sum(found.end() - found.start() - 1 for found in _STRING.finditer(line))
