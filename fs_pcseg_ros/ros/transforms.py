"""Looks up transforms through tf2_ros."""

import re

import numpy as np
from geometry_msgs.msg import TransformStamped
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.subscription import Subscription
from rclpy.time import Time

from ..errors import InputError
from ..io.transform_tree import nanoseconds, upright_frames
from .frame import MAX_CLOCK_OFFSET, Frame
from .messages import matrix
from .system.tf_topics import tf_namespaces

_NEWEST = 0  # TF takes this time to mean the newest that it has. A static transform has it as its stamp.
_SLACK = 1.0  # TF that is at most so many seconds behind a frame is late. TF that is further behind has stopped.
_MAX_MISSING = 100  # So many pairs of frames with no transform between them are remembered.
_EDGE = re.compile(r"^Frame (.+) exists with parent (?!NO_PARENT)(.+)\.$", re.MULTILINE)


class Transforms:
    """The node's TF listener. Where tf2_ros is not installed, everything works that needs no second frame."""

    def __init__(self, node: Node, timeout: float) -> None:
        self._node = node
        self._timeout = timeout
        self._subscriptions: list[Subscription] = []
        self._missing: set[tuple[str, str]] = set()
        try:
            import tf2_ros
        except ImportError:
            self._buffer = self._listener = None
        else:
            self._buffer = tf2_ros.Buffer()
            self._listener = tf2_ros.TransformListener(self._buffer, node)
            self._listen_in_namespaces("tf", self._listener.tf_sub)
            self._listen_in_namespaces("tf_static", self._listener.tf_static_sub)

    @property
    def available(self) -> bool:
        """Whether tf2_ros is installed."""
        return self._buffer is not None

    def close(self) -> None:
        if self._listener is not None:
            self._listener.unregister()
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)

    def start_over(self) -> None:
        """Forget all moving transforms. After a jump back in time, the buffer would otherwise refuse every new one."""
        if self._buffer is not None:
            self._buffer.clear()

    def upright_frames(self, frame_id: str) -> list[str]:
        """Return the frames in this one's TF tree that have z up by convention, best first."""
        if self._buffer is None:
            return []
        return upright_frames(frame_id, parents=dict(_EDGE.findall(self._buffer.all_frames_as_string())))

    def lookup(self, target: str, source: str, frame: Frame, *, exact: bool = True) -> np.ndarray:
        """Return the 4x4 transform from `source` to `target` at the time of `frame`. Leading slashes are ignored.

        Unless `exact` is true, the newest transform stands in for one that is a little late.
        """
        target = target.lstrip("/")
        source = source.lstrip("/")
        if target == source:
            return np.eye(4)
        if not (target and source):
            raise InputError(f"the cloud has no frame_id, so it cannot be related to {target or source!r}")
        newest = self._newest(target, source)
        newest_time = nanoseconds(newest.header.stamp)
        if newest_time == _NEWEST:
            return _matrix(newest)

        time = _time_on_tf_clock(frame, newest_time)
        # Waiting holds up the other sensors too, so it is done only where it may help.
        late = 0 < (time - newest_time) / 1e9 <= _SLACK + self._timeout
        try:
            return _matrix(self._ask(target, source, time, wait=late))
        except InputError:
            if late and not exact:
                return _matrix(newest)
            raise

    def newest(self, target: str, source: str) -> np.ndarray:
        """Return the newest 4x4 transform from `source` to `target`."""
        target = target.lstrip("/")
        source = source.lstrip("/")
        return np.eye(4) if target == source else _matrix(self._newest(target, source))

    def _listen_in_namespaces(self, name: str, standard: Subscription) -> None:
        """Subscribe like `standard` to the topic of this name in the node's namespace, and in those around it."""
        node = self._node
        topics = {node.resolve_topic_name(f"{outer}/{name}") for outer in tf_namespaces(node.get_namespace())}
        self._subscriptions += [
            node.create_subscription(standard.msg_type, topic, standard.callback, standard.qos_profile)
            for topic in topics - {standard.topic_name}
        ]

    def _newest(self, target: str, source: str) -> TransformStamped:
        """Return the newest transform. Frames that TF does not connect are waited for once, and not every time."""
        if len(self._missing) >= _MAX_MISSING:
            self._missing.clear()
        first_try = (target, source) not in self._missing
        self._missing.add((target, source))
        newest = self._ask(target, source, _NEWEST, wait=first_try)
        self._missing.discard((target, source))
        return newest

    def _ask(self, target: str, source: str, time: int, wait: bool) -> TransformStamped:
        if self._buffer is None:
            raise InputError(f"going from frame {source!r} to {target!r} needs tf2_ros, which is not installed")
        from tf2_ros import TransformException

        timeout = Duration(nanoseconds=round(self._timeout * 1e9) if wait else 0)
        try:
            return self._buffer.lookup_transform(target, source, Time(nanoseconds=time), timeout)
        except TransformException as error:
            raise InputError(f"no transform from {source!r} to {target!r}: {error}") from error


def _time_on_tf_clock(frame: Frame, newest_time: int) -> int:
    """Return the frame's stamp or, if TF follows the node's clock and the sensor does not, the time of its arrival."""

    def near_tf(time: int) -> bool:
        return abs(time - newest_time) / 1e9 <= MAX_CLOCK_OFFSET

    if frame.clock_problem and frame.received is not None and near_tf(frame.received) and not near_tf(frame.stamp):
        return frame.received
    return frame.stamp


def _matrix(found: TransformStamped) -> np.ndarray:
    return matrix(found.transform.translation, found.transform.rotation)
