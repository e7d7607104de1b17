"""Runs a `run:` review in the clean room, which holds nothing that an agent made but the commit itself.

It is a new checkout, with a new copy of what set-up left, the user's `copy` files, and new services.
"""

from pathlib import Path

from executor.chain.schema import SETUP_INDEX
from executor.run.checks.ignored_files import written_by_agents
from executor.run.record import events
from executor.run.record.state import Attempt
from executor.run.segment.command_runner import CommandRunner
from executor.run.segment.sandbox import Sandbox, SandboxResources
from executor.run.setup.key import inputs_among
from executor.run.setup.store import SetupStore
from executor.run.steps import CommandStep
from executor.run.stop import Halt
from executor.workspace import setup_files
from executor.workspace.isolated_protocol import CleanCheckout
from executor.workspace.setup_files import SetupFiles
from executor.workspace.trash import throw_away
from executor.workspace.tree_copy import copy_tree

MAX_IGNORED_FILES = 30
_RESULT = ("verdict", "message", "exit_code", "tests_ran", "tests_skipped")


class _SetupFailed(Exception):
    """Set-up does not succeed on this commit, which is the commit's fault."""


class CleanRoomRunner(CommandRunner):
    def run(self) -> None:
        context, attempt = self._context, self._attempt
        if earlier := self._same_check():
            self._take_result_of(earlier)
        else:
            self._run_in_new_folder(context.record.temporary / f"clean-{attempt.number}")
        if attempt.verdict != "pass" and attempt.kind == "segment":
            attempt.ignored_files = written_by_agents(context.state, context.isolated_workspace)[
                :MAX_IGNORED_FILES
            ]

    def _same_check(self) -> Attempt | None:
        attempt = self._attempt
        amended = max(
            (each.time for each in self._context.state.amendments), default=self._context.state.started
        )
        since = (each for each in self._context.state.attempts if each.started >= amended)
        whole = (each for each in since if each.clean and each.exit_code is not None)
        same = (each for each in whole if (each.index, each.tree) == (attempt.index, attempt.tree))
        return next((each for each in same if each.verdict), None)

    def _take_result_of(self, earlier: Attempt) -> None:
        for name in _RESULT:
            setattr(self._attempt, name, getattr(earlier, name))
        self._attempt.cached = True
        self._output.tail.add(self._context.record.text(earlier, "answer"))

    def _run_in_new_folder(self, folder: Path) -> None:
        context, attempt, cache = self._context, self._attempt, folder / "cache"
        try:
            checkout = context.isolated_workspace.check_out(
                str(attempt.ran_on), folder, contained=context.state.contained
            )
            self._check(SandboxResources(checkout, self._set_up(checkout, cache), cache, "new"))
        except _SetupFailed as failure:
            attempt.verdict, attempt.message = "needs-work", str(failure)
        except Halt as halt:
            # Tests that hang or run wild on a tree other than the work are a result, and no reason to stop.
            if halt.reason != "limit" or attempt.kind in ("segment", "recheck"):
                raise
            attempt.verdict, attempt.message = "needs-work", str(halt)
        finally:
            throw_away(folder, context.record.home)

    def _set_up(self, checkout: CleanCheckout, cache: Path) -> SetupFiles | None:
        """Copy the stored set-up if it fits this commit, or else run set-up again."""
        state, commits = self._context.state, self._context.isolated_workspace.commits
        if not (state.chain.setup and state.chain.setup.command):
            return None
        root, entries = Path(checkout.location.root), commits.entries(str(self._attempt.ran_on))
        if stored := SetupStore(self._context.record.home).named(state.setup_entry):
            if inputs_among(state, entries) == inputs_among(state, commits.entries(commits.base)):
                return stored.copy_to(root, cache, entries)
            copy_tree(stored.cache, cache)
        watch = setup_files.Watch(root)
        self._run_setup(SandboxResources(checkout, cache=cache, services="none"))
        checkout.put_back_tracked_files()
        return watch.changes(entries)

    def _run_setup(self, resources: SandboxResources) -> None:
        """The work has a say here, so it gets no secret, and only the hosts reached or granted before."""
        segment = self._context.state.chain.segment_at(SETUP_INDEX)
        granted = tuple(host for each in self._context.state.amendments for host in each.allow_hosts)
        step = CommandStep(segment.model_copy(update={"network": "setup", "allow_hosts": granted}), ())
        with Sandbox(self._context, step, self._attempt, resources=resources) as sandbox:
            sandbox.emit(events.Progress("Running set-up in the clean checkout"))
            if code := self._output.run(sandbox, step.command, strict="pipefail").code:
                raise _SetupFailed(f"set-up ended with exit status {code} in the clean checkout")
