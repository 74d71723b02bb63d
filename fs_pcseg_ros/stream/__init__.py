"""One sensor's state over time."""

from .stream import KeyFrames, Stream, Streams, upright_pose
from .tracked import Tracked

__all__ = ["KeyFrames", "Stream", "Streams", "Tracked", "upright_pose"]
