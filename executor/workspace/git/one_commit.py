"""Makes the one commit that stands for a run's seals. It is the user's own, and signed as theirs are."""

from dataclasses import replace

from executor.errors import CcrError
from executor.workspace.git.checkout import Checkout
from executor.workspace.git.command import GitError
from executor.workspace.git.history import History
from executor.workspace.protocol import Squash


def one_commit(checkout: Checkout, history: History, tree: str, parent: str | None, squash: Squash) -> str:
    git = checkout.git.using(None, **history.state.identity)
    signs = squash.may_sign and git.ask("config", "--type=bool", "commit.gpgSign") == "true"
    options = ["-S" if signs else "--no-gpg-sign", *([f"-p{parent}"] if parent else [])]
    try:
        commit = replace(git, attended=signs).line(
            "commit-tree", *options, tree, feed=squash.message.encode(errors="replace")
        )
    except GitError as error:
        if not signs:
            raise
        raise CcrError(
            f"The commit could not be signed, so the work is kept. Put that right and try again: {error.said}"
        ) from None
    history.refs.run("update-ref", f"{history.ref_prefix}/one-commit", commit)
    return commit
