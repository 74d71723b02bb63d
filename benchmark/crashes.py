"""Kills the node at random moments of adding and removing. Exits with 1 if an acknowledged change is lost."""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
import rclpy

from fs_pcseg_ros import Cloud
from fs_pcseg_ros.ros.demo.camera import camera_message
from fs_pcseg_ros.srv import AddSupport, ListSupports, RemoveSupport
from fs_pcseg_ros.support.store import FILE

from .measuring import Setup
from .robot import Robot, robot_on_loopback

_KEPT = 6  # examples, about


def crash(robot: Robot, kills: int) -> bool:
    rng, acknowledged, changes, torn = np.random.default_rng(0), set[int](), 0, 0
    removing, adding = set[int](), False  # the request that was under way may or may not have taken effect
    journal = Path(robot.store, f"{FILE}-journal")
    for number in range(kills + 1):
        # The node lists only those examples that it has read back whole.
        found = {support.id for support in robot.call(ListSupports, "list_supports").supports}
        if acknowledged - removing - found or len(found - acknowledged) > adding:
            print(f"after {number} kills the store has {sorted(found)}, and not {sorted(acknowledged)}")
            return False
        if number == kills:
            break
        acknowledged, end = found, time.monotonic() + rng.uniform(0.05, 0.8)
        # Transactions are brief, so every other kill waits for one.
        due = partial(_due, end, journal if number % 2 else None)
        doomed = False
        while not doomed:
            adding = bool(len(acknowledged) < rng.integers(1, 2 * _KEPT))
            removing = set() if adding else {int(rng.choice(list(acknowledged)))}
            if adding:  # many points in few voxels, so that much of the time goes to the store
                cloud = camera_message(Cloud(1 + rng.random((200_000, 3), np.float32) / 20))
                future = robot.ask(AddSupport, "add_support", class_name=str(rng.integers(3)), cloud=cloud)
            else:
                future = robot.ask(RemoveSupport, "remove_support", support_id=min(removing))
            while not (future.done() or (doomed := due())):
                rclpy.spin_once(robot.client, timeout_sec=0.001)
            if future.done():
                if not future.result().success:
                    raise ValueError(future.result().message)
                acknowledged = acknowledged | {future.result().support_id} if adding else acknowledged - removing
                removing, adding, changes = set(), False, changes + 1
        robot.process.kill()
        robot.process.wait()
        torn += journal.exists()
        robot.start()
    print(f"{kills} kills, {torn} of them inside a transaction; all {changes} acknowledged changes survived")
    return True


def _due(end: float, journal: Path | None) -> bool:
    return time.monotonic() > end and (journal is None or journal.exists())


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmark.crashes", description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    kills = parser.parse_args().kills
    with robot_on_loopback(Setup("cpu", None)) as robot:
        return int(not crash(robot, kills))


if __name__ == "__main__":
    raise SystemExit(main())
