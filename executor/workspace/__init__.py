"""Where segments work, and how their work is sealed and merged."""
