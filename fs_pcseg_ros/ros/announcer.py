"""Tells the rest of the robot when the support set changes."""

import logging

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from ..msg import ClassList
from ..segmenter import Segmenter
from ..support.example import SupportInfo, summary
from .markers import Markers
from .messages import class_messages
from .request_threads import RequestThreads
from .system.log import explain

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)

_log = logging.getLogger(__name__)


class SupportAnnouncer:
    """Keeps the `classes` topic, the selection's marker and the log in step with the support set."""

    def __init__(self, node: Node, segmenter: Segmenter, markers: Markers, threads: RequestThreads) -> None:
        self._node = node
        self._segmenter = segmenter
        self._markers = markers
        self._threads = threads
        self._refreshing = False
        self._publisher = node.create_publisher(ClassList, "classes", LATCHED)
        self._publish()

    def changed(self, verb: str, examples: list[SupportInfo]) -> str:
        """Announce a change, and return a sentence about it such as "removed 2 examples of 'mug'"."""
        self._publish()
        message = f"{verb} {summary(examples)}"
        _log.info("%s", message)
        return message

    def added(self, example: SupportInfo, note: str) -> str:
        """Announce a new example, and return a sentence about it that ends with the segmenter's note, if any."""
        self._publish()
        message = f"stored {summary([example])}" + (f". {note.rstrip('.')}" if note else "")
        service = self._node.resolve_service_name("remove_support")
        undo = f'ros2 service call {service} fs_pcseg_ros/srv/RemoveSupport "{{support_id: {example.id}}}"'
        _log.info("%s. It has %d points. To undo it: %s", message, example.num_points, undo)
        return message

    def watch_store(self) -> None:
        """Take up what other processes have changed in the store. It is called periodically, and returns at once."""
        if not self._refreshing:
            self._refreshing = True
            self._threads.in_turn(self._refresh)

    def close(self) -> None:
        self._node.destroy_publisher(self._publisher)

    def _refresh(self) -> None:
        try:
            if self._segmenter.refresh():
                self.changed("the store has changed, and now has", self._segmenter.list_supports())
        except Exception as error:
            explain(error, "cannot read the store's changes")
        finally:
            self._refreshing = False

    def _publish(self) -> None:
        examples = self._segmenter.list_supports()
        self._publisher.publish(ClassList(classes=class_messages(examples)))
        self._markers.keep_selection_among(examples)
