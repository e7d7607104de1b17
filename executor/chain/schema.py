"""What a chain file holds. The descriptions are what an editor shows, through `ccr chain schema`."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo, model_validator

from containers.docker.sandbox import Limits
from executor.chain.values import Amount, Bytes, Count, HostEntry, Line, Seconds, Text, Variables, Words

MAX_SEGMENTS = 200
AUTO, NOTHING = "auto", "none"
"""In place of a command: the one that ccr detects, and no set-up at all."""
SETUP_INDEX = -1
"""Where set-up stands among the segments."""


class UnknownKeys(list[str]):
    """As pydantic's context, this collects unknown keys, which are then left out and not refused.

    It is for a chain in a record, which a later version of ccr may have written.
    """


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    @classmethod
    def file_keys(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @model_validator(mode="before")
    @classmethod
    def _without_unused_keys(cls, data: object, info: ValidationInfo) -> object:
        """As in CC Run, a key with no value counts as left out, and so does an empty workdir or profile."""
        if not isinstance(data, dict):
            return data
        if isinstance(info.context, UnknownKeys):
            info.context.extend(key for key in data if key not in cls.file_keys())
            data = {key: value for key, value in data.items() if key in cls.file_keys()}
        empty = {key for key in cls.file_keys() if data.get(key) is None}
        empty |= {key for key in ("workdir", "profile") if key in cls.model_fields and data.get(key) == ""}
        return {key: value for key, value in data.items() if key not in empty}


class ContainerSettings(Part):
    """The container that each segment runs in."""

    image: Line | None = Field(
        default=None, description="An image with glibc and bash. Default: CCR_IMAGE, or python:3.12-bookworm."
    )
    dockerfile: Line | None = Field(
        default=None, description="Build the image from this file of the starting commit."
    )
    devcontainer: Line | None = Field(
        default=None, description="Use the image that this devcontainer.json names or builds."
    )
    packages: tuple[Line, ...] = Field(default=(), description="Debian packages to add to the image.")
    memory: Bytes = Field(default=Limits.memory, description="The most memory, such as 512m. Default: 4g.")
    cpus: Amount | None = Field(default=None, description="How many CPUs. Default: all.")
    pids: Count = Field(default=Limits.pids, description="The most processes and threads. Default: 1024.")

    @property
    def limits(self) -> Limits:
        return Limits(self.image, self.memory, self.cpus, self.pids)

    @property
    def names_an_image(self) -> bool:
        return bool(self.image or self.dockerfile or self.devcontainer)


class Setup(Part):
    """Installs what the project needs, once and before any model. What it leaves is not part of the work."""

    run: Text = Field(default=AUTO, description="The command, `auto` to detect it, or `none`. Default: auto.")
    inputs: tuple[Line, ...] | None = Field(
        default=None, description="Patterns of the files that decide its result. Default: every file."
    )
    network: Literal["none", "public"] | None = Field(
        default=None, description="What it may reach. Default: public, but none for an untrusted run."
    )
    allow_hosts: tuple[HostEntry, ...] = Field(
        default=(), description="More hosts, such as a private mirror."
    )
    env: Variables = Field(default_factory=dict, description="Environment variables to set.")
    timeout: Seconds = Field(default=3600.0, description="The longest it may take, such as 30m. Default: 1h.")
    secrets: tuple[Line, ...] = Field(
        default=(), description="Variables of ccr's own environment that only set-up gets."
    )

    @property
    def command(self) -> str:
        """Empty if there is nothing to install."""
        return "" if self.run.strip() == NOTHING else self.run


def _bare_command(value: object) -> object:
    return {"run": value} if isinstance(value, str) else value


SetupEntry = Annotated[Setup, BeforeValidator(_bare_command, json_schema_input_type=str | Setup)]


class Service(Part):
    """A container beside the sandbox, such as a database. Segments reach it on localhost, or by its name."""

    image: Line = Field(description="Its image.")
    env: Variables = Field(default_factory=dict, description="Its environment variables.")
    command: Words = Field(default=(), description="Replaces the image's command.")
    ready: Text | None = Field(default=None, description="A command that succeeds in it once it can be used.")
    timeout: Seconds = Field(default=120.0, description="The longest wait for `ready`. Default: 2m.")


class ClaudeFiles(Part):
    """Your own additions to Claude Code. Each is a path: absolute, or relative to where ccr is started."""

    memory: tuple[Line, ...] = Field(default=(), description="Files of instructions for every agent.")
    skills: tuple[Line, ...] = Field(
        default=(), description="Skills, or folders of them, for the Skill tool."
    )
    agents: tuple[Line, ...] = Field(
        default=(), description="Sub-agents, or folders of them, for the Agent tool."
    )
    mcp: tuple[Line, ...] = Field(default=(), description="JSON files with `mcpServers`.")

    @property
    def paths(self) -> tuple[str, ...]:
        return (*self.memory, *self.skills, *self.agents, *self.mcp)


class AllowedPath(Part):
    """A path outside the workspace that a segment may use."""

    path: Line = Field(description="Absolute, or relative to where ccr is started.")
    read_only: bool = Field(default=False, description="Whether the segment may only read it.")


def _bare_path(value: object) -> object:
    return {"path": value} if isinstance(value, str) else value


PathEntry = Annotated[AllowedPath, BeforeValidator(_bare_path, json_schema_input_type=str | AllowedPath)]


class Retry(Part):
    """Where the chain goes back to when a review says needs-work."""

    start: Line = Field(alias="from", description="The name of an earlier segment.")
    max: int = Field(gt=0, le=100, description="How many times the chain may go back.")


class Segment(Part):
    """One step: a prompt for Claude Code, or a command."""

    model_config = ConfigDict(json_schema_extra={"oneOf": [{"required": ["prompt"]}, {"required": ["run"]}]})

    name: Line = Field(default="segment", description="Shown in output and commits. Default: segment-N.")
    profile: Line | None = Field(
        default=None, description="The provider profile. Default: the one set by `ccr default`."
    )
    fallback: tuple[Line, ...] = Field(
        default=(), description="Profiles to go on with, in order, when the first is out of service."
    )
    conversation: Literal["new", "continue"] = Field(
        default="new",
        description="Whether a retry goes on with the segment's last conversation. Default: new.",
    )
    model: Line | None = Field(default=None, description="The model. Default: the profile's.")
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = Field(
        default=None, description="How hard the model thinks. Default: the profile's."
    )
    prompt: Text | None = Field(
        default=None,
        description="What Claude is asked. May hold {{input}}, {{prev.output}} and {{segments.NAME.output}}.",
    )
    run: Text | None = Field(default=None, description="A command to run in the sandbox, with no model.")
    allow_tools: tuple[Line, ...] | None = Field(
        default=None, description="The only tools that exist. Default: the file tools, and no shell."
    )
    deny_commands: tuple[Line, ...] = Field(
        default=(), description="Commands to block, beside the built-in redlines."
    )
    allow_paths: tuple[PathEntry, ...] = Field(
        default=(), description="Paths outside the workspace that the segment may use."
    )
    allow_hosts: tuple[HostEntry, ...] = Field(
        default=(), description="Hosts that it may reach: name, *.name or name:port. Default: none."
    )
    network: Literal["none", "setup", "public"] = Field(
        default="none", description="Besides allow_hosts: the hosts that set-up reached, or any public one."
    )
    env: Variables = Field(default_factory=dict, description="Environment variables to set.")
    timeout: Seconds = Field(default=3600.0, description="The longest it may take, such as 30m. Default: 1h.")
    max_turns: Count | None = Field(default=None, description="The most turns that the agent may take.")
    max_cost_usd: Amount | None = Field(default=None, description="The most it may cost.")
    max_requests: Count = Field(default=2000, description="The most requests to the provider. Default: 2000.")
    review: bool = Field(default=False, description="Whether its verdict decides the merge.")
    recheck: bool = Field(
        default=True, description="For a `run` review: whether it must also pass on the tree that is merged."
    )
    clean: bool | None = Field(
        default=None, description="For a `run` review: run it in a new checkout. Default: true with `setup`."
    )
    optional: bool = Field(default=False, description="Hints at the pause that it may be skipped.")
    retry: Retry | None = Field(default=None, description="For a review: where to go back to on needs-work.")

    @property
    def uses_model(self) -> bool:
        """Whether it is a prompt for the agent. Otherwise it is a command."""
        return self.run is None

    @property
    def command(self) -> str:
        return self.run or ""

    @property
    def is_check(self) -> bool:
        """Whether it is a review by a command, whose exit status is the verdict."""
        return self.review and not self.uses_model

    @property
    def is_model_review(self) -> bool:
        return self.review and self.uses_model


class Chain(Part):
    """Segments that ccr runs in order, on one workspace."""

    name: Line = Field(default="chain", description="Part of the branch's name. Default: the file's name.")
    isolate: bool | None = Field(
        default=None, description="Work on a copy, and merge it at the end. Default: false, with a warning."
    )
    workdir: Line = Field(default=".", description="The folder to work on, relative to where ccr is started.")
    container: ContainerSettings = Field(default=ContainerSettings(), description="The image and its limits.")
    setup: SetupEntry | None = Field(default=None, description="What to install before any segment.")
    services: dict[str, Service] = Field(default_factory=dict, description="Containers beside the sandbox.")
    env: Variables = Field(default_factory=dict, description="Environment variables for every segment.")
    protect: tuple[Line, ...] | None = Field(
        default=None,
        description="Patterns of the files that decide a check. Default: tests and their settings.",
    )
    baseline: bool = Field(default=False, description="Run the clean reviews on the starting commit first.")
    pause: Literal["each", "last"] = Field(
        default="each", description="Pause after each segment, or only before the merge. Default: each."
    )
    commit: Literal["segments", "squash"] = Field(
        default="segments", description="Merge a commit for each segment, or one for all. Default: segments."
    )
    claude: ClaudeFiles = Field(default=ClaudeFiles(), description="Memory, skills, agents and MCP servers.")
    copy_files: tuple[Line, ...] = Field(
        default=(), alias="copy", description="Ignored files to copy into the workspace. Never committed."
    )
    allow_sensitive: tuple[Line, ...] = Field(
        default=(), description="Patterns of sensitive files that --auto may merge."
    )
    max_cost_usd: Amount | None = Field(default=None, description="The most that the whole chain may cost.")
    segments: tuple[Segment, ...] = Field(
        description="The steps, in order.", json_schema_extra={"minItems": 1, "maxItems": MAX_SEGMENTS}
    )

    def segment_at(self, index: int) -> Segment:
        """Return a segment or, at SETUP_INDEX, set-up in the form of one."""
        if index != SETUP_INDEX:
            return self.segments[index]
        setup = self.setup or Setup()
        shared = {key: getattr(setup, key) for key in ("run", "allow_hosts", "env", "timeout")}
        return Segment(name="setup", **shared)

    def is_clean(self, segment: Segment) -> bool:
        """Whether `segment` is a check that runs in the clean room."""
        return segment.is_check and (self.setup is not None if segment.clean is None else segment.clean)

    @property
    def detects_setup(self) -> bool:
        return self.setup is not None and self.setup.run.strip() == AUTO

    def detects_command(self, segment: Segment) -> bool:
        """Whether `segment` stands for the detected tests. Without `setup`, `auto` is just a command."""
        return self.setup is not None and segment.command.strip() == AUTO

    @property
    def needs_detection(self) -> bool:
        return self.detects_setup or any(map(self.detects_command, self.segments))


def json_schema() -> dict[str, Any]:
    """The schema of the file, for editors."""
    schema = Chain.model_json_schema()
    for part in (schema, *schema["$defs"].values()):
        for key in part["properties"].values():
            key.pop("default", None)  # as parsed, in bytes or seconds, which a file may not say
    draft = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": draft, **schema, "patternProperties": {"^x-": {"description": "A place for anchors."}}}
