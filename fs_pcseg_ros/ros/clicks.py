"""Teaching through RViz's Publish Point, while the parameter `teach_class` names a class."""

import logging
import time
from typing import Any

from geometry_msgs.msg import PointStamped
from rclpy.node import Node
from rclpy.parameter import Parameter

from ..srv import AddSupport
from .recent import frame_under
from .services import Services
from .system.log import explain
from .transforms import Transforms
from .worker import Worker

_log = logging.getLogger(__name__)


class Clicks:
    def __init__(self, node: Node, services: Services, worker: Worker, transforms: Transforms) -> None:
        self._node, self._services, self._worker, self._transforms = node, services, worker, transforms
        self._last_click: PointStamped | None = None
        self.touch()
        # RViz publishes on the root's topic, whatever the node's namespace.
        topics = {node.resolve_topic_name(name) for name in ("clicked_point", "/clicked_point")}
        self._subscriptions = [node.create_subscription(PointStamped, topic, self._on_click, 10) for topic in topics]

    def touch(self) -> None:
        """Start the quiet time anew."""
        self._touched = time.monotonic()

    def tick(self) -> None:
        """Called periodically. The time before the first cloud doesn't count: there is nothing to click on yet."""
        name, timeout = self._value("teach_class"), self._value("teach_timeout")
        self._worker.keeps_recent = bool(name)
        if self._worker.recent.latest is None:
            self.touch()
        elif name and time.monotonic() - self._touched > timeout:
            self._node.set_parameters([Parameter("teach_class", value=""), Parameter("teach_negative", value=False)])
            _log.info("clicks no longer teach %r, after %g quiet seconds", name, timeout)

    def close(self) -> None:
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)

    def _on_click(self, click: PointStamped) -> None:
        self.tick()
        if click == self._last_click and click.header.stamp.sec:  # relayed from one of the two topics to the other
            return
        self._last_click = click
        if not (name := self._value("teach_class")):
            node = self._node.get_fully_qualified_name()
            _log.warning("ignored a click. To teach by clicking: ros2 param set %s teach_class mug", node)
            return
        self.touch()
        frames, negative = self._worker.recent.frames(), self._value("teach_negative")

        def teach() -> None:
            try:
                request = AddSupport.Request(class_name=name, clicks=[click.point], negative=negative)
                request.cloud, request.frame_id = frame_under(click, frames, self._transforms), click.header.frame_id
                self._services.add(request, AddSupport.Response())
                self._worker.repeat_if_idle()
            except Exception as error:
                explain(error, "refused a click")

        self._services.in_turn(teach)

    def _value(self, name: str) -> Any:
        return self._node.get_parameter(name).value
