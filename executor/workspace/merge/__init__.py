"""Writes a run's work into the user's branch or folder. `run.merge_rules` decides whether to."""
