"""The last seconds of the stream. A person clicks on a frame that RViz drew a moment ago."""

import time

import numpy as np
from geometry_msgs.msg import PointStamped
from sensor_msgs.msg import PointCloud2

from ..errors import InputError
from ..geometry.rigid import moved
from ..io.pointcloud2 import decode
from ..io.transform_tree import nanoseconds
from .messages import vector
from .transforms import Transforms

_APART = 0.2  # s between the frames that are kept
_MOST_FRAMES, _MOST_BYTES = 10, 128 << 20
_ON_IT = 0.02  # m


class RecentFrames:
    def __init__(self) -> None:
        self.latest: PointCloud2 | None = None
        self._kept: list[PointCloud2] = []  # newest first
        self._kept_at = 0.0

    def add(self, message: PointCloud2, keep: bool) -> None:
        """Earlier frames are kept only while someone may click."""
        self.latest = message
        if not keep:
            self._kept = []
        elif time.monotonic() - self._kept_at >= _APART:
            frames = [message, *self._kept][:_MOST_FRAMES]
            self._kept = frames[: max(1, _MOST_BYTES // max(1, len(message.data)))]
            self._kept_at = time.monotonic()

    def frames(self) -> list[PointCloud2]:
        """Newest first."""
        latest = self.latest
        return [] if latest is None else [latest, *(frame for frame in self._kept if frame is not latest)]


def frame_under(click: PointStamped, frames: list[PointCloud2], transforms: Transforms) -> PointCloud2:
    """Of the frames that have a point right under the click, the nearest in time; failing that, the nearest in space.

    A click's stamp may be from another clock than the sensor's, so each frame is placed by TF at its own stamp.
    """
    when = nanoseconds(click.header.stamp)
    frames = sorted(frames, key=lambda frame: abs(nanoseconds(frame.header.stamp) - when)) if when else frames
    tried, problem = [], InputError("no cloud has been received yet")
    for frame in frames:
        try:
            pose = transforms.lookup(
                frame.header.frame_id, click.header.frame_id or frame.header.frame_id, frame.header
            )
            xyz = decode(frame).xyz.reshape(-1, 3)
        except InputError as error:
            problem = error
            continue
        offsets = xyz - moved(pose, vector(click.point)).astype(xyz.dtype)
        distance = np.sqrt(np.fmin.reduce(np.einsum("ij,ij->i", offsets, offsets), initial=np.inf))
        if distance < _ON_IT:
            return frame
        tried.append((distance, frame))
    if not tried:
        raise problem
    return min(tried, key=lambda entry: entry[0])[1]
