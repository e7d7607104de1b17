"""All that `executor` knows of Claude Code: its binary, flags, settings, hooks, events and prompts."""
