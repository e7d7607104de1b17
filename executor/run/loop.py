"""The run loop: open the workspace, run the segments with a pause after each, and apply the merge rules."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import NoReturn

from containers.errors import SandboxError
from executor.chain.schema import SETUP_INDEX
from executor.crash_log import report_crash
from executor.errors import EXPECTED_ERRORS, UsageError
from executor.run import ending, segment_order
from executor.run.attempt import run_attempt, run_setup
from executor.run.checks.outside_deletions import deleted_outside
from executor.run.checks.protection import assess
from executor.run.comparisons import compare, compared_checks, known_hold
from executor.run.context import RunContext, open_run_context
from executor.run.follow_up import denials, go_back, granted_note, working_segment
from executor.run.handover.publishing import publish_passed_work
from executor.run.merge_queue import find_hold, merge_when_checked, recheck
from executor.run.merge_rules import pending_rechecks, review_objection, sensitive_files, would_merge
from executor.run.pause import Approver, Choice, Pause
from executor.run.plan import Plan, amend, with_current_segments, with_detection
from executor.run.preparation import baselines_due, run_baseline
from executor.run.record import events
from executor.run.record.state import Amendment, Attempt, Outcome
from executor.run.segment.agent_context import record_starting_files
from executor.run.segment.runners import load_sandbox
from executor.run.setup.contents import builds_from_commit
from executor.run.setup.detection import awaits_detection
from executor.run.stop import Halt, Stop
from executor.run.user_edits import roll_back, seal_edits
from executor.wording import listed
from executor.workspace.kinds.table import workspace_at
from executor.workspace.protocol import Change
from executor.workspace.safe_files import remove_tree


def start_run(plan: Plan, show: events.Emit, approver: Approver | None, stop: Stop) -> Outcome:
    """Run a new plan. If it cannot even begin, the error is raised and no trace of the run is left."""
    record = plan.record
    with record.held():
        try:
            record.state = plan.state
            for text in plan.warnings:
                record.add(events.Warned(text))
            if plan.input is not None:
                record.keep_input(plan.input)
            record.save()
            return continue_run(plan, show, approver, stop)
        except (Exception, KeyboardInterrupt) as error:
            if record.state.attempts:
                raise
            workspace_at(record.state.location).remove()
            refusal = error
    remove_tree(record.folder)  # Windows cannot delete the lock while it is held.
    raise refusal


def continue_run(plan: Plan, show: events.Emit, approver: Approver | None, stop: Stop) -> Outcome:
    """Take a run, whose record the caller holds, to its end. With no `approver`, it never pauses."""
    with open_run_context(plan, show, stop) as context:
        return _Loop(context, approver).run()


class _SentBack(Exception):
    """At a pause, the user has sent the chain back to an earlier segment."""


class _Loop:
    def __init__(self, context: RunContext, approver: Approver | None) -> None:
        self._context, self._approver = context, approver
        self._record, self._state, self._workspace = context.record, context.state, context.workspace

    def run(self) -> Outcome:
        waiting = self._context.waiting_for(
            f"Waiting for another run that works in {self._state.location.root}"
        )
        with self._workspace.exclusive_use(waiting):
            self._get_ready()
            return self._run_to_the_end()

    def _run_to_the_end(self) -> Outcome:
        try:
            self._state.outcome = self._state.resume_after = None
            self._record.save()
            record_starting_files(self._record, self._workspace)
            while True:
                with suppress(_SentBack):
                    self._run_segments()
                    return self._apply_merge_rules()
        except KeyboardInterrupt:
            halt = Halt("signal", "The run was interrupted.")
        except EXPECTED_ERRORS as error:
            halt = Halt("error", str(error))
        except Halt as error:
            halt = error
        except Exception as error:
            halt = Halt("error", report_crash(error))
        return ending.halted(self._record, self._workspace, halt)

    def _progress(self, text: str) -> None:
        self._context.emit(events.Progress(text))

    def _get_ready(self) -> None:
        """Open the workspace while the backend starts, or first if the image depends on its files."""
        context, state, prepared = self._context, self._state, Future[None]()
        starter = threading.Thread(target=self._prepare, args=(prepared,), daemon=True)
        in_turn = awaits_detection(state) or builds_from_commit(state)
        with context.stop.interruptible():
            if in_turn:
                self._open_workspace()
                context.plan = with_detection(context.plan, context.isolated_workspace, context.emit)
            _ = context.backend  # It is made in this thread, which also closes it.
            starter.start()
            try:
                if not in_turn:
                    self._open_workspace()
            except Exception:
                prepared.exception()  # the backend cannot be closed while it is starting
                raise
            load_sandbox()
            prepared.result()

    def _open_workspace(self) -> None:
        for warning in self._workspace.open(self._state.chain.copy_files, self._progress):
            self._context.emit(events.Warned(warning))
        self._state.location, self._state.opened = self._workspace.location, True

    def _prepare(self, prepared: Future[None]) -> None:
        try:
            if segment_order.next_index(self._state) is not None:
                self._context.prepare_backend()
            prepared.set_result(None)
        except Exception as error:
            prepared.set_exception(UsageError(str(error)) if isinstance(error, SandboxError) else error)

    def _run_segments(self) -> None:
        state = self._state
        if state.attempts:
            seal_edits(self._record, self._workspace)
        if segment_order.next_index(state) is None:
            if not state.merging:
                done = (each for each in reversed(segment_order.finished(state)) if each.status == "done")
                self._pause(next(done, None))
        else:
            self._prepare_project()
            if self._next_needs_approval():
                self._pause(None)
        while (index := segment_order.next_index(state)) is not None:
            self._context.stop.check()
            attempt = run_attempt(self._context, index)
            if attempt.clean:
                assess(state, self._context.isolated_workspace)
            if attempt.verdict == "pass" and index in compared_checks(state):
                compare(self._context, index)
            self._pause(attempt)

    def _prepare_project(self) -> None:
        if self._context.setup_is_due:
            self._approve_on_host(SETUP_INDEX)
            run_setup(self._context)
        for index in baselines_due(self._state):
            self._approve_on_host(index)
            run_baseline(self._context, index)

    def _approve_on_host(self, index: int) -> None:
        """Ask before a command that prepares the run, if no container will hold it."""
        self._context.stop.check()
        if self._approver and not self._state.contained:
            upcoming = self._state.chain.segment_at(index)
            self._follow(
                self._ask(Pause(self._record, self._workspace, None, upcoming, may_skip=False)), None, None
            )

    def _ask(self, pause: Pause) -> Choice:
        assert self._approver
        self._context.emit(events.Waiting("your answer at a pause"))
        try:
            with self._context.stop.interruptible():
                return self._approver.ask(pause)
        finally:
            self._context.emit(events.Waiting())
            seal_edits(self._record, self._workspace)

    def _next_needs_approval(self) -> bool:
        """Whether the next step is a command on the host or a merge, which always needs its own approval.

        Starting a run or skipping a segment does not count as that approval.
        """
        state = self._state
        if (index := segment_order.next_index(state)) is None:
            on_host = not state.contained and pending_rechecks(state, self._workspace)
            return bool(on_host) or would_merge(state, self._workspace)
        return not (state.contained or state.chain.segments[index].uses_model)

    def _pause(self, after: Attempt | None) -> None:
        if self._approver is None:
            return
        index = segment_order.next_index(self._state)
        upcoming = None if index is None else self._state.chain.segments[index]
        if upcoming and self._state.contained and self._state.chain.pause == "last":
            return
        shown = [] if upcoming else deleted_outside(self._state, self._workspace)
        hold = None if upcoming else known_hold(self._state, self._workspace)
        has_input = self._context.plan.input is not None or self._record.input is None
        choice = self._ask(
            Pause(
                self._record,
                self._workspace,
                after,
                upcoming,
                hold.reasons if hold else (),
                may_continue=has_input and not upcoming and working_segment(self._state) is not None,
                denied=[host for _, host in denials(self._record)] if has_input else (),
            )
        )
        self._follow(choice, after, index)
        if hold and choice.action == "go":
            self._state.accepted = hold.id
        self._record.save()
        if choice.action == "skip":
            ask_again = self._next_needs_approval()
        else:
            ask_again = choice.action == "go" and not upcoming and self._deletes_more_than(shown)
        if ask_again:
            self._pause(None)

    def _deletes_more_than(self, shown: list[str]) -> bool:
        """Whether the merge would delete files beyond `shown`, as when the user deleted some during the
        pause.
        """
        unseen = set(deleted_outside(self._state, self._workspace)).difference(shown)
        return bool(unseen) and would_merge(self._state, self._workspace)

    def _follow(self, choice: Choice, after: Attempt | None, index: int | None) -> None:
        state = self._state
        if choice.action == "stop":
            raise Halt("stopped", "The run was stopped at a pause.")
        if choice.action == "edit" and index is not None:
            state.prompts[index] = choice.text
        elif choice.action == "skip" and index is not None:
            skipped = segment_order.new_attempt(state, index)
            skipped.status, skipped.sealed = "skipped", True
            state.attempts.append(skipped)
            self._context.emit(events.Ended(attempt=skipped))
        elif choice.action == "redo" and after:
            roll_back(self._record, self._workspace, after, choice.text)
        elif choice.action in ("continue", "allow"):
            self._send_back(choice)

    def _send_back(self, choice: Choice) -> NoReturn:
        context, state = self._context, self._state
        if choice.action == "continue":
            go_back(state, working_segment(state), choice.text)
        else:
            attempts, hosts = zip(*denials(self._record), strict=True)
            amend(state, Amendment(allow_hosts=list(hosts)))
            context.plan = with_current_segments(context.plan)
            go_back(state, attempts[0].index, granted_note(hosts))
        self._record.save()
        context.prepare_backend()
        raise _SentBack

    def _apply_merge_rules(self) -> Outcome:
        state, workspace = self._state, self._workspace
        self._context.stop.check()
        if not state.override and (objection := review_objection(state, workspace.tree())):
            state.withdraw_approval()
            raise Halt("review", objection)
        if state.merging:
            return merge_when_checked(self._context)
        if not state.isolated:
            recheck(self._context)
            return ending.done_in_place(self._record, workspace)
        if not (changes := workspace.changes()):
            recheck(self._context)
            return ending.unchanged(self._record, workspace)
        if hold := find_hold(self._context):
            if self._approver is None:
                raise hold.as_halt()
            self._pause(None)
            return self._apply_merge_rules()
        if reason_to_keep := self._reason_to_keep(changes):
            recheck(self._context)
            raise publish_passed_work(self._context, self._confirm) if state.publishes else reason_to_keep
        return merge_when_checked(self._context)

    def _confirm(self, lines: Sequence[str], question: str) -> bool:
        if self._approver is None:
            return False
        self._context.emit(events.Waiting("your answer before a push"))
        with self._context.stop.interruptible():
            return self._approver.confirm(lines, question)

    def _reason_to_keep(self, changes: list[Change]) -> Halt | None:
        """Return why work that passed must not be merged now, or None if it may be."""
        state = self._state
        if state.keep:
            return Halt("requested", "The run passed, and its work is kept, not merged.")
        if self._approver is not None:
            return None
        if files := sensitive_files(state, changes):
            return Halt(
                "sensitive",
                f"The work changes files that your machine or CI would run unasked: {listed(files)}. "
                "Read them, or list them under `allow_sensitive`.",
            )
        deletes = any(change.kind == "deleted" for change in changes)
        if deletes and (files := deleted_outside(state, self._workspace)):
            return Halt(
                "sensitive",
                f"Merging would delete files that were deleted from the workspace outside any segment: "
                f"{listed(files)}. Put them back there, or confirm it in `ccr runs merge`.",
            )
        return None
