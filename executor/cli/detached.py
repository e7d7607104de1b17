"""`--detach`: hands a plan to a process that outlives the terminal, and waits only until the run has begun.

The plan holds keys, so it goes through a pipe. Each line that comes back is JSON: a text to show, or at last
an exit status with its message.
"""

import json
import os
import pickle
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import Any

import click

from executor.cli.notify import notifying
from executor.cli.options import Audience
from executor.cli.terminal.output import print_json, say, warning
from executor.cli.terminal.signals import on_signals
from executor.cli.views.log_file import LogView
from executor.crash_log import report_crash
from executor.errors import EXPECTED_ERRORS, CcrError, UsageError, explain
from executor.escaping import one_line
from executor.run import recovery
from executor.run.loop import continue_run, start_run
from executor.run.pause import Choice, Pause
from executor.run.plan import Plan
from executor.run.record import events
from executor.run.record.store import Record
from executor.run.stop import Stop
from executor.run.summary import summarize


def detach(plan: Plan, audience: Audience, resumed_state: dict[str, Any] | None = None) -> int:
    """Start the plan in the background, and return 0 once its run has begun.

    To go on with a stopped run, pass the state that the plan was made from as `resumed_state`. The background
    process refuses the run if another ccr has changed it since.
    """
    if not plan.auto:
        say(warning("Without --auto, the run stops at its first pause, for `ccr runs resume`."))
    detaching: dict[str, Any] = {"start_new_session": True}
    if sys.platform == "win32":
        detaching = {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP}
    # Without -P, Python would import from the repository that it is started in.
    argv = [sys.executable, "-P", "-m", __name__]
    child = subprocess.Popen(
        argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, **detaching
    )
    assert child.stdin and child.stdout
    try:
        with child.stdin:
            pickle.dump((plan, audience.notify, resumed_state), child.stdin)
        for report in map(json.loads, child.stdout):
            if "code" in report:
                break
            if audience.verbosity != "quiet" or report["warns"]:
                say(warning(report["text"]) if report["warns"] else one_line(report["text"]))
        else:
            raise CcrError("The background process ended before the run began. Try it without --detach.")
    except KeyboardInterrupt:
        child.terminate()
        raise
    if report["code"]:
        raise (UsageError if report["code"] == 2 else CcrError)(report["text"])
    run_id = plan.state.id
    if audience.as_json:
        print_json(summarize(Record.load(plan.record.home, run_id)))
    else:
        click.echo(run_id)
    say(f"It runs in the background. Follow it with `ccr runs logs -f {run_id}`, `wait` or `stop`.")
    return 0


class _StopAtPause:
    """The `Approver` of a run that nobody watches."""

    def ask(self, pause: Pause) -> Choice:
        return Choice("stop")

    def confirm(self, lines: Sequence[str], question: str) -> bool:
        return False


class _Parent:
    """The ccr that the user started, as the background process sees it."""

    def __init__(self) -> None:
        self._pipe = os.fdopen(os.dup(1), "w", encoding="ascii", buffering=1)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)

    def show(self, event: events.Event) -> None:
        if isinstance(event, events.Started | events.Waiting):
            self.release(0)
        elif isinstance(event, events.Progress | events.Warned):
            self._send(text=event.text, warns=isinstance(event, events.Warned))

    def release(self, code: int, text: str = "") -> None:
        """Let the parent exit with `code`. Only the first call reaches it."""
        self._send(code=code, text=text)
        with suppress(OSError):
            self._pipe.close()

    def _send(self, **report: object) -> None:
        with suppress(OSError, ValueError):
            self._pipe.write(json.dumps(report) + "\n")


def _carry_out(parent: _Parent, plan: Plan, notify: str | None, resumed_state: dict[str, Any] | None) -> None:
    stop, log, record = Stop(), LogView(plan), plan.record

    def show(event: events.Event) -> None:
        log.show(event)
        parent.show(event)

    with on_signals(stop.request), notifying(record, notify), ExitStack() as held:
        if resumed_state:
            held.enter_context(recovery.hold_stopped_run(record))
            if record.state.model_dump() != resumed_state:
                raise UsageError(f"Another ccr has just changed run {record.state.id}. Try again.")
        (continue_run if resumed_state else start_run)(
            plan, show, None if plan.auto else _StopAtPause(), stop
        )
        log.end()
        parent.release(0)


def _main() -> None:
    parent = _Parent()
    try:
        _carry_out(parent, *pickle.load(sys.stdin.buffer))
    except EXPECTED_ERRORS as error:
        message, code = explain(error)
        parent.release(code, message)
    except Exception as error:
        parent.release(1, report_crash(error))


if __name__ == "__main__":
    _main()
