"""One labelled frame. Each of its messages is made when it is first asked for."""

from collections.abc import Collection
from functools import cached_property

import numpy as np
from geometry_msgs.msg import Vector3
from sensor_msgs.msg import PointCloud2

from .. import msg
from ..cloud import Cloud
from ..io.pointcloud2 import take_points
from ..segmentation import Segmentation
from ..stream.stream import Stream
from .messages import as_bytes, labelled_message, pose_message


class Labelled:
    def __init__(self, source: PointCloud2, received: Cloud, seen: Cloud, stream: Stream) -> None:
        """The clouds are those of `Intake.take`."""
        self._source, self._received, self._stream = source, received, stream
        self._whole, self.encoded = stream.segment(seen)
        labels, confidence = (
            self._whole.labels.ravel()[: received.size],
            self._whole.confidence.ravel()[: received.size],
        )
        self._result = Segmentation(
            labels.reshape(received.shape),
            confidence.reshape(received.shape),
            self._whole.classes,
            self._whole.instances.ravel()[: received.size].reshape(received.shape),
        )

    @cached_property
    def points(self) -> PointCloud2:
        return labelled_message(self._source, self._received, self._result)

    @cached_property
    def objects(self) -> msg.ObjectList:
        found = msg.ObjectList(header=self._source.header)
        for number, thing in self._stream.objects(self._whole, self.encoded).items():
            about = {name: getattr(thing, name) for name in ("class_id", "class_name", "score", "num_points")}
            x, y, z = thing.size.tolist()
            found.objects.append(
                msg.Object(id=number, pose=pose_message(thing.pose), size=Vector3(x=x, y=y, z=z), **about)
            )
        return found

    def part(self, classes: Collection[str], selected: bool) -> PointCloud2:
        """The input's points of these classes, or all of its others, with every byte as it came."""
        source, ids = self._source, [i for i, name in self._result.classes.items() if name in classes]
        chosen = np.isin(self._result.labels.ravel(), ids) == selected
        if chosen.all():
            return source
        count = int(chosen.sum())
        layout = {name: getattr(source, name) for name in ("header", "fields", "is_bigendian", "point_step")}
        part = PointCloud2(**layout, height=1, width=count, row_step=count * source.point_step)
        part.data, part.is_dense = as_bytes(take_points(source, chosen)), source.is_dense or selected
        return part
