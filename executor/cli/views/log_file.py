"""Writes a run's events to the file that `ccr runs logs` prints."""

from contextlib import suppress

import click

from executor.cli.terminal.output import warning
from executor.cli.views.event_lines import LineView
from executor.cli.views.plan import plan_lines
from executor.cli.views.summary import outcome_lines, result_lines
from executor.run.plan import Plan
from executor.run.record.private_files import LOG_LIMIT
from executor.run.record.store import Record
from executor.workspace.safe_files import open_private


class LogView(LineView):
    def __init__(self, plan: Plan) -> None:
        super().__init__(plan.state, "normal")
        self._record, self._room = plan.record, LOG_LIMIT // 4
        self._unwritten = [*plan_lines(plan), *map(warning, plan.warnings)]

    def write(self, text: str) -> None:
        if self._room > 0:
            self._room -= len(text.encode(errors="backslashreplace"))
            self._append(text if self._room > 0 else "[ccr: the log is full, so only the run's end follows]")

    def end(self) -> None:
        self._append("\n".join([*result_lines(self._record, answer=True), *outcome_lines(self._record)]))

    def _append(self, text: str) -> None:
        lines, self._unwritten = [*self._unwritten, text], []
        append_to_log(self._record, "\n".join(lines))


def append_to_log(record: Record, text: str) -> None:
    """The file is not kept open, since a run that cannot begin deletes its folder."""
    with suppress(OSError), open(record.log_file, "ab", opener=open_private) as file:
        file.write(record.scrub(click.unstyle(f"{text}\n")).encode(errors="backslashreplace"))
