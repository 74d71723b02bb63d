"""TF, through tf2_ros."""

import numpy as np
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.time import Time
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from ..cloud import Cloud
from ..errors import InputError
from ..io.pointcloud2 import decode
from ..io.transform_tree import nanoseconds
from .messages import matrix

_JUMP = 10**9  # ns; a stamp this far behind the one before means that a bag or a simulation has started over


class Transforms:
    """Without tf2_ros, everything works that needs no second frame."""

    def __init__(self, node: Node, fixed_frame: str, timeout: float) -> None:
        self._fixed_frame, self._timeout = fixed_frame, Duration(nanoseconds=round(timeout * 1e9))
        self._last_stamp = 0
        try:
            import tf2_ros
        except ImportError as error:
            if fixed_frame:
                raise InputError(
                    f"fixed_frame {fixed_frame!r} needs tf2_ros, which is not installed ({error})"
                ) from error
            self._listener = None
        else:
            self._listener = tf2_ros.TransformListener(tf2_ros.Buffer(), node)

    def close(self) -> None:
        if self._listener:
            self._listener.unregister()

    def notice(self, header: Header) -> None:
        """Called with each frame of the stream. After a jump back, the buffer would refuse every new transform."""
        stamp = nanoseconds(header.stamp)
        if self._listener and stamp < self._last_stamp - _JUMP:
            self._listener.buffer.clear()
        self._last_stamp = stamp

    def posed(self, message: PointCloud2) -> Cloud:
        """The message's cloud, with its pose in the fixed frame if there is one."""
        cloud = decode(message)
        if self._fixed_frame and cloud.size:
            cloud.pose = self.lookup(self._fixed_frame, message.header.frame_id, message.header)
        return cloud

    def lookup(self, target: str, source: str, header: Header) -> np.ndarray:
        """The 4x4 transform from `source` to `target` at the header's stamp. ROS 1's leading slashes are ignored."""
        target, source = target.lstrip("/"), source.lstrip("/")
        if target == source:
            return np.eye(4)
        if not (target and source):
            raise InputError(f"the cloud has no frame_id, so it cannot be related to {target or source!r}")
        if self._listener is None:
            raise InputError(f"going from frame {source!r} to {target!r} needs tf2_ros, which is not installed")
        from tf2_ros import TransformException

        try:
            found = self._listener.buffer.lookup_transform(target, source, Time.from_msg(header.stamp), self._timeout)
        except TransformException as error:
            raise InputError(f"no transform from {source!r} to {target!r}: {error}") from error
        return matrix(found.transform.translation, found.transform.rotation)
