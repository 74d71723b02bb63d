"""A sensor's frames, one after another. Holds scale, "up" and labels steady where single frames would waver."""

import math
from collections.abc import Iterator
from itertools import count

import numpy as np

from ..cloud import Cloud
from ..pipeline.encoded import Encoded
from ..pipeline.objects import Object, find_objects
from ..scale import finest
from ..segmentation import Segmentation
from ..segmenter import Segmenter
from .hysteresis import Memory
from .tracking import Tracker

PATIENCE = 10  # frames in a row that must call for another scale before it is adopted
_SENSORS = 16  # whose streams are remembered


class Stream:
    def __init__(self, segmenter: Segmenter, source: str | None, ids: Iterator[int] | None = None) -> None:
        """`source` names the sensor, as the examples that were taught from it do. It is None for a lone cloud."""
        self.source = source
        self.up: np.ndarray | None = None
        self._segmenter = segmenter
        self._suited: float | None = None
        self._dissent = 0
        self._tracker = Tracker(ids)
        self._memory = Memory()

    def segment(self, cloud: Cloud) -> tuple[Segmentation, Encoded | None]:
        """Nothing is encoded while no class is taught."""
        encoded = self.encode(cloud) if self._segmenter.classes else None
        return self._segmenter.segment(encoded or cloud, memory=self._memory), encoded

    def objects(self, result: Segmentation, encoded: Encoded | None) -> dict[int, Object]:
        """The objects in what `segment` returned, by ids that last while they stay in view."""
        found = find_objects(encoded, result) if encoded else []
        return dict(zip(self._tracker.follow(found, encoded.pose if encoded else None), found, strict=True))

    def encode(self, cloud: Cloud) -> Encoded:
        first = self._suited is None
        encoded = self._segmenter.encode(cloud, voxel_size=self._voxel_size(), last_up=self.up, memory=self._memory)
        if encoded.prepared is None:
            return encoded
        suited = encoded.suited_voxel_size
        self._dissent = 0 if suited == self._suited else self._dissent + 1
        if first or self._dissent >= PATIENCE:
            self._suited, self._dissent = suited, 0
        if first and self._voxel_size() != encoded.voxel_size:
            return self.encode(cloud)
        self.up = encoded.up if cloud.pose is None else None
        return encoded

    def _voxel_size(self) -> float | None:
        """Of the scales at which this sensor's classes were taught, the nearest to the one that suits the scene.

        A small thing that was taught in a large scene keeps the scale fine enough to show it.
        """
        if self._segmenter.voxel_size:
            return self._segmenter.voxel_size
        taught = {s.voxel_size for s in self._segmenter.list_supports() if s.source == self.source and not s.cut_out}
        if (suited := self._suited) is None:
            return next(iter(taught)) if len(taught) == 1 else None
        nearest = min(sorted(taught), key=lambda size: abs(math.log(size / suited)), default=suited)
        small = [s.voxel_size for s in self._segmenter.fine_supports() if s.source in ("", self.source)]
        return min([nearest, *(max(size, finest(suited)) for size in small)])


class Streams:
    """Several sensors may publish on one topic. No two of their objects share an id."""

    def __init__(self, segmenter: Segmenter) -> None:
        self._segmenter, self._ids = segmenter, count(1)
        self._streams: dict[str, Stream] = {}

    def of(self, source: str) -> Stream:
        if source not in self._streams:
            kept = list(self._streams.items())[1 - _SENSORS :]
            self._streams = {**dict(kept), source: Stream(self._segmenter, source, self._ids)}
        return self._streams[source]

    def last_up(self, source: str) -> np.ndarray | None:
        return stream.up if (stream := self._streams.get(source)) else None


def upright_pose(up: np.ndarray) -> np.ndarray:
    """A `Cloud.pose` that says which way is up and nothing else."""
    x = np.cross(np.eye(3)[np.abs(up).argmin()], up)
    x /= np.linalg.norm(x)
    pose = np.eye(4)
    pose[:3, :3] = x, np.cross(up, x), up
    return pose
