"""The node from another process, over DDS on loopback, with three classes."""

import time
from collections.abc import Iterator

import numpy as np

from fs_pcseg_ros import Segmentation
from fs_pcseg_ros.io.pointcloud2 import decode
from fs_pcseg_ros.ros.demo.camera import camera_message
from fs_pcseg_ros.ros.messages import labelled_message
from fs_pcseg_ros.runtime.allocator import keep_freed_memory
from fs_pcseg_ros.srv import ListSupports

from . import workloads
from .measuring import Setup, resident, row
from .robot import RATE, Robot, robot_on_loopback

_STREAMING = 12.0  # s
_STAGES = ("decode and TF", "segment", "publish")


def through_the_node(setup: Setup) -> Iterator[str]:
    for name in ("640x480", "640x480, no colour", "1280x720"):
        yield _without_transport(name)
        with robot_on_loopback(setup) as robot:
            yield from _measure(robot, name)


def moving_camera(setup: Setup) -> Iterator[str]:
    """Consecutive frames, whose labels can be carried. The other rows' frames are unrelated, so all are key frames."""
    lesson, clouds = workloads.camera_path()
    there = [camera_message(cloud) for cloud in clouds]
    with robot_on_loopback(setup) as robot:
        robot.teach(lesson)
        robot.spin_until(robot.camera.get_subscription_count)
        with robot.streaming(there + there[::-1]):
            robot.pause(2)
            robot.delays.clear()
            robot.pause(_STREAMING)
        note = f"{len(robot.delays) / _STREAMING:.1f} Hz out, {robot.reported['key frame (ms)']} ms a key frame"
        yield row(f"640x480, a moving camera at {RATE:.0f} Hz", robot.delays, resident(robot.process.pid), note)


def _without_transport(name: str) -> str:
    """All that the node does to a frame outside `segment`, but for receiving and sending it."""
    keep_freed_memory()  # as the node does
    times = []
    for scene in workloads.scenes(name) * 3:
        message, result = (
            camera_message(scene.cloud),
            Segmentation(scene.category.astype(np.int32), scene.cloud.xyz[..., 2].copy(), {}),
        )
        start = time.perf_counter()
        labelled_message(message, decode(message), result)
        times.append(time.perf_counter() - start)
    return row(f"{name}: decoding and packing", times)


def _measure(robot: Robot, name: str) -> Iterator[str]:
    started, (lesson, *scenes) = time.monotonic(), workloads.scenes(name)
    robot.call(ListSupports, "list_supports")
    yield row("  starting", [time.monotonic() - started])
    robot.teach(lesson)
    robot.spin_until(robot.camera.get_subscription_count)
    frames, reports = [camera_message(scene.cloud) for scene in scenes], []
    for count, frame in enumerate([frames[0], *frames * 3], 1):
        robot.publish(frame)
        robot.spin_until(lambda: len(robot.delays) == count)  # noqa: B023
        robot.pause(0.1)
        reports += [robot.reported] if "points" in robot.reported else []
    stages = ", ".join(f"{s} {np.median([float(r[f'{s} (ms)']) for r in reports]):.1f}" for s in _STAGES)
    yield row("  one frame at a time", robot.delays[1:], note=stages)

    robot.delays.clear()
    with robot.streaming(frames):
        robot.pause(_STREAMING)
        rate = f"{len(robot.delays) / _STREAMING:.1f} Hz out"
        yield row(f"  input at {RATE:.0f} Hz", robot.delays, resident(robot.process.pid), rate)

        del frames[1:]  # the stream goes on, but holds still to be clicked on
        robot.pause(1)
        points, clicks = scenes[0].cloud.xyz[scenes[0].cloud.valid], []
        for number, point in enumerate(points[:: len(points) // 12][:12]):
            sent = time.monotonic()
            robot.click(str(number), point)
            clicks.append(time.monotonic() - sent)
        yield row("  a click meanwhile, ten classes in", clicks[7:])
