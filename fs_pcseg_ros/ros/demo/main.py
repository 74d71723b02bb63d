"""The `segment_demo_node` executable."""

import argparse
from pathlib import Path

import rclpy
from rclpy.utilities import remove_ros_args

from ...errors import InputError
from ..system.process import ros_process


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=0, help="stop after so many labelled frames; 0 never stops")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--picture", type=Path, help="write a picture of the last frame to this file")
    options = parser.parse_args(remove_ros_args()[1:])
    with ros_process() as stopping:
        from .node import DemoNode  # It imports torch, and Ctrl-C must work meanwhile.

        node = DemoNode(options.seed)
        try:
            while not (stopping() or 0 < options.frames <= node.labelled):
                rclpy.spin_once(node, timeout_sec=0.2)
            if not stopping():
                node.finish(options.picture)
        except (InputError, OSError) as error:
            node.get_logger().fatal(str(error))
            return 1
        finally:
            node.destroy_node()
    return 0
