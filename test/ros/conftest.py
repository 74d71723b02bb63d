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
    """A robot whose node is not yet started. It is for tests of the process itself, since a start takes seconds."""
    robot = Robot(tmp_path)
    yield robot
    robot.close()


@pytest.fixture(scope="package")
def node_process(ros, tmp_path_factory):
    robot = Robot(tmp_path_factory.mktemp("robot")).start(allow_repointing=True)
    yield robot
    robot.close()


@pytest.fixture
def configured(node_process):
    """A function that configures the shared node afresh, with given parameters and nothing taught, and returns it."""

    def configure(**parameters):
        assert node_process.reconfigure(**parameters).call(Trigger, "clear_supports").success
        return node_process

    return configure


@pytest.fixture(scope="module")
def shared_robot(node_process):
    """The shared node, which is configured afresh for each module so that it remembers no sensor and no transform."""
    return node_process.reconfigure() if node_process.status else node_process


@pytest.fixture
def running(shared_robot):
    """The shared node, with its default parameters and nothing taught."""
    if shared_robot.changed_parameters:
        shared_robot.reconfigure()
    assert shared_robot.call(Trigger, "clear_supports").success
    return shared_robot
