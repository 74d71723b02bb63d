"""Teaching through RViz's Publish Point tool, while the parameter `teach_class` names a class."""

import logging
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from geometry_msgs.msg import PointStamped
from rclpy.node import Node
from rclpy.parameter import Parameter

from ..errors import InputError
from ..geometry.rigid import moved
from ..io.pointcloud2 import decode
from ..io.transform_tree import nanoseconds
from .announcer import SupportAnnouncer
from .frame import MAX_CLOCK_OFFSET, Frame
from .labeller import Labeller
from .messages import vector
from .request_threads import RequestThreads
from .sensor import Sensor
from .system.log import explain
from .teaching import Teacher, TeachRequest
from .transforms import Transforms

_RVIZ_DEFAULT_TOPIC = "/clicked_point"
_ON_THE_SURFACE = 0.02  # A click within so many metres of one of a frame's points is on that frame.

_log = logging.getLogger(__name__)


class Clicks:
    """Teaches from the clicks on the node's own `clicked_point`, and ends teaching after `teach_timeout`."""

    def __init__(
        self,
        node: Node,
        labeller: Labeller,
        teacher: Teacher,
        announcer: SupportAnnouncer,
        transforms: Transforms,
        threads: RequestThreads,
    ) -> None:
        self._node = node
        self._labeller = labeller
        self._teacher = teacher
        self._announcer = announcer
        self._transforms = transforms
        self._threads = threads
        self._used_at = time.monotonic()
        self._topic = node.resolve_topic_name("clicked_point")
        self._subscriptions = [node.create_subscription(PointStamped, "clicked_point", self._on_click, 10)]
        if self._topic != node.resolve_topic_name(_RVIZ_DEFAULT_TOPIC):
            self._subscriptions.append(node.create_subscription(PointStamped, _RVIZ_DEFAULT_TOPIC, self._on_stray, 10))

    def restart_timeout(self) -> None:
        self._used_at = time.monotonic()

    def check_timeout(self) -> None:
        """End teaching if nobody has clicked for long. The time before the first cloud does not count."""
        class_name = self._value("teach_class")
        timeout = self._value("teach_timeout")
        if not self._labeller.sensors:
            self.restart_timeout()
        elif class_name and time.monotonic() - self._used_at > timeout:
            reset = {"teach_class": "", "teach_negative": False, "teach_specific": False}
            self._node.set_parameters([Parameter(name, value=value) for name, value in reset.items()])
            _log.info("clicks no longer teach %r, because there was none for %g seconds", class_name, timeout)

    def close(self) -> None:
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)

    def _on_click(self, click: PointStamped) -> None:
        self.check_timeout()
        class_name = self._value("teach_class")
        if not class_name:
            node = self._node.get_fully_qualified_name()
            _log.warning("ignored a click. To teach by clicking: ros2 param set %s teach_class mug", node)
            return
        self.restart_timeout()
        # These are read now, because they may change while the click waits for its turn.
        shown = [(sensor, sensor.recent.frames()) for sensor in self._labeller.sensors]
        negative = self._value("teach_negative")
        specific = self._value("teach_specific")

        def teach() -> None:
            try:
                hit = _frame_under(click, shown, self._transforms)
                request = TeachRequest(
                    class_name=class_name,
                    frame=hit.frame,
                    sensor=hit.sensor,
                    clicks=vector(click.point)[None],
                    frame_id=click.header.frame_id,
                    negative=negative,
                    specific=specific,
                )
                taught = self._teacher.teach(request)
                self._announcer.added(taught, taught.note)
                self._labeller.repeat_if_idle(hit.sensor)
            except Exception as error:
                explain(error, "refused a click")

        self._threads.in_turn(teach)

    def _on_stray(self, _: PointStamped) -> None:
        """A click on RViz's default topic may be meant for any robot, so it only earns a hint."""
        if self._value("teach_class"):
            _log.warning(
                "ignored a click on %s. To teach this node, set the topic of RViz's Publish Point tool to %s",
                _RVIZ_DEFAULT_TOPIC,
                self._topic,
            )

    def _value(self, name: str) -> Any:
        return self._node.get_parameter(name).value


class _Hit(NamedTuple):
    distance: float  # From the click to the frame's nearest point, in metres.
    sensor: Sensor
    frame: Frame


def _frame_under(click: PointStamped, shown: Sequence[tuple[Sensor, list[Frame]]], transforms: Transforms) -> _Hit:
    """Return the frame that was clicked on.

    Each sensor offers the frame nearest in time that has a point right under the click or, failing that, the frame
    that comes closest. Of those, the closest wins. Every frame is placed by TF at its own time, because the click's
    stamp may be from another clock.
    """
    hits = []
    problem = InputError("no cloud has been received yet")
    for sensor, frames in shown:
        for frame in _nearest_in_time_first(click, frames):
            try:
                hits.append(_Hit(_distance(click, frame, transforms), sensor, frame))
            except InputError as error:  # Another frame may still be the right one.
                problem = error
                continue
            if hits[-1].distance < _ON_THE_SURFACE:
                break
    if not hits:
        raise problem
    return min(hits, key=lambda hit: hit.distance)


def _nearest_in_time_first(click: PointStamped, frames: list[Frame]) -> list[Frame]:
    """If the click's stamp is not from the sensor's clock, the frames keep their order, which is newest first."""
    clicked_at = nanoseconds(click.header.stamp)
    if not clicked_at or abs(frames[0].stamp - clicked_at) / 1e9 > MAX_CLOCK_OFFSET:
        return frames
    return sorted(frames, key=lambda frame: abs(frame.stamp - clicked_at))


def _distance(click: PointStamped, frame: Frame, transforms: Transforms) -> float:
    to_cloud = transforms.lookup(frame.frame_id, click.header.frame_id or frame.frame_id, frame)
    xyz = decode(frame.message).xyz.reshape(-1, 3)
    offsets = xyz - moved(to_cloud, vector(click.point)).astype(xyz.dtype)
    return float(np.sqrt(np.fmin.reduce(np.einsum("ij,ij->i", offsets, offsets), initial=np.inf)))
