"""One labelled frame. Each of its messages is made when it is first asked for."""

from dataclasses import dataclass
from functools import cached_property

from geometry_msgs.msg import Vector3
from sensor_msgs.msg import PointCloud2

from .. import msg
from ..cloud import Cloud
from ..encoded import Encoded
from ..io.pointcloud2 import LABELLED_FIELDS, pack_labelled
from ..segmentation import Segmentation
from ..stream import Stream
from .messages import cloud_message, pose_message


@dataclass
class Labelled:
    source: PointCloud2
    cloud: Cloud
    stream: Stream
    result: Segmentation
    encoded: Encoded | None

    @classmethod
    def of(cls, source: PointCloud2, cloud: Cloud, stream: Stream) -> "Labelled":
        return cls(source, cloud, stream, *stream.segment(cloud))

    @cached_property
    def points(self) -> PointCloud2:
        shape = (self.source.height, self.source.width)
        return cloud_message(self.source.header, shape, LABELLED_FIELDS, pack_labelled(self.cloud, self.result))

    @cached_property
    def objects(self) -> msg.ObjectList:
        found = msg.ObjectList(header=self.source.header)
        for number, thing in self.stream.objects(self.result, self.encoded).items():
            about = {name: getattr(thing, name) for name in ("class_id", "class_name", "score", "num_points")}
            x, y, z = thing.size.tolist()
            found.objects.append(
                msg.Object(id=number, pose=pose_message(thing.pose), size=Vector3(x=x, y=y, z=z), **about)
            )
        return found
