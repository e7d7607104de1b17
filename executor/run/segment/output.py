"""Turns a process's output, of any size, into text in bounded memory."""

import codecs
from collections.abc import Iterable, Iterator

TAIL = 32_000
_HELD_BACK = 4096


class Tail:
    """Keeps only the end of a growing text."""

    def __init__(self) -> None:
        self.text = ""

    def add(self, text: str) -> None:
        self.text = (self.text + text)[-TAIL:]

    def last_lines(self) -> str:
        return "\n".join(self.text[-2000:].rstrip().splitlines()[-10:])


def texts(chunks: Iterable[bytes]) -> Iterator[str]:
    """Decode `chunks` into pieces that end at a line break if one is near, so that no key is split."""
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
