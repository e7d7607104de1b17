"""Runs a `run:` segment's command in a sandbox. For a review, its exit status is the verdict."""

from executor.backends.strict_shell import failed_command
from executor.project.checks.runner_output import RunnerTally
from executor.run.checks.ignored_files import written_by_agents
from executor.run.context import RunContext
from executor.run.record import events
from executor.run.record.state import Attempt
from executor.run.segment.command_output import CommandOutput
from executor.run.segment.sandbox import Sandbox, SandboxResources
from executor.run.steps import CommandStep
from executor.run.stop import Halt
from executor.wording import listed


class CommandRunner:
    def __init__(self, context: RunContext, step: CommandStep, attempt: Attempt) -> None:
        self._context, self._step, self._attempt = context, step, attempt
        self._output = CommandOutput(context, attempt)

    @property
    def answer(self) -> str:
        return self._output.tail.text

    def prepare(self) -> str:
        return self._step.command

    def run(self) -> None:
        if self._step.segment.review:
            self._check_in_workspace()
            return
        with Sandbox(self._context, self._step, self._attempt) as sandbox:
            code = self._output.run(sandbox, self._step.command, strict=False).code
        if code:
            raise Halt(
                "error", f"Its command ended with exit status {code}.\n{self._output.tail.last_lines()}"
            )

    def _check_in_workspace(self) -> None:
        context, attempt = self._context, self._attempt
        ignored = (
            written_by_agents(context.state, context.isolated_workspace) if context.state.isolated else []
        )
        self._check(None)
        if ignored and attempt.verdict == "pass":
            advice = (
                "Take away its `clean: false`" if context.state.chain.setup else "Add `setup` to the chain"
            )
            text = (
                f"The review {attempt.name!r} passed among ignored files that an agent wrote and that "
                f"are not merged: {listed(ignored)}. {advice}, and it runs without them."
            )
            context.emit(events.Warned(text, attempt=attempt))

    def _check(self, resources: SandboxResources | None) -> None:
        """Run the review's command, and set the verdict."""
        attempt = self._attempt
        tally = RunnerTally() if attempt.clean or self._context.state.chain.setup else None
        with Sandbox(self._context, self._step, attempt, resources=resources) as sandbox:
            attempt.exit_code = self._output.run(sandbox, self._step.command, strict=True, tally=tally).code
        if tally:
            attempt.tests_ran, attempt.tests_skipped = tally.ran, tally.skipped
        if attempt.tests_ran == 0:
            attempt.message = "it ran no test"
        elif attempt.exit_code:
            attempt.message = f"exit status {attempt.exit_code}"
            if command := failed_command(self.answer):
                attempt.message += f" from `{command[:200]}`"
        attempt.verdict = "needs-work" if attempt.message else "pass"
