"""With the parts of ROS that have no wheels. These skip where those are not installed."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from geometry_msgs.msg import Point, TransformStamped, Vector3
from helpers import colourless, iou
from ros_helpers import labels_of

from fs_pcseg_ros import Cloud
from fs_pcseg_ros.geometry.rigid import moved
from fs_pcseg_ros.ros.demo.camera import FRAME, camera_message
from fs_pcseg_ros.ros.messages import pose_message


def test_tf_levels_an_upside_down_camera_and_places_clicks(robot, lesson, query):
    broadcaster = pytest.importorskip("tf2_ros").TransformBroadcaster(robot.node)

    def mounted(scene, second):
        """The frame of a camera whose axes are the map's, turned half a turn about x."""
        xyz = (scene.cloud.xyz @ scene.cloud.pose[:3, :3].T) * (1, -1, -1)
        message, transform = camera_message(Cloud(xyz)), TransformStamped(child_frame_id=FRAME)
        message.header.stamp.sec, transform.header.frame_id = second, "map"
        transform.transform.rotation.x, transform.transform.rotation.w, transform.transform.translation.x = (
            1.0,
            0.0,
            7.0,
        )

        def broadcast():
            for transform.header.stamp.sec in (second - 1, second + 1):
                broadcaster.sendTransform(transform)

        return message, xyz, broadcast

    message, xyz, broadcast = mounted(lesson, 1000)
    robot.start(fixed_frame="map").wait_for(
        lambda: robot.status and "no transform from" in robot.status.message, lambda: robot.camera.publish(message)
    )
    timer = robot.node.create_timer(0.1, broadcast)
    robot.label(message)
    x, y, z = np.median(xyz[lesson.mask("person")], 0).tolist()
    assert robot.teach("person", clicks=[Point(x=x + 7, y=-y, z=-z)], frame_id="map").success

    robot.node.destroy_timer(timer)
    message, _, broadcast = mounted(query, 50)  # the bag starts over
    robot.node.create_timer(0.1, broadcast)
    assert iou(labels_of(robot.label(message)) > 0, query.mask("person")) > 0.7


def test_a_click_in_rvizs_fixed_frame_is_placed_by_tf(robot, lesson):
    transform = TransformStamped(child_frame_id=FRAME)
    pose = pose_message(lesson.cloud.pose)
    transform.header.frame_id, transform.transform.rotation = "map", pose.orientation
    transform.transform.translation = Vector3(x=pose.position.x, y=pose.position.y, z=pose.position.z)
    broadcaster = pytest.importorskip("tf2_ros").StaticTransformBroadcaster(robot.node)
    broadcaster.sendTransform(transform)
    robot.start(teach_class="person", fixed_frame="map").label(camera_message(colourless(lesson)))
    robot.click(moved(lesson.cloud.pose, np.median(lesson.cloud.xyz[lesson.mask("person")], 0)), "map")
    (example,) = robot.wait_for(robot.supports)
    assert example.num_points == pytest.approx(lesson.mask("person").sum(), rel=0.2)


def test_the_example_client(running, lesson):
    pytest.importorskip("sensor_msgs_py")
    frame = camera_message(colourless(lesson))
    assert running.teach("person", lesson.mask("person"), cloud=frame, exhaustive=True).success
    example = Path(__file__).parents[2] / "examples/client.py"
    command = [sys.executable, example, "person", "--ros-args", "-r", f"__ns:={running.namespace}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as client:
        running.wait_for(lambda: client.poll() is not None, lambda: running.camera.publish(frame))
        where, points = client.stdout.read().splitlines()
    assert where.endswith(FRAME) and int(points.split()[0]) == pytest.approx(lesson.mask("person").sum(), rel=0.3)
