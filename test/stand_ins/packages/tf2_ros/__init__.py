"""A stand-in for tf2_ros. There is no wheel of tf2_msgs either, so each transform travels as a message of its own."""

from geometry_msgs.msg import TransformStamped
from rclpy.qos import DurabilityPolicy, QoSProfile

from .buffer import Buffer
from .exceptions import (
    ConnectivityException,
    ExtrapolationException,
    InvalidArgumentException,
    LookupException,
    TransformException,
)

__all__ = [
    "Buffer",
    "ConnectivityException",
    "ExtrapolationException",
    "InvalidArgumentException",
    "LookupException",
    "StaticTransformBroadcaster",
    "TransformBroadcaster",
    "TransformException",
    "TransformListener",
]

_VOLATILE = QoSProfile(depth=100)
_LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class TransformListener:
    def __init__(self, buffer, node):
        self.buffer = buffer
        self.node = node
        self.tf_sub = node.create_subscription(TransformStamped, "/tf", self.callback, _VOLATILE)
        self.tf_static_sub = node.create_subscription(TransformStamped, "/tf_static", self.static_callback, _LATCHED)

    def callback(self, data):
        self.buffer.set_transform(data, "stand-in")

    def static_callback(self, data):
        self.buffer.set_transform_static(data, "stand-in")

    def unregister(self):
        self.node.destroy_subscription(self.tf_sub)
        self.node.destroy_subscription(self.tf_static_sub)


class TransformBroadcaster:
    def __init__(self, node):
        self.pub_tf = node.create_publisher(TransformStamped, "/tf", _VOLATILE)

    def sendTransform(self, transform):
        for entry in transform if isinstance(transform, list) else [transform]:
            self.pub_tf.publish(entry)


class StaticTransformBroadcaster(TransformBroadcaster):
    def __init__(self, node):
        self.pub_tf = node.create_publisher(TransformStamped, "/tf_static", _LATCHED)
