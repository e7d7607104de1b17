"""Reads a git patch of any size into files and numbered lines, and keeps only what a page can hold."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

MAX_FILES = 1000
MAX_LINES = 20_000
MAX_FILE_LINES = 2000
MAX_TEXT = 4 << 20
MAX_WIDTH = 1000
MAX_READ = 128 << 20

_LONGEST_HEADER = 40_000  # two paths of 4,096 bytes, each byte escaped
_HUNK = re.compile(rb"@@ -(\d+)(?:,\d+)? \+(\d+)")
_MODES = {b"100755": "executable", b"120000": "link", b"160000": "submodule"}

Kind = Literal["added", "removed", "context", "note"]


@dataclass(frozen=True)
class Line:
    kind: Kind
    text: str
    old: int | None = None
    new: int | None = None
    cut: bool = False


@dataclass
class File:
    path: str
    kind: str = "modified"
    notes: list[str] = field(default_factory=list)
    added: int = 0
    removed: int = 0
    lines: list[Line] = field(default_factory=list)
    left_out: int = 0


@dataclass
class Patch:
    files: list[File] = field(default_factory=list)
    """The first MAX_FILES of the `count` files."""
    count: int = 0
    added: int = 0
    removed: int = 0
    whole: bool = True
    """False if it was too long to read to its end, so that the totals are too low."""


def read_patch(chunks: Iterable[bytes]) -> Patch:
    reader, unfinished, size = _Reader(), b"", 0
    for chunk in _pieces(chunks):
        *lines, unfinished = (unfinished + chunk).split(b"\n")
        unfinished = unfinished[:_LONGEST_HEADER]
        for line in lines:
            reader.read(line)
        if (size := size + len(chunk)) > MAX_READ:
            reader.patch.whole = False
            break
    return reader.patch


def _pieces(chunks: Iterable[bytes], size: int = 1 << 16) -> Iterator[bytes]:
    return (chunk[start : start + size] for chunk in chunks for start in range(0, len(chunk), size))


class _Reader:
    def __init__(self) -> None:
        self.patch = Patch()
        self.file = File("")
        self.in_hunk = False
        self.old = self.new = self.lines_kept = self.text_kept = 0

    def read(self, line: bytes) -> None:
        """Each line of a file's content has a sign before it, so none can pass for a header."""
        if line.startswith(b"diff --git "):
            self.start_file(line.removeprefix(b"diff --git "))
        elif hunk := _HUNK.match(line):
            self.in_hunk, self.old, self.new = True, int(hunk[1]), int(hunk[2])
            self.keep("note", line)
        elif self.in_hunk:
            self.content(line[:1], line[1:])
        else:
            self.header(line)

    def start_file(self, names: bytes) -> None:
        # The two names are alike, but for a rename, whose own header then corrects this.
        self.file, self.in_hunk = File(_name(names[len(names) // 2 + 1 :])[2:]), False
        self.patch.count += 1
        if self.patch.count <= MAX_FILES:
            self.patch.files.append(self.file)

    def header(self, line: bytes) -> None:
        file = self.file
        if line.startswith((b"new file mode ", b"deleted file mode ")):
            file.kind = "added" if line.startswith(b"new") else "deleted"
        if line.startswith((b"new file mode ", b"index ")) and (mode := _MODES.get(line.split()[-1])):
            file.notes.append(mode)
        elif line.startswith(b"new mode "):
            file.notes.append("made executable" if line.endswith(b"755") else "no longer executable")
        elif line.startswith(b"rename from "):
            file.notes.append(f"from {_name(line.removeprefix(b'rename from '))}")
        elif line.startswith(b"rename to "):
            file.kind, file.path = "renamed", _name(line.removeprefix(b"rename to "))
        elif line.startswith((b"GIT binary patch", b"Binary files ")):
            file.notes.append("binary")

    def content(self, sign: bytes, text: bytes) -> None:
        if sign == b"+":
            self.keep("added", text, new=self.new)
            self.new += 1
            self.file.added += 1
            self.patch.added += 1
        elif sign == b"-":
            self.keep("removed", text, old=self.old)
            self.old += 1
            self.file.removed += 1
            self.patch.removed += 1
        elif sign == b"\\":
            self.keep("note", text.strip())
        else:
            self.keep("context", text, self.old, self.new)
            self.old += 1
            self.new += 1

    def keep(self, kind: Kind, raw: bytes, old: int | None = None, new: int | None = None) -> None:
        full = self.lines_kept >= MAX_LINES or self.text_kept >= MAX_TEXT
        if full or len(self.file.lines) >= MAX_FILE_LINES:
            self.file.left_out += 1
            return
        text = raw.decode(errors="backslashreplace")
        self.file.lines.append(Line(kind, text[:MAX_WIDTH], old, new, cut=len(text) > MAX_WIDTH))
        self.lines_kept += 1
        self.text_kept += min(len(text), MAX_WIDTH)


def _name(raw: bytes) -> str:
    """git writes an unusual name as a C string."""
    if raw.startswith(b'"'):
        raw = raw[1:-1].decode("unicode_escape", errors="replace").encode("latin-1", errors="replace")
    return raw.decode(errors="backslashreplace")
