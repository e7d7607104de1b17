"""A list on the terminal that narrows as the user types."""

import sys
from collections.abc import Sequence

import click
from prompt_toolkit import Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.data_structures import Point
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import BufferControl, Dimension, FormattedTextControl, HSplit, Layout, Window
from prompt_toolkit.layout.processors import BeforeInput
from prompt_toolkit.output import create_output

_HELP = "Type to filter; arrows move, Enter chooses, Esc cancels."
_ROWS_SHOWN = 12


def choose(title: str, names: Sequence[str], rows: Sequence[str]) -> int:
    """Show `rows`, filter them by `names`, and return the index that was chosen."""
    menu = _Menu(names, rows)
    application: Application[int] = Application(
        layout=menu.layout(f"{title} {_HELP}"),
        key_bindings=menu.keys(),
        output=create_output(sys.stderr),
        erase_when_done=True,
    )
    return application.run()


def ranked(names: Sequence[str], query: str) -> list[int]:
    """The indexes of the names that hold the query: as a whole, at the start, inside, then scattered."""
    wanted = query.strip().casefold()
    found = [
        (name != wanted, not name.startswith(wanted), wanted not in name, index)
        for index, name in enumerate(map(str.casefold, names))
        if _holds_in_order(name, wanted)
    ]
    return [index for *_, index in sorted(found)]


def _holds_in_order(name: str, letters: str) -> bool:
    rest = iter(name)
    return all(letter in rest for letter in letters)


class _Menu:
    def __init__(self, names: Sequence[str], rows: Sequence[str]) -> None:
        self.names, self.rows = names, rows
        self.shown = ranked(names, "")
        self.position = 0
        self.query = Buffer(multiline=False, on_text_changed=self._narrow)

    def layout(self, heading: str) -> Layout:
        entry = Window(BufferControl(self.query, input_processors=[BeforeInput("> ")]), height=1)
        listing = FormattedTextControl(self._lines, get_cursor_position=lambda: Point(0, self.position))
        windows = [
            Window(FormattedTextControl(heading), wrap_lines=True, dont_extend_height=True),
            entry,
            Window(listing, height=Dimension(max=_ROWS_SHOWN), dont_extend_height=True),
        ]
        return Layout(HSplit(windows), focused_element=entry)

    def keys(self) -> KeyBindings:
        keys = KeyBindings()
        keys.add("enter")(self._accept)
        for key in ("up", "c-p", "s-tab"):
            keys.add(key)(lambda _: self._move(-1))
        for key in ("down", "c-n", "tab"):
            keys.add(key)(lambda _: self._move(1))
        for key in ("escape", "c-c", "c-d"):
            keys.add(key, eager=True)(lambda event: event.app.exit(exception=click.Abort()))
        return keys

    def _lines(self) -> StyleAndTextTuples:
        lines: StyleAndTextTuples = []
        for row, index in enumerate(self.shown):
            style, mark = ("reverse", ">") if row == self.position else ("", " ")
            lines.append((style, f"{mark} {self.rows[index]}\n"))
        return lines or [("", "  Nothing matches.")]

    def _narrow(self, query: Buffer) -> None:
        self.shown, self.position = ranked(self.names, query.text), 0

    def _move(self, step: int) -> None:
        self.position = (self.position + step) % max(len(self.shown), 1)

    def _accept(self, event: KeyPressEvent) -> None:
        if self.shown:
            event.app.exit(result=self.shown[self.position])
