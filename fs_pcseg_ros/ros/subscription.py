"""A subscription to clouds that follows its publishers' QoS."""

import logging
from collections.abc import Callable
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, HistoryPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from sensor_msgs.msg import PointCloud2

from ..errors import InputError
from ..io.bags import CLOUD

_POLICIES = {"reliability": ReliabilityPolicy, "durability": DurabilityPolicy, "history": HistoryPolicy}
_ADVICE = {
    "CustomMsg": "start Livox's driver with xfer_format 0",
    "LaserScan": "a planar scan shows no shapes; this needs a 3D lidar or a depth camera",
    "Image": "enable the camera's point cloud, or make one with depth_image_proc",
}

_log = logging.getLogger(__name__)


class MatchingSubscription:
    """A reliable subscription hears nothing from a best-effort driver, and a best-effort one loses large clouds."""

    def __init__(self, node: Node, topic: str, reliability: str, callback: Callable[[PointCloud2], None]) -> None:
        self._node, self._name, self._callback = node, topic, callback
        self.topic: str = node.resolve_topic_name(topic)
        self.publishers, self.wrong_type = 0, ""
        chosen = {} if reliability == "auto" else {"reliability": ReliabilityPolicy[reliability.upper()]}
        self._fixed = chosen | _overrides(node, self.topic)
        self._qos = self._profile(reliable=True, latched=False)
        self._subscription = self._subscribe()
        self.rematch()

    def __str__(self) -> str:
        latched = self._qos.durability == DurabilityPolicy.TRANSIENT_LOCAL
        return self._qos.reliability.name.lower().replace("_", " ") + ", transient local" * latched

    def rematch(self) -> None:
        """Called periodically, since publishers start late, restart and change."""
        found = self._node.get_publishers_info_by_topic(self.topic)
        offers = [info.qos_profile for info in found if info.topic_type == CLOUD]
        self.publishers = len(offers)
        self._notice_types({info.topic_type for info in found} - {CLOUD})
        reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
        latched = all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
        if offers and (qos := self._profile(reliable, latched)) != self._qos:
            self._qos = qos
            self.close()
            self._subscription = self._subscribe()
            _log.info("subscribed to %s as its publisher offers: %s", self.topic, self)

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    def _notice_types(self, others: set[str]) -> None:
        kind = min(others, default="")
        advice = _ADVICE.get(kind.rpartition("/")[2], "set `input` to a topic of that type")
        problem = kind and f"{self.topic} carries {kind}, and not {CLOUD}: {advice}"
        if problem and problem != self.wrong_type:
            _log.error("%s", problem)
        self.wrong_type = problem

    def _profile(self, reliable: bool, latched: bool) -> QoSProfile:
        matched = {
            "history": HistoryPolicy.KEEP_LAST,
            "depth": 2,  # the executor takes each at once, so that it is the worker that drops frames, and counts them
            "reliability": ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            "durability": DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        }
        return QoSProfile(**matched | self._fixed)

    def _subscribe(self) -> Subscription:
        return self._node.create_subscription(PointCloud2, self._name, self._callback, self._qos)


def _overrides(node: Node, topic: str) -> dict[str, Any]:
    """The standard parameters. rclpy's own would freeze each policy at its first value, and so end the matching."""
    chosen: dict[str, Any] = {}
    for policy in (*_POLICIES, "depth"):
        name = f"qos_overrides.{topic}.subscription.{policy}"
        if not node.has_parameter(name):
            node.declare_parameter(name, "auto", ParameterDescriptor(read_only=True, dynamic_typing=True))
        value = node.get_parameter(name).value
        if policy == "depth" and type(value) is int and value > 0:
            chosen[policy] = value
        elif policy in _POLICIES and str(value).upper() in _POLICIES[policy].__members__:
            chosen[policy] = _POLICIES[policy][value.upper()]
        elif value != "auto":
            raise InputError(f"{name} cannot be {value!r}")
    return chosen
