"""The life of a ROS process: Ctrl-C and SIGTERM end it in good order, however often they come."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import rclpy
from rclpy.signals import SignalHandlerOptions

from ...runtime.allocator import keep_freed_memory
from .profile import profile_environment


@contextmanager
def ros_process() -> Iterator[Callable[[], bool]]:
    """Yields a function that says whether the process has been asked to stop."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.append(received))
    keep_freed_memory()
    os.environ.update(profile_environment(os.environ))
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield lambda: bool(signals)
    finally:
        rclpy.shutdown()
        # Python restores the default handlers as it exits, and `ros2 launch` repeats the terminal's Ctrl-C.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
