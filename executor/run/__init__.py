"""A run of a chain: its plan, its loop, the rules for merging it, its recovery and its record."""
