"""Runs a command in an open sandbox, and passes its output to the record and the view."""

from collections.abc import Mapping

from executor.backends.protocol import Exit
from executor.backends.strict_shell import Strictness
from executor.project.checks.runner_output import RunnerTally
from executor.run.context import RunContext
from executor.run.record import events
from executor.run.record.private_files import LOG_LIMIT
from executor.run.record.state import Attempt
from executor.run.segment.output import Tail, texts
from executor.run.segment.sandbox import Sandbox

_LINE_WEIGHT = 80  # Showing a short line takes as long as showing a full one.


class CommandOutput:
    """The output of all the commands of one attempt."""

    def __init__(self, context: RunContext, attempt: Attempt) -> None:
        self._context, self._attempt = context, attempt
        self.tail = Tail()
        self._shown = 0

    def run(
        self,
        sandbox: Sandbox,
        command: str,
        *,
        strict: Strictness,
        env: Mapping[str, str] | None = None,
        tally: RunnerTally | None = None,
    ) -> Exit:
        """Raises Halt if a limit or a signal ends the command."""
        record, argv = self._context.record, self._context.backend.shell(command, strict=strict)
        with sandbox.start(argv, env=env, workspace_programs=True) as process:
            for text in map(record.scrub, texts(chunk for _, chunk in process.output())):
                self.tail.add(text)
                record.transcribe(self._attempt, text)
                self._show(sandbox, text)
                if tally:
                    for line in text.splitlines():
                        tally.feed(line)
            ended = process.wait()
        sandbox.check_limits(ended, failed=ended.code != 0)
        return ended

    def _show(self, sandbox: Sandbox, text: str) -> None:
        if self._shown < LOG_LIMIT:
            self._shown += max(len(text), _LINE_WEIGHT * text.count("\n"))
            sandbox.emit(events.Output(text))
            if self._shown >= LOG_LIMIT:
                sandbox.emit(events.Warned("The output is too long: only its end is kept from here."))
