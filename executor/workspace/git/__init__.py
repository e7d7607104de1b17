"""Runs git safely, and keeps the git directories that ccr and the segments use."""
