"""Talks to the terminal: output, questions, menus, the pager, the editor and signals."""
