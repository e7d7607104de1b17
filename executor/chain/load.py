"""Reads a chain file and its input, and reports all that is wrong with them at once."""

import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from executor.chain import placeholders
from executor.chain.chain_checks import check_chain
from executor.chain.document import Document, Node, Unreadable, parse
from executor.chain.problems import Problem, closest, from_validation, quoted
from executor.chain.schema import MAX_SEGMENTS, SETUP_INDEX, Chain, Segment
from executor.chain.segment_checks import check_segment, check_writing
from executor.errors import UsageError

MAX_BYTES = 1 << 20
"""Of a chain file, and of the input."""
MAX_PROBLEMS = 50

_NOT_UTF8 = "This is not UTF-8 text; it may be UTF-16 or a legacy code page. Save it as UTF-8."
_IN_PLACE = (
    "`isolate` is left out, so the segments change your files in place, with nothing to roll back. "
    "Add `isolate: true`, or `isolate: false` if you mean that."
)
_ONLY_AN_ANCHOR = (
    "`{}` sets an anchor, so it is only a place for that anchor and has no other effect. "
    "Rename it to `x-{}`, or set the anchor under such a key and use an alias here."
)
_KEYS_KEPT_WITH_ANCHOR = (
    "name",
    "isolate",
    "workdir",
    "container",
    "copy",
    "allow_sensitive",
    "max_cost_usd",
    "segments",
)
"""The top-level keys that take effect even if they set an anchor.

Older files use any other name as a mere place for anchors, so such a key that sets one has no other effect.
"""
_UNUSED = "No alias uses this anchor, so it is applied nowhere. If the & is text, put the value in quotes."


@dataclass(frozen=True)
class LoadedChain:
    chain: Chain
    warnings: list[str]
    path: Path | None
    """None for a chain that ccr has built itself."""
    root: Node | None = None

    @property
    def warnings_if_isolated(self) -> list[str]:
        """The warnings without the one about `isolate`, for a run that is isolated whatever the file says."""
        return [warning for warning in self.warnings if not warning.endswith(_IN_PLACE)]

    def where(self, index: int, key: str) -> str:
        """`file:line` of a segment's key, or of the segment if it has no such key."""
        if self.root is None:
            return f"segment {self.chain.segment_at(index).name!r}"
        keys = ("setup", key) if index == SETUP_INDEX else ("segments", index, key)
        return f"{self.path}:{self.root.nearest(keys).line}"


def load_chain(path: Path) -> LoadedChain:
    document = _read_document(path)
    root = document.root
    if root is None or not root.entries():
        line = root.line if root else 1
        raise UsageError(
            f"{path}:{line}: A chain file holds `segments:`. `ccr chain init` writes an example."
        )
    data = _with_names(_without_anchor_holders(root.data(), document), path)
    chain, problems = _validate(data, root)
    errors = [
        (line, f"The key {quoted(key)} is repeated; it first stands on line {first}. Remove one.")
        for line, key, first in document.repeated[:MAX_PROBLEMS]
    ]
    errors += _numbered(root, [each for each in problems if not each.warning])
    if errors or chain is None:
        raise UsageError("\n".join(_located(path, errors)))
    warnings = _numbered(root, problems) + [(line, _UNUSED) for line in document.unused_anchors.values()]
    for key in document.anchor_holders.intersection(Chain.file_keys()).difference(data):
        warnings.append((root.nearest([key]).line, _ONLY_AN_ANCHOR.format(key, key)))
    return LoadedChain(chain, _located(path, warnings), path, root)


def read_input(file: str) -> str:
    """The text of `--input-file`, for which `-` is stdin."""
    if file == "-":
        return _decode(sys.stdin.buffer.read(MAX_BYTES + 1), "stdin")
    return _read(Path(file), "input file")


def check_input(chain: Chain, text: str | None) -> None:
    users = (s.name for s in chain.segments if placeholders.INPUT in placeholders.names_in(s.prompt or ""))
    user = next(users, None)
    if text is None:
        if user:
            raise UsageError(
                f"The segment `{user}` uses {{{{input}}}}. Give it with --input or --input-file."
            )
    elif not user:
        raise UsageError(
            "No prompt uses {{input}}, so --input would be ignored. Add it to one, or give none."
        )
    elif not text.strip():
        raise UsageError("The input is empty. Say with --input or --input-file what {{input}} stands for.")
    else:
        # Bytes of an argument that are not UTF-8 arrive as surrogates, which no provider takes.
        _decode(text.encode(errors="surrogatepass"), "--input")


def _read(path: Path, what: str) -> str:
    try:
        with path.open("rb") as file:
            return _decode(file.read(MAX_BYTES + 1), str(path))
    except OSError as error:
        raise UsageError(f"Cannot read the {what} {path}: {error.strerror}. Check the path.") from None


def _decode(raw: bytes, name: str) -> str:
    if len(raw) > MAX_BYTES:
        advice = "Keep long text in a file in the repository, and name that file in the prompt."
        raise UsageError(f"{name} is larger than the limit of 1 MB. {advice}")
    try:
        text = raw.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{name}:{line}: {_NOT_UTF8}") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise UsageError(f"{name}:{line}: {_NOT_UTF8}")
    return text.replace("\r\n", "\n")


def _read_document(path: Path) -> Document:
    try:
        return parse(_read(path, "chain file"))
    except Unreadable as error:
        raise UsageError(f"{path}:{error.line}: {error}") from None


def _without_anchor_holders(data: dict[str, Any], document: Document) -> dict[str, Any]:
    """Drop the top-level keys that only hold YAML anchors, which CC Run ignored."""
    holders = {key for key in document.anchor_holders if not closest(key, _KEYS_KEPT_WITH_ANCHOR, cutoff=0.8)}
    return {key: value for key, value in data.items() if key not in holders and not key.startswith("x-")}


def _with_names(data: dict[str, Any], path: Path) -> dict[str, Any]:
    """Give the chain and its segments their default names, since CC Run asks for none."""
    for number, segment in enumerate(_segments_in(data), 1):
        if isinstance(segment, dict):
            segment["name"] = segment.get("name") or f"segment-{number}"
    stem = path.stem.removesuffix(".chain").strip()
    return data | {"name": data.get("name") or (stem if stem and stem.isprintable() else "chain")}


def _segments_in(data: dict[str, Any]) -> list[Any]:
    return data["segments"] if isinstance(data.get("segments"), list) else []


def _validate(data: dict[str, Any], root: Node) -> tuple[Chain | None, list[Problem]]:
    listed = _segments_in(data)
    if len(listed) > MAX_SEGMENTS:
        message = f"There are {len(listed)} segments, past the limit of {MAX_SEGMENTS}. Split the chain."
        return None, [Problem(["segments"], message)]
    try:
        chain, problems = Chain.model_validate(data), []
    except ValidationError as error:
        chain, problems = None, [from_validation(each) for each in error.errors()[:MAX_PROBLEMS]]
    if data.get("segments") == []:
        problems.append(Problem(["segments"], "`segments` is empty. A chain needs at least one."))
    if data.get("isolate") is None:
        problems.append(Problem([], _IN_PLACE, warning=True))
    if chain:
        problems += check_chain(chain)
    segments = chain.segments if chain else [_without_faulty_keys(segment) for segment in listed]
    for index in range(len(segments)):
        keys = ("segments", index)
        found = [*check_writing(root.nearest(keys)), *check_segment(segments, index)]
        problems += (replace(each, keys=(*keys, *each.keys)) for each in found)
    return chain, problems


def _without_faulty_keys(data: object) -> Segment:
    """Return what is valid of a segment, so that its other faults can be reported too."""
    if not isinstance(data, dict):
        return Segment()
    try:
        return Segment.model_validate(data)
    except ValidationError as error:
        faulty = {each["loc"][0] for each in error.errors()}
        return Segment.model_validate({key: value for key, value in data.items() if key not in faulty})


def _numbered(root: Node, problems: list[Problem]) -> list[tuple[int, str]]:
    return [(root.nearest(each.keys).line, each.message) for each in problems[:MAX_PROBLEMS]]


def _located(path: Path, messages: list[tuple[int, str]]) -> list[str]:
    ordered = sorted(dict.fromkeys(messages), key=lambda message: message[0])
    lines = [f"{path}:{line}: {message}" for line, message in ordered[:MAX_PROBLEMS]]
    if len(lines) == MAX_PROBLEMS:
        lines.append(f"{path}: Only the first {MAX_PROBLEMS} are shown.")
    return lines
