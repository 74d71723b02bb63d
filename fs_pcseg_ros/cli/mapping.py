"""The object map that `fs-pcseg segment` builds on the way."""

import argparse
from collections import Counter

from ..cloud import Cloud
from ..errors import InputError
from ..io.frames import Frame
from ..io.map_picture import FloorPlan
from ..io.transform_tree import stands_still
from ..segmentation import Segmentation
from ..stream.mapping import ObjectMap


class MapBuilder:
    """Maps the frames that have a pose in one frame that stands still. The first of them says which frame that is."""

    def __init__(self, options: argparse.Namespace) -> None:
        self._options = options
        self._plan = FloorPlan()
        self._mapped = 0
        self._left_out = 0
        self.map = ObjectMap()

    def add(self, frame: Frame, cloud: Cloud, result: Segmentation) -> None:
        name = frame.fixed_frame or ""
        is_fixed = not frame.recorded or bool(name and (self._options.fixed_frame or stands_still(name)))
        if cloud.pose is None or not is_fixed or (self._mapped and name != self.map.frame):
            self._left_out += 1
            return
        self._mapped += 1
        self.map.frame = name
        self.map.add(cloud, result)
        if self._options.map_picture:
            self._plan.add(cloud)

    def write(self) -> None:
        if not self._mapped:
            raise InputError(
                f"no map is written, because no cloud of {self._options.input} has a pose in a frame that stands "
                "still. A bag needs TF from the sensor to odom, map or world, or to the frame that --fixed-frame names"
            )
        if self._options.map:
            self.map.save(self._options.map)
        if self._options.map_picture:
            self._plan.write(self._options.map_picture, self.map.objects, self.map.frame)

    def __str__(self) -> str:
        counts = Counter(thing.class_name for thing in self.map.objects)
        found = ", ".join(f"{count} {name}" for name, count in counts.most_common()) or "no object"
        left_out = f"; {self._left_out} others have no pose in its frame" if self._left_out else ""
        return f"The map of {self._mapped} clouds has {found}{left_out}"
