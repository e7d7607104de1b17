"""A step is a segment with all that it names looked up. Planning makes it an agent's or a command's."""

from dataclasses import dataclass, replace

from containers.mounts import GrantedPath
from executor.chain.schema import Segment
from profiles.connection import Connection


@dataclass(frozen=True)
class AgentStep:
    segment: Segment
    paths: tuple[GrantedPath, ...]
    profile: str
    """The profile's qualified name."""
    connection: Connection
    fallbacks: tuple["AgentStep", ...] = ()
    is_fallback: bool = False

    @property
    def model(self) -> str | None:
        """The segment's `model` was chosen for its first profile, and another provider may not have it."""
        return (None if self.is_fallback else self.segment.model) or self.connection.model

    def for_segment(self, segment: Segment) -> "AgentStep":
        return replace(
            self, segment=segment, fallbacks=tuple(each.for_segment(segment) for each in self.fallbacks)
        )


@dataclass(frozen=True)
class CommandStep:
    segment: Segment
    paths: tuple[GrantedPath, ...]

    @property
    def command(self) -> str:
        return self.segment.command

    def for_segment(self, segment: Segment) -> "CommandStep":
        return replace(self, segment=segment)

    def without_grants(self) -> "CommandStep":
        """Return the same command with no network and no `allow_paths`."""
        nothing = {"allow_hosts": (), "allow_paths": (), "network": "none"}
        return CommandStep(self.segment.model_copy(update=nothing), ())


Step = AgentStep | CommandStep
