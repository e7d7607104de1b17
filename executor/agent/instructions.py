"""Finds the instructions that Claude Code would load from a repository, whose own loader follows links out.

Those of the starting folder and the folders above it are given at the start. Those of a folder below, and the
rules that name `paths`, are given when the agent first touches a file that they cover.
"""

import mimetypes
import os
import posixpath
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from executor.agent.markdown import as_list, split_front_matter, text_and_imports
from executor.workspace.file_stamps import work_files
from executor.workspace.safe_files import escapes_root, parents_of, read_start
from guard.braces import expand_braces
from guard.limits import Meter
from guard.policy import Refusal

MAX_BYTES = 200_000
"""Of one file."""
MAX_FILES = 200
"""Of one folder's instructions, with all that they import."""
MAX_TOTAL = 1_000_000
"""The most characters that one agent is given."""
_MAX_IMPORT_DEPTH = 4
MAIN_FILE = "CLAUDE.md"
_CLAUDE_FILES = (MAIN_FILE, ".claude/CLAUDE.md", "CLAUDE.local.md")
_AGENTS_FILES = ("AGENTS.md", ".claude/AGENTS.md")
_RULES = ".claude/rules"


@dataclass(frozen=True)
class Instruction:
    """Part of the run record's format."""

    path: str
    text: str
    patterns: Sequence[str] = ()
    """If it has any, it covers only the files of its folder that they match."""
    is_fallback: bool = False
    """It comes from an AGENTS.md, which counts only if the run starts under no CLAUDE.md."""
    is_claude_file: bool = False


@dataclass(frozen=True)
class InstructionFiles:
    """Reads instructions below `root`. No link and no import leads it out of there."""

    root: Path
    spellings: Sequence[Path] = ()
    """The other paths by which an absolute import may name `root`."""

    def of_folder(self, folder: str) -> list[Instruction]:
        def named(names: Iterable[str]) -> list[str]:
            return [path for name in names if (path := self._real(posixpath.join(folder, name)))]

        seen, own = set[str](), named(_CLAUDE_FILES)
        return [
            *(each for path in own for each in self.with_imports(path, seen, is_claude_file=True)),
            *(
                each
                for path in ([] if own else named(_AGENTS_FILES))
                for each in self.with_imports(path, seen, is_fallback=True)
            ),
            *(each for path in self._rules(folder) for each in self.with_imports(path, seen, is_rule=True)),
        ]

    def of_all_folders(self) -> dict[str, list[Instruction]]:
        names = {"CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude"}
        paths = (path.split("/") for path, _ in work_files(self.root))
        folders = {"/".join(parts[:at]) for parts in paths for at, name in enumerate(parts) if name in names}
        return {folder: found for folder in sorted(folders) if (found := self.of_folder(folder))}

    def with_imports(
        self, path: str, seen: set[str], depth: int = 0, *, is_rule: bool = False, **kind: bool
    ) -> Iterator[Instruction]:
        if (
            path in seen
            or len(seen) >= MAX_FILES
            or (content := read_start(self.root, path, MAX_BYTES)) is None
        ):
            return
        seen.add(path)
        if "\0" in content or str(mimetypes.guess_type(path)[0]).startswith(
            ("image/p", "image/j", "application/pdf")
        ):
            return
        fields, body = split_front_matter(content)
        text, imports = text_and_imports(body)
        patterns = as_list(fields.get("paths")) if is_rule else []
        yield Instruction(path, text.strip(), [] if "**" in patterns else patterns, **kind)
        for written in imports if depth < _MAX_IMPORT_DEPTH else ():
            if found := self._imported(path, written) or self._imported(path, written.rstrip(".,;:!?)]")):
                yield from self.with_imports(found, seen, depth + 1, **kind)

    def _imported(self, importer: str, written: str) -> str | None:
        path = Path(os.path.expanduser(written))
        if not path.is_absolute():
            return self._real(posixpath.join(posixpath.dirname(importer), written))
        inside = (
            path.relative_to(root) for root in (self.root, *self.spellings) if path.is_relative_to(root)
        )
        return next((self._real(each.as_posix()) for each in inside), None)

    def _real(self, path: str, exists: Callable[[str], bool] = os.path.isfile) -> str | None:
        """Return where `path` leads, from the root, or None if that is nowhere or outside."""
        if (
            "\0" in path
            or escapes_root(self.root, path)
            or not exists(real := os.path.realpath(self.root / path))
        ):
            return None
        return Path(real).relative_to(os.path.realpath(self.root)).as_posix()

    def _rules(self, folder: str) -> Iterator[str]:
        pending, visited = [posixpath.join(folder, _RULES)], set[str]()
        while pending and len(visited) < MAX_FILES:
            if (real := self._real(pending.pop(0), os.path.isdir)) and real not in visited:
                visited.add(real)
                with suppress(OSError):
                    entries = [f"{real}/{name}" for name in sorted(os.listdir(self.root / real))]
                    pending += entries
                    yield from filter(None, (self._real(path) for path in entries if path.endswith(".md")))


@dataclass
class Instructions:
    """Gives one agent each instruction once, when it first applies."""

    of_folder: Callable[[str], Sequence[Instruction]]
    subdir: str
    _folders: dict[str, Sequence[Instruction]] = field(default_factory=dict)
    _given: set[str] = field(default_factory=set)
    _room: int = MAX_TOTAL

    def at_start(self) -> str:
        return self._give(
            each for folder in self._starting_folders for each in self._in(folder) if not each.patterns
        )

    def on_touching(self, paths: Iterable[str]) -> str:
        """Return what newly applies because of these paths from the repository's root."""
        return self._give(
            each
            for path in paths
            for folder in ("", *parents_of(path))
            for each in self._in(folder)
            if not each.patterns or _matches(each.patterns, path.removeprefix(f"{folder}/"))
        )

    def for_another_agent(self) -> "Instructions":
        return Instructions(self.of_folder, self.subdir, self._folders)

    @property
    def _starting_folders(self) -> list[str]:
        return list(dict.fromkeys(["", *parents_of(f"{self.subdir}/")]))

    def _in(self, folder: str) -> Sequence[Instruction]:
        if folder not in self._folders:
            self._folders[folder] = self.of_folder(folder)
        return self._folders[folder]

    def _give(self, found: Iterable[Instruction]) -> str:
        has_own = any(each.is_claude_file for folder in self._starting_folders for each in self._in(folder))
        texts = []
        for each in found:
            if (
                each.text
                and each.path not in self._given
                and not (each.is_fallback and has_own)
                and self._room > 0
            ):
                self._given.add(each.path)
                self._room -= len(each.text)
                texts.append(f"The project's instructions, from {each.path}:\n\n{each.text}")
        return "\n\n".join(texts)


def _matches(patterns: Sequence[str], path: str) -> bool:
    from pathspec import GitIgnoreSpec

    for pattern in patterns:
        with suppress(ValueError, Refusal):
            if GitIgnoreSpec.from_lines(expand_braces(pattern.removeprefix("./"), Meter(0))).match_file(path):
                return True
    return False
