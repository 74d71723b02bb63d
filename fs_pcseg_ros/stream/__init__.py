"""One sensor's state over time."""

from .stream import PATIENCE, Stream, Streams, upright_pose

__all__ = ["PATIENCE", "Stream", "Streams", "upright_pose"]
