"""One sensor's state over time."""

from .stream import Stream, Streams, Tracked, upright_pose

__all__ = ["Stream", "Streams", "Tracked", "upright_pose"]
