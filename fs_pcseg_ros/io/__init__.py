"""Clouds in and pictures out, for the node, the command line and training alike."""
