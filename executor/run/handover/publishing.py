"""Pushes a run's work as one commit, and opens its pull request."""

from collections.abc import Callable, Sequence

from executor.errors import CcrError
from executor.run.context import RunContext
from executor.run.handover import forge
from executor.run.handover.commit_message import commit_message
from executor.run.handover.description import body_of, title_of
from executor.run.handover.destination import branch_for, remote_for
from executor.run.merge_rules import sensitive_files
from executor.run.record.state import PullRequest, Reason
from executor.run.record.store import Record
from executor.run.stop import Halt
from executor.wording import counted, first_of
from executor.workspace.git.one_commit import one_commit
from executor.workspace.git.remote import Remote
from executor.workspace.isolated_protocol import IsolatedWorkspace
from executor.workspace.protocol import Squash
from executor.workspace.safe_files import write_atomically

Confirm = Callable[[Sequence[str], str], bool]
"""Shows lines to a person, and asks them a question."""


def publish_passed_work(context: RunContext, confirm: Confirm) -> Halt:
    """Publish for `--pr`. Returns the Halt that ends the run as kept, so that it can be continued."""
    remote = remote_for(context.state, attended=not context.plan.auto)
    return Halt(
        "requested", publish(context.record, context.isolated_workspace, remote, confirm, objection=None)
    )


def publish(
    record: Record,
    workspace: IsolatedWorkspace,
    remote: Remote,
    confirm: Confirm,
    *,
    objection: str | None,
    ready: bool = False,
) -> str:
    """Push the work, and open or update its pull request. Returns what to tell the user.

    `objection` says why the work did not pass, if it did not. Raises Halt, with nothing pushed, where a push
    would not be safe.
    """
    state, message = record.state, commit_message(record)
    base, base_commit = remote.base_for(state.location.start_branch)
    merged = state.outcome.commit if state.outcome and state.outcome.status == "merged" else None
    parent = _starting_commit(workspace, remote, state.location.start_branch)
    if files := sensitive_files(state, workspace.changes()):
        _ask(record, confirm, "sensitive", "A push runs CI, and the work changes sensitive files:", files)
    if own := _unpushed(remote, merged or parent, base_commit, state.id):
        _ask(
            record,
            confirm,
            "dirty",
            f"The push would carry {counted(len(own), 'commit')} of yours that {remote.name}/{base} lacks:",
            own,
        )
    commit = merged or _commit_for(record, workspace, remote, parent, message)
    request = state.pull_request or PullRequest(
        remote=remote.name, branch=branch_for(state, record.input), base=base
    )
    if request.branch in (base, request.base, state.location.start_branch):
        raise CcrError(f"ccr never pushes to the base branch, {request.branch}.")
    earlier = [each for each in request.commits if each != commit]
    request.commits, state.pull_request = [*earlier, commit], request
    if not merged:
        state.publishes = state.keep = True
    record.save()
    if not remote.push(commit, request.branch, replaces=earlier):
        raise Halt(
            "branch-moved",
            f"Someone else has pushed to {request.branch} on {remote.name}, so ccr left it alone. Push the "
            f"work elsewhere, as with `git push {remote.name} {commit[:12]}:refs/heads/{request.branch}-2`.",
        )
    return _open(record, remote, request, title_of(message), body_of(record, objection), ready)


def _starting_commit(workspace: IsolatedWorkspace, remote: Remote, start_branch: str | None) -> str:
    """Return the parent of the one commit: the run's base, or the user's newer commit that was merged in."""
    history, git = workspace.commits.history, remote.checkout.git
    head = start_branch and git.resolve(f"refs/heads/{start_branch}")
    shared = git.attempt("merge-base", history.tip, head).stdout.decode().strip() if head else ""
    is_later = (
        shared not in ("", history.tip)
        and git.ask("merge-base", "--is-ancestor", history.base, shared) is not None
    )
    return shared if is_later else history.base


def _unpushed(remote: Remote, commit: str, base_commit: str, run_id: str) -> list[str]:
    others = ("--invert-grep", "--fixed-strings", f"--grep=Ccr-Run: {run_id}")
    listing = remote.checkout.git.line("rev-list", "--oneline", *others, commit, "--not", base_commit, "--")
    return listing.splitlines()


def _ask(record: Record, confirm: Confirm, reason: Reason, lead: str, items: list[str]) -> None:
    def first(most: int) -> list[str]:
        return [lead, *(f"  {item}" for item in first_of(items, most))]

    if not confirm(first(200), "Push it all the same?"):
        advice = f"Nothing was pushed. `ccr runs pr {record.state.id}` asks, and --yes skips that."
        raise Halt(reason, "\n".join([advice, *first(20)]))


def _commit_for(
    record: Record, workspace: IsolatedWorkspace, remote: Remote, parent: str, message: str
) -> str:
    """Return the commit to push. The last one is reused if it is still right, so CI does not run again."""
    tree, request = workspace.tree(), record.state.pull_request
    for last in request.commits[-1:] if request else ():
        head, _, text = (
            remote.checkout.git.attempt("cat-file", "commit", last)
            .stdout.decode(errors="replace")
            .partition("\n\n")
        )
        if head.startswith(f"tree {tree}\nparent {parent}\n") and text == message:
            return last
    return one_commit(
        remote.checkout, workspace.commits.history, tree, parent, Squash(message, remote.attended)
    )


def _open(record: Record, remote: Remote, request: PullRequest, title: str, body: str, ready: bool) -> str:
    write_atomically(file := record.folder / "pull-request.md", body)
    pushed = f"The work is pushed to {request.branch} on {remote.name}"
    by_hand = f"Open a pull request from it into {request.base}, with the text in {file}."
    if not forge.has_gh():
        return f"{pushed}. gh is not installed. {by_hand}"
    try:
        request.url = forge.open_or_update(remote, request, title, file, ready=ready)
    except forge.ForgeError as error:
        again = f"Put that right and run `ccr runs pr {record.state.id}`."
        raise CcrError(
            f"{pushed}, but its pull request is not up to date. {error}\n{again} Or: {by_hand}"
        ) from None
    record.save()
    return f"{pushed}: {request.url}"
