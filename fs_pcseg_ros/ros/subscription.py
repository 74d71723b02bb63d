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
from .system import CLOUD_TYPE
from .system.offers import Offers
from .system.profile import receive_buffer_advice

# The executor takes each cloud at once, so that it is the node that drops frames, and it can count them.
_DEPTH = 2
_POLICIES = {"reliability": ReliabilityPolicy, "durability": DurabilityPolicy, "history": HistoryPolicy}
_ADVICE_BY_TYPE = {
    "CustomMsg": "set xfer_format = 0 in the Livox driver's launch file",
    "LaserScan": "a planar scan shows no shapes; this needs a 3D lidar or a depth camera",
    "Image": "enable the camera's point cloud, or make one with depth_image_proc",
}

_log = logging.getLogger(__name__)


class MatchingSubscription:
    """Subscribes with the QoS that the publishers offer.

    No fixed choice will do: a reliable subscription hears nothing from a best-effort driver, and a best-effort one can
    lose large clouds.
    """

    def __init__(self, node: Node, topic: str, reliability: str, callback: Callable[[PointCloud2], None]) -> None:
        self.topic: str = node.resolve_topic_name(topic)
        self.publishers = 0
        self.wrong_type = ""
        """Says which other message type the topic carries, and what to do about it. It is empty if there is none."""
        self.loss_advice = ""
        """Says how to stop the transport from losing these clouds. It is empty if they have room."""
        self._node = node
        self._name = topic
        self._callback = callback
        chosen = {} if reliability == "auto" else {"reliability": ReliabilityPolicy[reliability.upper()]}
        self._fixed_policies = chosen | _overrides(node, self.topic)
        self._qos = self._profile(reliable=True, latched=False)
        self._largest_cloud = 0
        self._subscription = self._subscribe()
        self.rematch()

    def __str__(self) -> str:
        reliability = self._qos.reliability.name.lower().replace("_", " ")
        latched = self._qos.durability == DurabilityPolicy.TRANSIENT_LOCAL
        return f"{reliability}, transient local" if latched else reliability

    def rematch(self) -> None:
        """Follow the publishers. Call this periodically, since they start late, restart and change."""
        offers = Offers.on(self._node, self.topic)
        self.publishers = offers.publishers
        self._check_types(offers.other_types)
        qos = self._profile(reliable=offers.reliable, latched=offers.latched)
        if offers.publishers and qos != self._qos:
            self._qos = qos
            self.close()
            self._subscription = self._subscribe()
            _log.info("subscribed to %s as its publisher offers: %s", self.topic, self)
        self._check_room()

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    def _receive(self, message: PointCloud2) -> None:
        self._largest_cloud = max(self._largest_cloud, len(message.data))
        self._callback(message)

    def _check_types(self, other_types: frozenset[str]) -> None:
        problem = ""
        if other_types:
            kind = min(other_types)
            advice = _ADVICE_BY_TYPE.get(kind.rpartition("/")[2], "set `input` to a topic of that type")
            problem = f"{self.topic} carries {kind}, and not {CLOUD_TYPE}: {advice}"
            if problem != self.wrong_type:
                _log.error("%s", problem)
        self.wrong_type = problem

    def _check_room(self) -> None:
        best_effort = self._qos.reliability == ReliabilityPolicy.BEST_EFFORT
        advice = receive_buffer_advice(self._largest_cloud) if best_effort else ""
        if advice and not self.loss_advice:
            _log.warning("%s: %s", self.topic, advice)
        self.loss_advice = advice

    def _profile(self, *, reliable: bool, latched: bool) -> QoSProfile:
        matched = {
            "history": HistoryPolicy.KEEP_LAST,
            "depth": _DEPTH,
            "reliability": ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            "durability": DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        }
        return QoSProfile(**matched | self._fixed_policies)

    def _subscribe(self) -> Subscription:
        return self._node.create_subscription(PointCloud2, self._name, self._receive, self._qos)


def _overrides(node: Node, topic: str) -> dict[str, Any]:
    """Declare and read the standard `qos_overrides` parameters.

    rclpy can do that itself, but it would freeze each policy at its first value, and so end the matching.
    """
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
