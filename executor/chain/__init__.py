"""The chain file: its schema, how it is loaded and checked, and its templates."""
