"""The demo's object map. The node builds it from the camera's TF; where there is no tf2_ros, the demo does."""

from collections import Counter
from collections.abc import Mapping
from importlib.util import find_spec

import numpy as np
from geometry_msgs.msg import Transform, TransformStamped
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from ...cloud import Cloud
from ...io.pointcloud2 import read_fields
from ...msg import ObjectList
from ...segmentation import Segmentation
from ...stream.mapping import ObjectMap
from ..announcer import LATCHED
from ..messages import pose_message, vector_message

_ROOM = "odom"


class DemoMap:
    """Tells the node where the camera is, and keeps the classes of the objects that have been mapped."""

    def __init__(self, node: Node) -> None:
        self._own = ObjectMap(_ROOM)
        self._names: list[str] = []
        self._broadcaster = None
        if find_spec("tf2_ros"):
            from tf2_ros import TransformBroadcaster

            self._broadcaster = TransformBroadcaster(node)
            node.create_subscription(ObjectList, "object_map", self._take, LATCHED)

    def place_camera(self, header: Header, cloud: Cloud) -> None:
        if self._broadcaster is not None and cloud.pose is not None:
            rotation = pose_message(cloud.pose).orientation
            placed = TransformStamped(
                header=Header(stamp=header.stamp, frame_id=_ROOM),
                child_frame_id=header.frame_id,
                transform=Transform(translation=vector_message(cloud.pose[:3, 3]), rotation=rotation),
            )
            self._broadcaster.sendTransform(placed)

    def add(self, cloud: Cloud, labelled: PointCloud2, classes: Mapping[int, str]) -> None:
        if self._broadcaster is None:
            fields = read_fields(labelled)
            labels, instances = (fields[name].astype(np.int32) for name in ("label", "instance"))
            self._own.add(cloud, Segmentation(labels, fields["confidence"], classes, instances))
            self._names = [thing.class_name for thing in self._own.objects]

    def __str__(self) -> str:
        counts = ", ".join(f"{count} {name}" for name, count in Counter(self._names).most_common())
        return f"the object map has {counts or 'nothing yet'}"

    def _take(self, found: ObjectList) -> None:
        self._names = [thing.class_name for thing in found.objects]
