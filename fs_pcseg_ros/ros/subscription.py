"""A subscription to clouds that follows its publishers' QoS."""

from collections.abc import Callable

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from sensor_msgs.msg import PointCloud2


class MatchingSubscription:
    """A reliable subscription hears nothing from a best-effort driver, and a best-effort one loses large clouds."""

    def __init__(self, node: Node, topic: str, reliability: str, callback: Callable[[PointCloud2], None]) -> None:
        self._node, self._name, self._reliability, self._callback = node, topic, reliability, callback
        self._policies = (reliability != "best_effort", False)
        self._subscription = self._subscribe()
        self.topic: str = self._subscription.topic_name
        self.publishers = 0
        self.rematch()

    def __str__(self) -> str:
        reliable, latched = self._policies
        return ("reliable" if reliable else "best effort") + ", transient local" * latched

    def rematch(self) -> None:
        """Called periodically, since publishers start late, restart and change."""
        offers = [info.qos_profile for info in self._node.get_publishers_info_by_topic(self.topic)]
        self.publishers = len(offers)
        reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
        latched = all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
        policies = (reliable if self._reliability == "auto" else self._policies[0], latched)
        if offers and policies != self._policies:
            self._policies = policies
            self.close()
            self._subscription = self._subscribe()
            self._node.get_logger().info(f"subscribed to {self.topic} as its publisher offers: {self}")

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    def _subscribe(self) -> Subscription:
        reliable, latched = self._policies
        qos = QoSProfile(
            depth=2,  # the executor takes each at once, so that it is the worker that drops frames, and counts them
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        return self._node.create_subscription(PointCloud2, self._name, self._callback, qos)
