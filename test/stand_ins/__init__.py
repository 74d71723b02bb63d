"""Stand-ins for the parts of ROS 2 that have no wheels, for machines with no ROS installation.

They cover only what this package uses. The tests that use them run on the real packages wherever those are installed,
and test/ros/test_stand_ins.py then holds both to the same behaviour.
"""

import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

PACKAGES = Path(__file__).with_name("packages")
_REAL_ROS2 = shutil.which("ros2")
ROS2 = [_REAL_ROS2] if _REAL_ROS2 else [sys.executable, Path(__file__).with_name("ros2.py")]


def install():
    """Offer the stand-ins to this process and its children, unless ROS is installed."""
    if not find_spec("tf2_ros"):
        sys.path.append(str(PACKAGES))
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(PACKAGES)]))
