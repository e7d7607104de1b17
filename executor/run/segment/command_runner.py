"""Runs a `run:` segment's command in a sandbox. For a review, its exit status is the verdict."""

from executor.backends.protocol import Exit
from executor.backends.strict_shell import failed_command
from executor.run.context import RunContext
from executor.run.record import events
from executor.run.record.private_files import LOG_LIMIT
from executor.run.record.state import Attempt
from executor.run.segment.output import Tail, texts
from executor.run.segment.sandbox import Sandbox
from executor.run.steps import CommandStep
from executor.run.stop import Halt

_LINE_WEIGHT = 80  # Showing a short line takes as long as showing a full one.


class CommandRunner:
    def __init__(self, context: RunContext, step: CommandStep, attempt: Attempt) -> None:
        self._context, self._step, self._attempt = context, step, attempt
        self._tail = Tail()
        self.answer = ""

    def prepare(self) -> str:
        return self._step.command

    def run(self) -> None:
        with Sandbox(self._context, self._step, self._attempt) as sandbox:
            try:
                ended = self._run_command(sandbox)
            finally:
                self.answer = self._tail.text
            sandbox.check_limits(ended, failed=ended.code != 0)
        if self._step.segment.review:
            self._set_verdict(ended)
        elif ended.code:
            raise Halt(
                "error", f"Its command ended with exit status {ended.code}.\n{self._tail.last_lines()}"
            )

    def _run_command(self, sandbox: Sandbox) -> Exit:
        record, shown = self._context.record, 0
        argv = self._context.backend.shell(self._step.command, strict=self._step.segment.review)
        with sandbox.start(argv, workspace_programs=True) as process:
            for text in map(record.scrub, texts(chunk for _, chunk in process.output())):
                self._tail.add(text)
                record.transcribe(self._attempt, text)
                if shown < LOG_LIMIT:
                    shown += max(len(text), _LINE_WEIGHT * text.count("\n"))
                    sandbox.emit(events.Output(text))
                    if shown >= LOG_LIMIT:
                        sandbox.emit(events.Warned("The output is too long: only its end is kept from here."))
            return process.wait()

    def _set_verdict(self, ended: Exit) -> None:
        self._attempt.verdict = "needs-work" if ended.code else "pass"
        if ended.code:
            self._attempt.message = f"exit status {ended.code}"
            if command := failed_command(self._tail.text):
                self._attempt.message += f" from `{command[:200]}`"
