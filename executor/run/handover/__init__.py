"""Hands a run's work over as one commit: its message, the push, and the pull request."""
