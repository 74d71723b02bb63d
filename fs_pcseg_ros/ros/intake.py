"""From a message to the cloud that the model sees: posed by TF, cropped, and joined by earlier sweeps."""

from collections import deque
from contextlib import suppress

import numpy as np
from sensor_msgs.msg import PointCloud2

from ..cloud import Cloud
from ..errors import InputError
from ..geometry.region import Region
from ..geometry.rigid import moved
from ..io.transform_tree import nanoseconds
from .parameters import Settings
from .transforms import Transforms

_CONTEMPORARY = 5 * 10**9  # ns; a sweep from before a pause or a jump in time shows another world


class Intake:
    def __init__(self, transforms: Transforms, settings: Settings) -> None:
        if settings.accumulate_frames > 1 and not settings.fixed_frame:
            raise InputError("accumulate_frames needs a fixed_frame, such as odom, to place the sweeps in")
        self.transforms, self._crop_frame = transforms, settings.crop_frame
        box = tuple(settings.crop_min), tuple(settings.crop_max), settings.crop_negative
        self._region = Region(settings.min_range, settings.max_range, *box)
        self._others = settings.accumulate_frames - 1
        self._sweeps: deque[PointCloud2] = deque(maxlen=self._others and 2 * settings.accumulate_frames)

    def remember(self, message: PointCloud2) -> None:
        """Called with each frame received, so those that are dropped still serve as context."""
        self._sweeps.append(message)

    def take(self, message: PointCloud2, context: bool) -> tuple[Cloud, Cloud]:
        """The cloud as it came, and as the model is to see it. The second begins with the points of the first."""
        received = self.transforms.posed(message)
        cloud = self._cropped(received, message)
        if not (context and self._others) or cloud.pose is None:
            return received, cloud
        to_cloud, parts = np.linalg.inv(cloud.pose), [(cloud.xyz.reshape(-1, 3), cloud.rgb)]
        for other in self._beside(message):
            with suppress(InputError):  # it was counted as rejected in its own turn
                sweep = self._cropped(self.transforms.posed(other), other)
                if sweep.pose is not None and (sweep.rgb is None) == (cloud.rgb is None):
                    xyz = moved(to_cloud @ sweep.pose, sweep.xyz[valid := sweep.valid]).astype(cloud.xyz.dtype)
                    parts.append((xyz, None if sweep.rgb is None else sweep.rgb[valid]))
        colours = [rgb.reshape(-1, 3) for _, rgb in parts if rgb is not None]
        merged = np.concatenate([xyz for xyz, _ in parts]), np.concatenate(colours) if colours else None
        return received, Cloud(*merged, pose=cloud.pose)

    def _cropped(self, cloud: Cloud, message: PointCloud2) -> Cloud:
        elsewhere = self._crop_frame and self._region.boxed and cloud.size
        to_box = (
            self.transforms.lookup(self._crop_frame, message.header.frame_id, message.header) if elsewhere else None
        )
        return self._region.apply(cloud, to_box)

    def _beside(self, message: PointCloud2) -> list[PointCloud2]:
        """The same sensor's nearest sweeps in time. Later ones may have no transform yet, so earlier ones go first."""
        now = nanoseconds(message.header.stamp)
        same = (m for m in self._sweeps.copy() if m.header.frame_id == message.header.frame_id)
        by_age = {now - nanoseconds(m.header.stamp): m for m in same}
        ages = sorted((age for age in by_age if 0 < abs(age) < _CONTEMPORARY), key=lambda age: (age < 0, abs(age)))
        return [by_age[age] for age in ages[: self._others]]
