"""Runs chains, and is the `ccr` command."""

__version__ = "0.2.0"
