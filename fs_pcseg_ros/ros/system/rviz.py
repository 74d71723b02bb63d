"""The `segment_rviz` executable: RViz, set up for the running node.

No file can know which frames a robot has, so this waits for a labelled cloud, and fills in `segment.rviz` from it.
"""

import copy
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
from sensor_msgs.msg import PointCloud2

from ...io.pointcloud2 import decode
from .offers import Offers
from .process import ros_process
from .tf_topics import TF_TOPICS, tf_namespaces

TEMPLATE = Path(__file__).with_name("segment.rviz")
_DISCOVERY_TIMEOUT = 5.0  # A sensor has so many seconds to show in the graph.
_POLL_PERIOD = 0.2  # A request to stop is noticed within so many seconds.
_OPTICAL_COSINE = 0.75  # A cloud whose middle lies at least this close to the z axis is in an optical frame.


def main() -> int:
    with ros_process(large_clouds=False) as stopping, tempfile.TemporaryDirectory() as scratch:
        node = Node("fs_pcseg_rviz")
        if not shutil.which("rviz2"):
            node.get_logger().fatal("rviz2 is not installed: sudo apt install ros-$ROS_DISTRO-rviz2")
            return 1
        node.get_logger().info("RViz opens with the first labelled cloud")
        config = _configure(node, stopping)
        if config is None:
            return 0
        path = Path(scratch, TEMPLATE.name)
        path.write_text(yaml.safe_dump(config, sort_keys=False))
        command = ["rviz2", "-d", str(path), "--ros-args", *_ros_arguments(node)]
        node.destroy_node()
        with subprocess.Popen(command) as rviz:
            while not stopping() and rviz.poll() is None:
                time.sleep(_POLL_PERIOD)
            rviz.terminate()
        return 0 if stopping() else rviz.returncode


def _configure(node: Node, stopping: Callable[[], bool]) -> dict[str, Any] | None:
    """Wait for the node's first result, and return RViz's configuration. Return None if asked to stop first."""
    clouds: list[PointCloud2] = []
    node.create_subscription(PointCloud2, "labelled_points", clouds.append, 2)
    client = node.create_client(GetParameters, "fs_pcseg/get_parameters")
    answer = None
    while not (answer and answer.done()):
        if stopping():
            return None
        if answer is None and clouds and client.service_is_ready():
            answer = client.call_async(GetParameters.Request(names=["input", "fixed_frame"]))
        rclpy.spin_once(node, timeout_sec=_POLL_PERIOD)
    inputs, fixed_frame = answer.result().values

    config = yaml.safe_load(TEMPLATE.read_bytes())
    manager = config["Visualization Manager"]
    input_template, *outputs = manager["Displays"]
    for display in outputs:
        display["Topic"]["Value"] = node.resolve_topic_name(display["Topic"]["Value"])
    topics = inputs.string_array_value or [inputs.string_value]
    manager["Displays"] = [*(_input_display(node, input_template, topic) for topic in topics), *outputs]
    publish_point = manager["Tools"][-1]
    publish_point["Topic"] = node.resolve_topic_name(publish_point["Topic"])

    sensor_frame = clouds[-1].header.frame_id.lstrip("/")
    manager["Global Options"]["Fixed Frame"] = fixed_frame.string_value.lstrip("/") or sensor_frame
    view = {"Target Frame": sensor_frame} if fixed_frame.string_value else _view_of(clouds[-1])
    manager["Views"]["Current"] |= view
    return config


def _input_display(node: Node, template: dict[str, Any], name: str) -> dict[str, Any]:
    """Return a display of one sensor, with the QoS that its driver offers."""
    topic = node.resolve_topic_name(name)
    deadline = time.monotonic() + _DISCOVERY_TIMEOUT
    while not node.count_publishers(topic) and time.monotonic() < deadline:
        time.sleep(_POLL_PERIOD)
    offers = Offers.on(node, topic)
    display = copy.deepcopy(template)
    display["Name"] = topic
    display["Topic"]["Value"] = topic
    if offers.reliable:
        display["Topic"]["Reliability Policy"] = "Reliable"
    if offers.latched:
        display["Topic"]["Durability Policy"] = "Transient Local"
    return display


def _ros_arguments(node: Node) -> list[str]:
    """Give RViz this node's clock, and the nearest TF that is being published."""

    def has_tf(namespace: str) -> bool:
        return any(node.count_publishers(node.resolve_topic_name(f"{namespace}/{name}")) for name in TF_TOPICS)

    namespace = next(filter(has_tf, tf_namespaces(node.get_namespace())), "")
    sources = {"/clock": "/clock"} | {f"/{name}": f"{namespace}/{name}" for name in TF_TOPICS}
    arguments = ["-p", f"use_sim_time:={str(node.get_parameter('use_sim_time').value).lower()}"]
    for standard, source in sources.items():
        arguments += ["-r", f"{standard}:={node.resolve_topic_name(source)}"]
    return arguments


def _view_of(message: PointCloud2) -> dict[str, Any]:
    """Return the settings that aim RViz's orbit view at a cloud, in the cloud's own frame."""
    cloud = decode(message)
    xyz = cloud.xyz[cloud.valid]
    if not len(xyz):
        return {}
    middle = np.median(xyz, 0)
    view = {"Focal Point": dict(zip("XYZ", middle.tolist(), strict=True))}
    if middle[2] > _OPTICAL_COSINE * np.linalg.norm(middle):
        # Look along z, with y down, as the camera does.
        return view | {"Distance": 1.2 * float(middle[2]), "Pitch": 0.01 - math.pi / 2, "Yaw": -math.pi / 2}
    return view | {"Distance": 3 * float(np.median(np.linalg.norm(xyz - middle, axis=1)))}
