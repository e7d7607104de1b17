"""The kinds of workspace: a git worktree, a snapshot of a folder, a clone, and in place."""
