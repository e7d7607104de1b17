"""Reads what a chain's `claude` names: memory files, skills, sub-agents and MCP servers.

Only text and the fields listed here are taken. Claude Code would also run the hooks and the commands that
such files can hold, and none of those passes the guard.
"""

import json
import os
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from executor.agent.instructions import InstructionFiles
from executor.agent.markdown import as_list, split_front_matter
from executor.agent.mcp import McpServer, read_servers
from executor.chain.schema import ClaudeFiles
from executor.errors import UsageError

MAX_BYTES = 20 << 20
MAX_FILES = 2000
PLUGIN = "user"
"""Claude Code puts this before each skill's name."""
_SKILL = "SKILL.md"
_SKILL_FIELDS = ("description", "when_to_use", "argument-hint", "arguments", "disable-model-invocation")
_AGENT_FIELDS = ("description", "model", "effort")


@dataclass(frozen=True)
class Extensions:
    memory: str = ""
    skills: dict[str, dict[str, tuple[bytes, bool]]] = field(default_factory=dict, repr=False)
    """Each skill's files, with their content and whether they are executable."""
    agents: dict[str, dict[str, Any]] = field(default_factory=dict)
    servers: dict[str, McpServer] = field(default_factory=dict, repr=False)
    warnings: list[str] = field(default_factory=list)

    @property
    def skill_names(self) -> tuple[str, ...]:
        return tuple(spelling for name in self.skills for spelling in (name, f"{PLUGIN}:{name}"))

    def write_skills(self, folder: Path) -> None:
        """Lay the skills out as a plugin that has nothing else."""
        files = {".claude-plugin/plugin.json": (json.dumps({"name": PLUGIN}).encode(), False)}
        files |= {
            f"skills/{name}/{path}": file
            for name, skill in self.skills.items()
            for path, file in skill.items()
        }
        for path, (content, executable) in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
            (folder / path).chmod(0o500 if executable else 0o400)


def read_extensions(
    named: ClaudeFiles, started_in: Path, repository: Path | None, *, untrusted: bool
) -> Extensions:
    """Raises UsageError for a path that cannot be used. `repository` is None if the source is a URL."""
    return _Reader(started_in, repository, untrusted).read(named) if named.paths else Extensions()


class _Reader:
    def __init__(self, started_in: Path, repository: Path | None, untrusted: bool) -> None:
        self._started_in, self._repository, self._untrusted = started_in, repository, untrusted
        self._bytes = self._files = 0
        self._warnings: list[str] = []

    def read(self, named: ClaudeFiles) -> Extensions:
        try:
            memory = "\n\n".join(text for name in named.memory for text in self._memory(self._locate(name)))
            skills = dict(skill for name in named.skills for skill in self._skills(self._locate(name)))
            agents = dict(agent for name in named.agents for agent in self._agents(self._locate(name)))
            files = [self._locate(name) for name in named.mcp]
            servers = {
                each.name: each
                for path in files
                for each in read_servers(self._text(path), path, self._warnings)
            }
        except OSError as error:
            raise UsageError(
                f"`claude`: cannot read {error.filename}: {error.strerror}. Check the path."
            ) from None
        return Extensions(memory, skills, agents, servers, self._warnings)

    def _locate(self, name: str) -> Path:
        path = Path(os.path.abspath(self._started_in / os.path.expanduser(name)))
        path.stat()
        return self._checked(path)

    def _is_in_repository(self, path: Path) -> bool:
        """Whether the way to `path` passes through the repository, which may then have chosen its end."""
        top = self._repository
        return top is not None and any(each.resolve().is_relative_to(top) for each in (path, *path.parents))

    def _checked(self, path: Path) -> Path:
        if self._repository and self._is_in_repository(path):
            if self._untrusted:
                raise UsageError(
                    f"`claude` names {path}, which lies in the untrusted repository. Read it, and then copy "
                    "it elsewhere and name the copy."
                )
            real = path.resolve()
            if (
                not real.is_relative_to(self._repository)
                or ".git" in real.relative_to(self._repository).parts
            ):
                raise UsageError(
                    f"`claude`: {path} is a link that leaves the project's files. Name its target instead."
                )
        return path

    def _content(self, path: Path) -> bytes:
        if not self._checked(path).is_file():
            raise UsageError(f"`claude`: {path} is not a file. Name one.")
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        self._bytes, self._files = self._bytes + len(content), self._files + 1
        if self._bytes > MAX_BYTES or self._files > MAX_FILES:
            raise UsageError(
                f"`claude` names more than {MAX_BYTES >> 20} MB or {MAX_FILES:,} files, at {path}. Name "
                "fewer."
            )
        return content

    def _text(self, path: Path) -> str:
        try:
            return self._content(path).decode("utf-8-sig")
        except UnicodeDecodeError:
            raise UsageError(f"`claude`: {path} is not UTF-8 text. Save it as UTF-8.") from None

    def _below(self, folder: Path) -> Iterator[Path]:
        visited = set()
        for top, folders, names in os.walk(folder, followlinks=True):
            if (real := self._checked(Path(top)).resolve()) in visited:
                folders.clear()
                continue
            visited.add(real)
            folders[:] = sorted(set(folders) - {".git", "__pycache__"})
            yield from (
                Path(top, name) for name in sorted(names) if name != ".git" and Path(top, name).is_file()
            )

    def _memory(self, path: Path) -> Iterator[str]:
        """A file of the repository imports only from there, and one of the user's own from anywhere."""
        self._text(path)
        real = path.resolve()
        root = self._repository if self._repository and self._is_in_repository(path) else Path(real.anchor)
        for each in InstructionFiles(root).with_imports(real.relative_to(root).as_posix(), set()):
            if self._untrusted:
                self._checked(root / each.path)
            yield f"The user's own instructions, from {Path(each.path).name}:\n\n{each.text}"

    def _skills(self, path: Path) -> Iterator[tuple[str, dict[str, tuple[bytes, bool]]]]:
        folder = path.parent if path.name == _SKILL else path
        found = (
            [folder]
            if (folder / _SKILL).is_file()
            else [each.parent for each in sorted(folder.glob(f"*/{_SKILL}"))]
        )
        if not found:
            raise UsageError(
                f"`claude`: {path} holds no skill. Name a folder with a {_SKILL}, or a folder of those."
            )
        for skill in found:
            fields, body = split_front_matter(self._text(skill / _SKILL))
            name = _name(fields, skill.name)
            kept = {"name": name, **self._taken(skill / _SKILL, fields, _SKILL_FIELDS)}
            # Claude Code would read the file that an `@path` names, with no hook.
            body = re.sub(r"(?<![A-Za-z0-9`'\"\\(\[{<=/:])@", r"\\@", body)
            head = "".join(f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in kept.items())
            files = {
                each.relative_to(skill).as_posix(): (
                    self._content(each),
                    bool(each.stat().st_mode & stat.S_IXUSR),
                )
                for each in self._below(skill)
                if ".claude-plugin" not in each.parts[len(skill.parts) :]
                and each.name.upper() != _SKILL.upper()
            }
            yield name, files | {_SKILL: (f"---\n{head}---\n{body}".encode(), False)}

    def _agents(self, path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
        for file in [each for each in self._below(path) if each.suffix == ".md"] if path.is_dir() else [path]:
            fields, body = split_front_matter(self._text(file))
            if not (isinstance(fields.get("description"), str) and fields["description"] and body.strip()):
                self._warnings.append(f"{file} has no `description` or no text, so it is no sub-agent.")
                continue
            lists = {key: as_list(fields.pop(key)) for key in ("tools", "disallowedTools") if fields.get(key)}
            turns = str(fields.pop("maxTurns", ""))
            limit = {"maxTurns": int(turns)} if re.fullmatch("[1-9][0-9]{0,5}", turns) else {}
            yield (
                _name(fields, file.stem),
                {**self._taken(file, fields, _AGENT_FIELDS), **lists, **limit, "prompt": body},
            )

    def _taken(self, path: Path, fields: dict[str, Any], known: tuple[str, ...]) -> dict[str, Any]:
        harmless = ("name", "color", "license", "version", "metadata", "compatibility", "user-invocable")
        if left_out := [key for key, value in fields.items() if value and key not in (*known, *harmless)]:
            self._warnings.append(f"These fields of {path} are never used in a chain: {', '.join(left_out)}.")
        return {key: fields[key] for key in known if fields.get(key)}


def _name(fields: dict[str, Any], default: str) -> str:
    return re.sub(r"[^\w-]+", "-", str(fields.get("name") or default)).strip("-")[:64] or "unnamed"
