"""`ccr runs discard`: says what would be lost, asks, and drops a run or a batch."""

import sys
from contextlib import suppress

import click

from executor.batch.job import runs_begun
from executor.batch.record import Batch
from executor.cli.terminal.output import say
from executor.cli.terminal.questions import confirm_after
from executor.cli.views.summary import leftovers_line
from executor.errors import CcrError
from executor.escaping import one_line
from executor.run import recovery
from executor.run.clean import discard_run, has_unmerged_work
from executor.run.record.store import Record, run_ids
from executor.wording import counted, listed
from executor.workspace.safe_files import remove_tree, walk
from profiles.locations import ccr_home


def discard_one(record: Record, *, everything: bool, yes: bool) -> None:
    with recovery.hold_stopped_run(record, to_discard=True) as workspace:
        state, at_stake = record.state, []
        if has_unmerged_work(record, workspace):
            at_stake.append(f"Run {state.id} has unmerged work in {state.location.root}")
            with suppress(CcrError):
                at_stake.append(f"  {listed(change.path for change in workspace.changes())}")
        if everything and (saved := [path for path, _ in walk(record.saved)]):
            at_stake.append(f"These saved files may be the only copies: {listed(saved)}")
        if at_stake and not yes:
            _confirm_or_exit(at_stake)
        discard_run(record, workspace)
        if everything:
            state.saved, state.leftovers = [], [*state.leftovers, *map(str, remove_tree(record.saved))]
            record.save()
    click.echo(f"Run {state.id} is discarded.")
    if state.saved:
        click.echo(one_line(f"Its saved files are still in {record.saved}. --all drops them too."))
    if state.leftovers:
        click.echo(leftovers_line(state.leftovers))


def discard_batch(batch: Batch, *, everything: bool, yes: bool) -> None:
    with batch.held():
        ids = sorted(set(runs_begun(batch.state.id).values()).intersection(run_ids(ccr_home())))
        fate = "go too" if everything else "stay"
        if not yes:
            _confirm_or_exit(
                [
                    f"Batch {batch.state.id} has {counted(len(ids), 'run')} here. Its patches {fate}: "
                    f"{batch.patches}"
                ]
            )
        for run_id in ids:
            discard_one(Record.load(ccr_home(), run_id), everything=everything, yes=True)
        if everything:
            batch.state_file.unlink()
    if everything:
        remove_tree(batch.folder)
    click.echo(f"Batch {batch.state.id} is discarded. `ccr runs clean` deletes the records of its runs.")


def _confirm_or_exit(lines: list[str]) -> None:
    if not confirm_after(lines, "Drop it for good?"):
        say("Nothing was dropped. --yes skips the question.")
        sys.exit(5)
