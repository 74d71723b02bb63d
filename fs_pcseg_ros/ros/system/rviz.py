"""The `segment_rviz` executable: RViz, set up for the running node.

No file can know which frames a robot has, so this waits for a labelled cloud, and fills in `segment.rviz` from it.
"""

import math
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
import yaml
from rcl_interfaces.srv import GetParameters
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from sensor_msgs.msg import PointCloud2

from ...io.pointcloud2 import decode
from .process import ros_process

TEMPLATE = Path(__file__).with_name("segment.rviz")
_DISCOVERY = 5.0  # s to wait for the sensor to show in the graph


def main() -> int:
    with ros_process() as stopping, tempfile.TemporaryDirectory() as scratch:
        node = Node("fs_pcseg_rviz")
        if not shutil.which("rviz2"):
            node.get_logger().fatal("rviz2 is not installed: sudo apt install ros-$ROS_DISTRO-rviz2")
            return 1
        node.get_logger().info("RViz opens with the first labelled cloud")
        if (config := _configure(node, stopping)) is None:
            return 0
        path = Path(scratch, TEMPLATE.name)
        path.write_text(yaml.safe_dump(config, sort_keys=False))
        simulated = str(node.get_parameter("use_sim_time").value).lower()
        node.destroy_node()
        with subprocess.Popen(["rviz2", "-d", path, "--ros-args", "-p", f"use_sim_time:={simulated}"]) as rviz:
            while not stopping() and rviz.poll() is None:
                time.sleep(0.2)
            rviz.terminate()
        return 0 if stopping() else rviz.returncode


def _configure(node: Node, stopping: Callable[[], bool]) -> dict[str, Any] | None:
    clouds: list[PointCloud2] = []
    node.create_subscription(PointCloud2, "labelled_points", clouds.append, 2)
    client, answer = node.create_client(GetParameters, "fs_pcseg/get_parameters"), None
    while not (answer and answer.done()):
        if stopping():
            return None
        if answer is None and clouds and client.service_is_ready():
            answer = client.call_async(GetParameters.Request(names=["input", "fixed_frame"]))
        rclpy.spin_once(node, timeout_sec=0.2)
    topic, fixed_frame = (value.string_value for value in answer.result().values)

    config = yaml.safe_load(TEMPLATE.read_bytes())
    manager, sensor = config["Visualization Manager"], clouds[-1].header.frame_id.lstrip("/")
    for display, name in zip(manager["Displays"], (topic, "labelled_points", "markers"), strict=True):
        display["Topic"]["Value"] = node.resolve_topic_name(name)
    deadline = time.monotonic() + _DISCOVERY
    while not node.count_publishers(node.resolve_topic_name(topic)) and time.monotonic() < deadline:
        time.sleep(0.05)
    offers = [info.qos_profile for info in node.get_publishers_info_by_topic(node.resolve_topic_name(topic))]
    if offers and all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers):
        manager["Displays"][0]["Topic"]["Reliability Policy"] = "Reliable"
    if offers and all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers):
        manager["Displays"][0]["Topic"]["Durability Policy"] = "Transient Local"
    manager["Global Options"]["Fixed Frame"] = fixed_frame.lstrip("/") or sensor
    manager["Views"]["Current"] |= {"Target Frame": sensor} if fixed_frame else _aimed_at(clouds[-1])
    return config


def _aimed_at(message: PointCloud2) -> dict[str, Any]:
    cloud = decode(message)
    if not len(xyz := cloud.xyz[cloud.valid]):
        return {}
    middle = np.median(xyz, 0)
    view = {"Focal Point": dict(zip("XYZ", middle.tolist(), strict=True))}
    if middle[2] > 0.75 * np.linalg.norm(middle):  # an optical frame: look along z, with y down, as the camera does
        return view | {"Distance": 1.2 * float(middle[2]), "Pitch": 0.01 - math.pi / 2, "Yaw": -math.pi / 2}
    return view | {"Distance": 3 * float(np.median(np.linalg.norm(xyz - middle, axis=1)))}
