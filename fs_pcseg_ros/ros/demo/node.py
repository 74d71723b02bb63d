"""A simulated camera, and a client that teaches the node and scores its answers."""

import time
from functools import cache
from pathlib import Path

import numpy as np
import torch
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.task import Future
from sensor_msgs.msg import PointCloud2

from ...errors import InputError
from ...io.pointcloud2 import read_fields
from ...models import hub
from ...scenes import Scene
from ...scenes.demo import Scores, draw, stage
from ...scenes.showroom import EXHIBITS, circle
from ...srv import AddSupport
from ..messages import as_bytes
from .camera import camera_message
from .mapping import DemoMap

_STEPS = 24  # The camera goes once around the room in so many frames.
_RATE = 5.0  # In frames a second.
_REPORT_EVERY = 12  # The scores are logged after so many frames.
_REMEMBERED = 100  # The true labels are kept for so many of the latest frames.


class DemoNode(Node):
    """Teaches the node from one generated room, then streams another one and logs its IoU and its object map."""

    def __init__(self, seed: int) -> None:
        super().__init__("fs_pcseg_demo")
        torch.set_num_threads(1)  # The ray caster must leave the processor to the node.
        self._lesson, room = stage(seed)
        self._frame = cache(lambda step: circle(room, step / _STEPS))
        self._classes: dict[int, str] = {}
        self._request: Future | None = None
        self._sent: dict[tuple[int, int], tuple[Scene, float]] = {}  # Each frame and its sending time, by stamp.
        self._step = 0
        self.labelled = 0
        self._scores = Scores()
        self._map = DemoMap(self)
        self._delays: list[float] = []
        self._teacher = self.create_client(AddSupport, "add_support")
        self._camera = self.create_publisher(PointCloud2, "points", 2)
        self.create_subscription(PointCloud2, "labelled_points", self._score, 2)
        self.create_timer(1 / _RATE, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def finish(self, picture: Path | None) -> None:
        self._report()
        if picture:
            draw(picture, self._lesson, *self._last, self._classes)
            self.get_logger().info(f"wrote {picture}")

    def _tick(self) -> None:
        if len(self._classes) < len(EXHIBITS):
            self._teach(EXHIBITS[len(self._classes)])
            return
        scene = self._frame(self._step % _STEPS)
        message = camera_message(scene.cloud)
        stamp = message.header.stamp = self.get_clock().now().to_msg()
        self._sent = dict(list(self._sent.items())[-_REMEMBERED:]) | {
            (stamp.sec, stamp.nanosec): (scene, time.monotonic())
        }
        self._map.place_camera(message.header, scene.cloud)
        self._camera.publish(message)
        self._step += 1

    def _teach(self, name: str) -> None:
        if self._request is None and self._teacher.service_is_ready():
            cloud, mask = camera_message(self._lesson.cloud), as_bytes(self._lesson.mask(name))
            request = AddSupport.Request(class_name=name, cloud=cloud, mask=mask, exhaustive=True)
            self._request = self._teacher.call_async(request)
        elif self._request and self._request.done():
            response, self._request = self._request.result(), None
            if not response.success and hub.REPOSITORY in response.message and not hub.has_image_model():
                hub.find_image_model()  # The node never downloads it. The class is taught again on the next tick.
                return
            if not response.success:
                raise InputError(f"could not teach {name}: {response.message}")
            self._classes[response.class_id] = name

    def _score(self, message: PointCloud2) -> None:
        if sent := self._sent.get((message.header.stamp.sec, message.header.stamp.nanosec)):
            self._delays.append(time.monotonic() - sent[1])
            self._last = sent[0], read_fields(message)["label"]
            self._scores.add(*self._last, self._classes)
            self._map.add(sent[0].cloud, message, self._classes)
            self.labelled += 1
            if len(self._delays) == _REPORT_EVERY:
                self._report()

    def _report(self) -> None:
        if self._delays:
            self.get_logger().info(f"{self._scores}; {1000 * np.median(self._delays):.0f} ms from camera to labels")
            self.get_logger().info(str(self._map))
        self._delays = []
