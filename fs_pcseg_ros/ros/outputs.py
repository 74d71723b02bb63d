"""The topics that carry each frame's results. One that nobody subscribes to costs nothing."""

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
from .labelled import Labelled
from .markers import Markers
from .parameters import filter_classes

_OVERRIDABLE = QoSOverridingOptions(
    (QoSPolicyKind.HISTORY, QoSPolicyKind.DEPTH, QoSPolicyKind.RELIABILITY, QoSPolicyKind.DURABILITY)
)


class Outputs:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._topics: list[tuple[Publisher, Callable[[Labelled], Any]]] = []
        self.labelled_topic = self._offer(PointCloud2, "labelled_points", 2, lambda frame: frame.points).topic_name
        self._offer(PointCloud2, "selected_points", 2, lambda frame: frame.part(filter_classes(node), selected=True))
        self._offer(PointCloud2, "remaining_points", 2, lambda frame: frame.part(filter_classes(node), selected=False))
        self._offer(ObjectList, "objects", 10, lambda frame: frame.objects)
        self.markers: Markers = Markers(
            self._offer(MarkerArray, "markers", 10, lambda f: self.markers.boxes(f.objects))
        )
        if find_spec("vision_msgs"):
            from .detections import Detection3DArray, detections

            self._offer(Detection3DArray, "detections", 10, lambda frame: detections(frame.objects))

    @property
    def wanted(self) -> bool:
        return any(_is_wanted(publisher) for publisher, _ in self._topics)

    def publish(self, frame: Labelled) -> None:
        for publisher, message in self._topics:
            if _is_wanted(publisher):
                publisher.publish(message(frame))

    def close(self) -> None:
        for publisher, _ in self._topics:
            self._node.destroy_publisher(publisher)

    def _offer(self, kind: Any, name: str, depth: int, message: Callable[[Labelled], Any]) -> Publisher:
        publisher = self._node.create_publisher(kind, name, depth, qos_overriding_options=_OVERRIDABLE)
        self._topics.append((publisher, message))
        return publisher


def _is_wanted(publisher: Publisher) -> bool:
    """A topic that an override has made latched is kept up for subscribers yet to come."""
    return bool(
        publisher.get_subscription_count() or publisher.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL
    )
