"""Runs containers on a Docker engine: the connection, the images, the sandbox's settings and clean-up."""
