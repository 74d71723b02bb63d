"""Floods the node with frames while teaching goes on. Exits with 1 if it grows, slows or loses count."""

import argparse
import time
from collections import deque

import numpy as np

from fs_pcseg_ros.cli.run import add_device_options
from fs_pcseg_ros.ros.demo.camera import camera_message
from fs_pcseg_ros.srv import RemoveSupport

from . import workloads
from .measuring import Setup, resident
from .robot import Robot, robot_on_loopback

_ROUND = 10.0  # s between clicks
_CLASSES, _CLICKED = 4, 8  # that are in use at once
_MOST_GROWTH = 1.1, 1.3  # of memory and of latency, from the second quarter of the run to the last


def soak(robot: Robot, minutes: float) -> bool:
    lesson, *scenes = workloads.scenes("640x480")
    robot.teach(lesson)
    frames = [camera_message(scene.cloud) for scene in scenes]
    shown, clicked, rounds, rng = frames.copy(), deque[int](), [], np.random.default_rng(0)
    with robot.streaming(shown):
        for number in range(round(60 * minutes / _ROUND)):
            end, first, still = time.monotonic() + _ROUND, len(robot.delays), number % len(scenes)
            shown[:] = [frames[still]]
            robot.pause(1)
            clicked.append(
                robot.click(str(number % _CLASSES), rng.choice(scenes[still].cloud.xyz[scenes[still].cloud.valid]))
            )
            if len(clicked) > _CLICKED:
                robot.call(RemoveSupport, "remove_support", support_id=clicked.popleft())
            shown[:] = frames
            robot.pause(max(1, end - time.monotonic()))
            rounds.append((resident(robot.process.pid, peak=False), 1000 * np.median(robot.delays[first:])))
    robot.pause(5)

    quarters = [np.median(quarter, 0) for quarter in np.array_split(rounds, 4)]
    for number, (memory, latency) in enumerate(quarters, 1):
        print(f"quarter {number}: {memory:.2f} GB, {latency:.0f} ms from publishing to receiving")
    received, published, dropped = (int(robot.reported[key]) for key in ("received", "published", "dropped"))
    print(f"{received:,} frames received, {published:,} published, {dropped:,} dropped; {len(robot.delays):,} arrived")
    print(f"{len(rounds)} examples taught")
    flat = (quarters[3] <= quarters[1] * _MOST_GROWTH).all()
    return bool(flat and received == published + dropped and published == len(robot.delays))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmark.soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    add_device_options(parser)
    options = parser.parse_args()
    with robot_on_loopback(Setup(options.device, options.image_model)) as robot:
        passed = soak(robot, options.minutes)
    print("passed" if passed else "FAILED")
    return int(not passed)


if __name__ == "__main__":
    raise SystemExit(main())
