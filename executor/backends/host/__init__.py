"""The `worktree` backend, which runs segments on the user's machine with no container."""
