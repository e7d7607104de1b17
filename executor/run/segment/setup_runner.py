"""Gives the workspace what set-up leaves: from the store if that has it, and otherwise by running set-up."""

from pathlib import Path

from executor.errors import CcrError
from executor.project.checks.install_changes import run_by_setup
from executor.run.context import RunContext
from executor.run.record import events
from executor.run.record.state import Attempt
from executor.run.segment.command_output import CommandOutput
from executor.run.segment.sandbox import Sandbox, SandboxResources
from executor.run.setup.detection import files_of
from executor.run.setup.key import setup_key
from executor.run.setup.network import network_of_setup
from executor.run.setup.secrets import find_secret, secrets_for
from executor.run.setup.store import Entry, Facts, SetupStore, size_limit
from executor.run.steps import CommandStep
from executor.run.stop import Halt
from executor.workspace import setup_files
from executor.workspace.safe_files import remove_tree
from executor.workspace.setup_files import SetupFiles


class SetupRunner:
    def __init__(self, context: RunContext, step: CommandStep, attempt: Attempt) -> None:
        self._context, self._step, self._attempt = context, step, attempt
        self._state, self._workspace, self._cache = (
            context.state,
            context.isolated_workspace,
            context.record.cache,
        )
        self._root = Path(self._workspace.location.root)
        self._store, self._output = SetupStore(context.record.home), CommandOutput(context, attempt)

    @property
    def answer(self) -> str:
        return self._output.tail.text

    def prepare(self) -> str:
        return self._step.command

    def run(self) -> None:
        state, workspace = self._state, self._workspace
        if state.chain.setup and state.chain.setup.secrets:
            start = files_of(workspace, workspace.commits.base)
            state.setup_scripts = sorted(run_by_setup(start, self._step.command, state.location.subdir))
        workspace.begin_setup()
        try:
            workspace.finish_setup(self._obtain_files())
        except BaseException:
            remove_tree(self._cache)
            raise

    def _obtain_files(self) -> SetupFiles:
        """A workspace that had to be made again may hold work already. Such a set-up is never stored."""
        state, workspace, image_id = self._state, self._workspace, self._context.backend.image_id
        if entry := self._store.named(state.setup_entry):
            return self._copy(entry)
        is_users_own = workspace.head() == workspace.commits.base or not any(
            each.kind == "segment" for each in state.attempts
        )
        if not is_users_own:
            return self._install(is_users_own=False)
        remove_tree(self._cache)
        if image_id is None or workspace.head() != workspace.commits.base:
            return self._install(is_users_own=True)
        key = setup_key(state, workspace, image_id)
        with self._store.holding(key, self._context.waiting_for("Waiting for another run's set-up")):
            if state.fresh or not (entry := self._store.find(key, state.id)):
                files = self._install(is_users_own=True)
                self._keep(key, files)
        if not entry:
            self._store.tidy(size_limit())
        return self._copy(entry) if entry else files

    def _copy(self, entry: Entry) -> SetupFiles:
        self._state.setup_entry, self._state.setup_network = entry.folder.name, entry.facts.network
        self._attempt.cached = True
        return entry.copy_to(self._root, self._cache, self._entries())

    def _install(self, *, is_users_own: bool) -> SetupFiles:
        state, watch = self._state, setup_files.Watch(self._root)
        grants = (
            {"network": network_of_setup(state)} if is_users_own else {"network": "setup", "allow_hosts": ()}
        )
        step = CommandStep(self._step.segment.model_copy(update=grants), ())
        secrets = secrets_for(state) if is_users_own else {}
        with Sandbox(
            self._context, step, self._attempt, resources=SandboxResources(self._workspace, services="none")
        ) as sandbox:
            code = self._output.run(sandbox, step.command, strict="pipefail", env=secrets).code
        if code:
            said = self._output.tail.last_lines()
            raise Halt("error", f"Its command ended with exit status {code}.{self._advice()}\n{said}")
        if is_users_own:
            state.setup_network = sandbox.network_used
        files = watch.changes(self._entries())
        written = (*files.added, *files.rewritten, *watch.passed_over)
        left = [self._cache, *(self._root / path for path in written)]
        for top in left:
            setup_files.make_readable(top)
        if found := find_secret(secrets, left):
            raise Halt(
                "error",
                f"It left the secret {found[0]} in {found[1]}, where an agent could read it, so all that it "
                "wrote was deleted. Have it read the variable without writing it down, or delete that file.",
            )
        return files

    def _advice(self) -> str:
        if not (self._state.untrusted and network_of_setup(self._state) == "none"):
            return ""
        remedy = f"`ccr runs resume {self._state.id} --network setup`"
        return f" An untrusted run's set-up has no network unless you ask, as with {remedy}."

    def _keep(self, key: str, files: SetupFiles) -> None:
        state = self._state
        command = self._context.record.scrub(self._step.command)
        facts = Facts(source=state.location.source, command=command, files=files, network=state.setup_network)
        try:
            state.setup_entry = self._store.add(key, state.id, facts, self._root, self._cache).folder.name
        except (CcrError, OSError) as error:
            text = f"Set-up's files could not be stored, so it runs again for each clean check. {error}"
            self._context.emit(events.Warned(text, attempt=self._attempt))

    def _entries(self) -> dict[str, str]:
        return self._workspace.commits.entries(str(self._workspace.head()))
