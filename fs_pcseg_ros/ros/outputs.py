"""The topics that carry each frame's results. A message is built only if something subscribes to it."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSPolicyKind
from rclpy.qos_overriding_options import QoSOverridingOptions
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import MarkerArray

from ..msg import ObjectList
from .markers import Markers
from .parameters import filter_classes
from .result import FrameResult
from .sensor import Sensor

_CLOUD_DEPTH = 2
_OBJECT_DEPTH = 10
_OVERRIDABLE = QoSOverridingOptions(
    (QoSPolicyKind.HISTORY, QoSPolicyKind.DEPTH, QoSPolicyKind.RELIABILITY, QoSPolicyKind.DURABILITY)
)


class Outputs:
    """The publishers, which all sensors share. A message's header says which sensor it is from."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publishers: list[Publisher] = []
        self._builders: list[tuple[Publisher, Callable[[FrameResult], Any]]] = []
        self._offer(PointCloud2, "labelled_points", lambda result: result.labelled_points)
        self._offer(PointCloud2, "selected_points", lambda result: result.filtered_points(filter_classes(node), True))
        self._offer(PointCloud2, "remaining_points", lambda result: result.filtered_points(filter_classes(node), False))
        self._offer(ObjectList, "objects", lambda result: result.object_list)
        if find_spec("vision_msgs"):
            from .detections import Detection3DArray, detections

            self._offer(Detection3DArray, "detections", lambda result: detections(result.object_list))
        self._marker_publisher = self._advertise(MarkerArray, "markers")
        self.markers = Markers(self._marker_publisher)

    @property
    def wanted(self) -> bool:
        """Whether any output has a subscriber."""
        return any(map(_is_wanted, self._publishers))

    def publish(self, sensor: Sensor, result: FrameResult) -> None:
        for publisher, build in self._builders:
            if _is_wanted(publisher):
                publisher.publish(build(result))
        if _is_wanted(self._marker_publisher):
            self.markers.show_boxes(sensor, result.object_list)

    def close(self) -> None:
        for publisher in self._publishers:
            self._node.destroy_publisher(publisher)

    def _offer(self, kind: Any, name: str, build: Callable[[FrameResult], Any]) -> None:
        self._builders.append((self._advertise(kind, name), build))

    def _advertise(self, kind: Any, name: str) -> Publisher:
        depth = _CLOUD_DEPTH if kind is PointCloud2 else _OBJECT_DEPTH
        self._publishers.append(self._node.create_publisher(kind, name, depth, qos_overriding_options=_OVERRIDABLE))
        return self._publishers[-1]


def _is_wanted(publisher: Publisher) -> bool:
    """A topic that a QoS override has made latched is kept up to date for subscribers that have yet to come."""
    latched = publisher.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL
    return bool(latched or publisher.get_subscription_count())
