"""Times the node from another process, over DDS on loopback, with generated camera frames and three classes."""

import argparse
import os
import re
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import rclpy
from sensor_msgs.msg import PointCloud2

from fs_pcseg_ros.ros.camera import camera_message
from fs_pcseg_ros.ros.loopback import loopback_environment, start_on_loopback
from fs_pcseg_ros.ros.messages import as_bytes, point_message
from fs_pcseg_ros.scenes import generate
from fs_pcseg_ros.srv import AddSupport

from .library import FRAMES, largest_categories

RATE = 30.0


def measure(width: int, colour: bool, seconds: float, node_pid: int, started: float) -> None:
    client = rclpy.create_node("benchmark")
    answers: list[float] = []
    camera = client.create_publisher(PointCloud2, "points", 2)
    client.create_subscription(PointCloud2, "labelled_points", lambda _: answers.append(time.monotonic()), 2, raw=True)
    teacher = client.create_client(AddSupport, "add_support")

    def spin_until(done: Callable[[], object], patience: float = 60) -> None:
        deadline = time.monotonic() + patience
        while not done():
            if time.monotonic() > deadline:
                raise TimeoutError("the node does not answer")
            rclpy.spin_once(client, timeout_sec=0.05)

    spin_until(lambda: teacher.service_is_ready() and camera.get_subscription_count())
    print(f"ready {time.monotonic() - started:.1f} s after starting")
    lesson, *scenes = (generate("home", "camera", seed, colour=colour, width=width) for seed in range(FRAMES + 1))
    for name in largest_categories(lesson):
        cloud, mask = camera_message(lesson.cloud), as_bytes(lesson.mask(name))
        spin_until(teacher.call_async(AddSupport.Request(class_name=name, cloud=cloud, mask=mask)).done)
    frames, delays = [camera_message(scene.cloud) for scene in scenes], []
    for frame in frames * 3:
        answers.clear()
        sent = time.monotonic()
        camera.publish(frame)
        spin_until(lambda: answers)
        delays.append(1000 * (answers[0] - sent))
    print(f"one frame at a time: {np.median(delays):.0f} ms from publishing to receiving, {max(delays):.0f} at worst")

    answers.clear()
    end = time.monotonic() + seconds
    client.create_timer(1 / RATE, lambda: camera.publish(frames[int(time.monotonic() * RATE) % len(frames)]))
    spin_until(lambda: time.monotonic() > end, seconds + 1)
    print(f"input at {RATE:.0f} Hz: {len(answers) / seconds:.1f} Hz out")

    del frames[1:]  # the stream goes on, but holds still to be clicked on
    points, delays = scenes[0].cloud.xyz[scenes[0].cloud.valid], []
    spin_until(lambda: time.monotonic() > end + 1)
    for number, point in enumerate(points[:: len(points) // 12][:12]):
        if number == 7:  # there are ten classes by now
            delays.clear()
            answers.clear()
            end = time.monotonic()
        sent = time.monotonic()
        taught = teacher.call_async(AddSupport.Request(class_name=str(number), clicks=[point_message(point)]))
        spin_until(taught.done)
        if not taught.result().success:
            raise ValueError(taught.result().message)
        delays.append(1000 * (time.monotonic() - sent))
    rate = len(answers) / (time.monotonic() - end)
    print(f"a click, ten classes in: {np.median(delays):.0f} ms, {max(delays):.0f} at worst; {rate:.1f} Hz meanwhile")
    (peak,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{node_pid}/status").read_text())
    print(f"the node's peak memory: {int(peak) * 1024 / 1e9:.2f} GB")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmark.node", description=__doc__)
    parser.add_argument("--width", type=int, default=640, help="of the 4:3 frames; a multiple of 32")
    parser.add_argument("--no-colour", action="store_true")
    parser.add_argument("--seconds", type=float, default=30, help="of input at the sensor's full rate")
    options = parser.parse_args()
    environment = loopback_environment()
    os.environ.clear()
    os.environ.update(environment)
    rclpy.init()
    with tempfile.TemporaryDirectory() as store:
        arguments = ["--ros-args", "-p", f"store:={store}", "--log-level", "warn"]
        node = start_on_loopback("fs_pcseg_ros.ros.main", arguments)
        try:
            measure(options.width, not options.no_colour, options.seconds, node.pid, time.monotonic())
        finally:
            node.terminate()
            node.wait()


if __name__ == "__main__":
    main()
