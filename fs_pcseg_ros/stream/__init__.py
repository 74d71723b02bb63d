"""One sensor's state over time."""

from .stream import Stream, Streams, upright_pose
from .tracked import Tracked

__all__ = ["Stream", "Streams", "Tracked", "upright_pose"]
