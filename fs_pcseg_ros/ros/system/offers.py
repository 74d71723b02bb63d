"""What the publishers of a topic offer."""

from dataclasses import dataclass

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy

from . import CLOUD_TYPE


@dataclass(frozen=True)
class Offers:
    """The number of a topic's PointCloud2 publishers, the QoS that they all have, and any other types on the topic."""

    publishers: int
    reliable: bool
    latched: bool
    other_types: frozenset[str]

    @classmethod
    def on(cls, node: Node, topic: str) -> "Offers":
        found = node.get_publishers_info_by_topic(topic)
        profiles = [info.qos_profile for info in found if info.topic_type == CLOUD_TYPE]
        return cls(
            publishers=len(profiles),
            reliable={qos.reliability for qos in profiles} == {ReliabilityPolicy.RELIABLE},
            latched={qos.durability for qos in profiles} == {DurabilityPolicy.TRANSIENT_LOCAL},
            other_types=frozenset(info.topic_type for info in found) - {CLOUD_TYPE},
        )
