import os
import sys
from unittest.mock import patch

import pytest
import stand_ins

from fs_pcseg_ros.ros.system.loopback import loopback_environment

rclpy = pytest.importorskip("rclpy")
stand_ins.install()

from ros_helpers import Robot  # noqa: E402
from std_srvs.srv import Trigger  # noqa: E402


@pytest.fixture(scope="package", autouse=True)
def ros(tmp_path_factory):
    environment = loopback_environment() | {"ROS_HOME": str(tmp_path_factory.mktemp("ros"))}
    environment.setdefault("AMENT_PREFIX_PATH", sys.prefix)
    with patch.dict(os.environ, environment, clear=True):
        rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
        yield
        rclpy.shutdown()


@pytest.fixture
def robot(tmp_path):
    """With its node not yet started."""
    robot = Robot(tmp_path)
    yield robot
    robot.close()


@pytest.fixture(scope="module")
def shared_robot(tmp_path_factory):
    robot = Robot(tmp_path_factory.mktemp("robot")).start()
    yield robot
    robot.close()


@pytest.fixture
def running(shared_robot):
    """With its node up, and nothing taught."""
    assert shared_robot.call(Trigger, "clear_supports").success
    return shared_robot
