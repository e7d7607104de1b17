"""What an attempt needs of a runner, and which runner takes each kind of step."""

from typing import Protocol

from executor.run.context import RunContext
from executor.run.record.state import Attempt
from executor.run.steps import AgentStep, Step


class Runner(Protocol):
    """Runs one attempt in a sandbox, and fills the attempt in as it goes."""

    @property
    def answer(self) -> str:
        """What the record keeps as the attempt's answer. There may be one even if `run` raises."""

    def prepare(self) -> str:
        """Do what comes before the attempt is recorded. Returns the text to record as its prompt."""

    def run(self) -> None:
        """Run the segment and, for a review, set the verdict. Raises Halt unless it ended well."""


def load_sandbox() -> None:
    """Load what every runner needs. That takes a while, so it is best done during a wait."""
    import executor.run.segment.sandbox  # noqa: F401


def runner_for(context: RunContext, step: Step, attempt: Attempt) -> Runner:
    if isinstance(step, AgentStep):
        from executor.run.segment.agent_runner import AgentRunner

        return AgentRunner(context, step, attempt)
    if attempt.kind == "setup":
        from executor.run.segment.setup_runner import SetupRunner

        return SetupRunner(context, step, attempt)
    if attempt.clean:
        from executor.run.segment.clean_room import CleanRoomRunner

        return CleanRoomRunner(context, step, attempt)
    from executor.run.segment.command_runner import CommandRunner

    return CommandRunner(context, step, attempt)
