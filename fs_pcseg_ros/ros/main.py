"""The `segment_node` executable."""

from rclpy.exceptions import ParameterException
from rclpy.executors import SingleThreadedExecutor
from rclpy.logging import get_logger

from ..errors import InputError
from .system.process import ros_process


def main() -> int:
    """Run the node until it is asked to stop or fails, and return the exit status."""
    with ros_process() as stopping:
        from .node import SegmentNode  # torch takes seconds to import, and Ctrl-C must work meanwhile.

        try:
            node = SegmentNode()
        except (InputError, ParameterException) as error:
            get_logger("fs_pcseg").fatal(str(error))
            return 1
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        try:
            if node.get_parameter("autostart").value and not node.start():
                return 1
            while not stopping():
                executor.spin_once(timeout_sec=0.2)
                if node.has_failed():  # A supervisor can restart a process only once it has ended.
                    return 1
        finally:
            node.release()
            executor.shutdown()
            node.destroy_node()
    return 0
