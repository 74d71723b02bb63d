"""The life of a ROS process: Ctrl-C and SIGTERM end it in good order, however often they come."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import rclpy
from rclpy.signals import SignalHandlerOptions

from ...runtime.allocator import keep_freed_memory
from .profile import receiver_environment
from .shared_memory import remove_orphaned_segments

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_NAMESPACE_RULE = "__ns:="


@contextmanager
def ros_process(*, large_clouds: bool = True) -> Iterator[Callable[[], bool]]:
    """Initialise ROS, and yield a function that says whether the process has been asked to stop.

    With `large_clouds`, Fast DDS is set up to send and receive them, which takes 64 MiB of shared memory.
    """
    signals: list[int] = []
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda received, _: signals.append(received))
    keep_freed_memory()
    with ExitStack() as stack:
        if large_clouds:
            remove_orphaned_segments()
            os.environ.update(stack.enter_context(receiver_environment(os.environ, _namespace(sys.argv))))
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        try:
            yield lambda: bool(signals)
        finally:
            rclpy.shutdown()
            # Python restores the default handlers as it exits, and `ros2 launch` repeats the terminal's Ctrl-C.
            for number in _STOP_SIGNALS:
                signal.signal(number, signal.SIG_IGN)


def _namespace(arguments: list[str]) -> str:
    """Return the namespace that the command line gives. No node can be asked yet: making one loads the DDS profile."""
    return next((argument.partition(_NAMESPACE_RULE)[2] for argument in arguments if _NAMESPACE_RULE in argument), "")
