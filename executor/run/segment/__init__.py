"""Runs one segment: an open sandbox, and the runners that start an agent or a command in it."""
