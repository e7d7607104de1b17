"""Fits lines to a terminal, whose own wrapping cuts words and lets quoted text reach the left margin."""

import re
from collections.abc import Iterator

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

_MARGIN = re.compile(r" {0,8}(\| )?")


def print_folded(console: Console, text: str) -> None:
    rows = (row for line in text.split("\n") for row in _rows(console, Text.from_ansi(line)))
    console.print(Text("\n").join(rows), soft_wrap=True)


def _rows(console: Console, line: Text) -> Iterator[Text]:
    margin = next(_MARGIN.finditer(line.plain))[0]
    quoted = margin.endswith("| ")
    hanging = margin if quoted else f"{margin}  "
    width = max(console.width - len(hanging), 10)
    # A long path of ours stays in one piece, so that it can be copied.
    whole = not quoted and any(cell_len(word) > width for word in line.plain.split())
    if whole or line.cell_len <= console.width:
        yield line
        return
    for number, row in enumerate(line[len(margin) :].wrap(console, width, overflow="fold")):
        yield Text(hanging if number else margin) + row
