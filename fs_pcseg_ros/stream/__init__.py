"""One sensor's state over time."""

from .stream import KeyFrames, Stream, Streams
from .tracked import Tracked

__all__ = ["KeyFrames", "Stream", "Streams", "Tracked"]
