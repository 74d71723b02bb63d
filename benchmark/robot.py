"""The installed node as a process on loopback, and a client that plays its camera and its operator."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import PointCloud2

from fs_pcseg_ros.ros.demo.camera import camera_message
from fs_pcseg_ros.ros.messages import as_bytes, point_message
from fs_pcseg_ros.ros.system.loopback import loopback_environment, start_on_loopback
from fs_pcseg_ros.scenes import Scene
from fs_pcseg_ros.srv import AddSupport

from .measuring import Setup
from .workloads import largest_categories

RATE = 30.0


class Robot:
    def __init__(self, store: str, setup: Setup) -> None:
        self.store, self.client = store, rclpy.create_node("benchmark")
        self.delays: list[float] = []  # s from publishing each frame to receiving its labels
        self.reported: dict[str, str] = {}  # the latest diagnostics
        self.camera = self.client.create_publisher(PointCloud2, "points", 2)
        self.client.create_subscription(PointCloud2, "labelled_points", self._on_labels, 10)
        self.client.create_subscription(DiagnosticArray, "/diagnostics", self._on_report, 2)
        parameters = {"store": store, "device": setup.device, "image_model": setup.image_model or "''"}
        self._arguments = [word for name, value in parameters.items() for word in ("-p", f"{name}:={value}")]
        self._services: dict[str, Any] = {}
        self.process: subprocess.Popen[bytes]

    def start(self) -> None:
        """Each start has a namespace of its own, since DDS remembers a killed node's services for a while."""
        self._prefix = f"/run{time.monotonic_ns()}"
        names = ["-r", f"__ns:={self._prefix}", "-r", "points:=/points", "-r", "labelled_points:=/labelled_points"]
        arguments = ["--ros-args", *names, *self._arguments, "--log-level", "warn"]
        self.process = start_on_loopback("fs_pcseg_ros.ros.main", arguments)
        for client in self._services.values():
            self.client.destroy_client(client)
        self._services = {}

    def spin_until(self, done: Callable[[], object], patience: float = 60) -> None:
        deadline = time.monotonic() + patience
        while not done():
            if time.monotonic() > deadline or self.process.poll() is not None:
                raise TimeoutError("the node does not answer")
            rclpy.spin_once(self.client, timeout_sec=0.01)

    def pause(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        self.spin_until(lambda: time.monotonic() > end, seconds + 1)

    def ask(self, kind: Any, name: str, **fields: Any) -> Any:
        if name not in self._services:
            self._services[name] = self.client.create_client(kind, f"{self._prefix}/{name}")
        self.spin_until(self._services[name].service_is_ready)
        return self._services[name].call_async(kind.Request(**fields))

    def call(self, kind: Any, name: str, **fields: Any) -> Any:
        self.spin_until((future := self.ask(kind, name, **fields)).done)
        if not getattr(response := future.result(), "success", True):
            raise ValueError(response.message)
        return response

    def teach(self, lesson: Scene) -> None:
        for name in largest_categories(lesson):
            cloud, mask = camera_message(lesson.cloud), as_bytes(lesson.mask(name))
            self.call(AddSupport, "add_support", class_name=name, cloud=cloud, mask=mask, exhaustive=True)

    def click(self, name: str, xyz: np.ndarray) -> int:
        """Returns the example's id."""
        return int(self.call(AddSupport, "add_support", class_name=name, clicks=[point_message(xyz)]).support_id)

    def publish(self, frame: PointCloud2) -> None:
        frame.header.stamp.sec, frame.header.stamp.nanosec = divmod(time.monotonic_ns(), 10**9)
        self.camera.publish(frame)

    @contextmanager
    def streaming(self, frames: list[PointCloud2]) -> Iterator[None]:
        """At the sensor's rate. The list may be changed meanwhile."""
        timer = self.client.create_timer(1 / RATE, lambda: self.publish(frames[int(time.time() * RATE) % len(frames)]))
        yield
        self.client.destroy_timer(timer)

    def _on_labels(self, message: PointCloud2) -> None:
        self.delays.append(time.monotonic() - message.header.stamp.sec - message.header.stamp.nanosec / 1e9)

    def _on_report(self, report: DiagnosticArray) -> None:
        self.reported = {pair.key: pair.value for pair in report.status[0].values}


@contextmanager
def robot_on_loopback(setup: Setup) -> Iterator[Robot]:
    """With its node just started, on an empty store."""
    environment = loopback_environment()
    os.environ.clear()
    os.environ.update(environment)
    rclpy.init()
    with tempfile.TemporaryDirectory() as store:
        robot = Robot(store, setup)
        robot.start()
        try:
            yield robot
        finally:
            robot.process.terminate()
            robot.process.wait()
            robot.client.destroy_node()
            rclpy.shutdown()
