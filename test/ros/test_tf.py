"""Live TF on /tf: `fixed_frame`, clicks in another frame, and `accumulate_frames`."""

import numpy as np
import pytest
from geometry_msgs.msg import Point, TransformStamped, Vector3
from helpers import colourless, iou
from ros_helpers import Tf, labels_of
from tf2_ros import TransformBroadcaster
from warehouse_helpers import EYE, best_seen, hall

from fs_pcseg_ros import Cloud
from fs_pcseg_ros.geometry.rigid import moved, rigid
from fs_pcseg_ros.ros.demo.camera import FRAME, camera_message
from fs_pcseg_ros.ros.messages import point_message, pose_message
from fs_pcseg_ros.scenes.sensors import rosette_lidar

UPSIDE_DOWN = rigid((7, 0, 0), (1, 0, 0, 0))


def label_at(robot, broadcaster, xyz, pose, second):
    """Send a cloud and its pose in odom, both with this stamp, until the cloud comes back labelled."""
    message = camera_message(Cloud(xyz))
    message.header.stamp.sec = second
    parts = pose_message(pose)
    transform = TransformStamped(child_frame_id=FRAME)
    transform.header.frame_id = "odom"
    transform.header.stamp.sec = second
    transform.transform.rotation = parts.orientation
    transform.transform.translation = Vector3(x=parts.position.x, y=parts.position.y, z=parts.position.z)

    def send():
        broadcaster.sendTransform(transform)
        robot.camera.publish(message)

    robot.labelled.clear()
    return robot.wait_for(lambda: [answer for answer in robot.labelled if answer.header == message.header], send)[0]


def upside_down(scene):
    """Return the points as a sensor sees them whose axes are the map's, turned half a turn about x."""
    return (scene.cloud.xyz @ scene.cloud.pose[:3, :3].T) * (1, -1, -1)


def test_tf_levels_an_upside_down_camera_also_after_a_bag_starts_over(configured, lesson, query):
    robot = configured(fixed_frame="odom")
    broadcaster = TransformBroadcaster(robot.node)
    xyz = upside_down(lesson)
    robot.wait_for(
        lambda: robot.status and "no transform from" in robot.status.message,
        lambda: robot.camera.publish(camera_message(Cloud(xyz))),
    )
    label_at(robot, broadcaster, xyz, UPSIDE_DOWN, second=1000)
    click = moved(UPSIDE_DOWN, np.median(xyz[lesson.mask("person")], 0))
    assert robot.teach("person", clicks=[point_message(click)], frame_id="odom").success

    labelled = label_at(robot, broadcaster, upside_down(query), UPSIDE_DOWN, second=50)
    assert iou(labels_of(labelled) > 0, query.mask("person")) > 0.7


def test_a_click_in_rvizs_fixed_frame_is_placed_by_tf(configured, lesson):
    robot = configured(teach_class="person", fixed_frame="map")
    Tf(robot).static("map", FRAME, lesson.cloud.pose)
    robot.label(camera_message(colourless(lesson)))
    robot.click(moved(lesson.cloud.pose, np.median(lesson.cloud.xyz[lesson.mask("person")], 0)), "map")
    (example,) = robot.wait_for(robot.supports)
    assert example.num_points == pytest.approx(lesson.mask("person").sum(), rel=0.2)


def test_sparse_sweeps_are_merged_through_tf_while_the_robot_moves(configured):
    robot = configured(fixed_frame="odom", accumulate_frames=4, max_range=25.0)
    broadcaster = TransformBroadcaster(robot.node)
    world = hall(0)

    def sweep(step):
        turn = 0.2 + 0.03 * step
        pose = rigid(EYE + (0.15 * step, 0, -0.6), (0, 0, np.sin(turn), np.cos(turn)))
        scene = rosette_lidar(world, pose, points=12_000)[0]
        return scene, label_at(robot, broadcaster, scene.cloud.xyz, pose, second=100 + step)

    for step in range(4):
        scene, _ = sweep(step)
    person = best_seen(scene, "person")
    x, y, _ = np.median(moved(scene.cloud.pose, scene.cloud.xyz[person]), 0).tolist()
    box = {"box_center": Point(x=x, y=y, z=1.05), "box_size": Vector3(x=0.9, y=0.9, z=2.0), "frame_id": "odom"}
    assert robot.teach("person", **box).num_points > 1.8 * person.sum()
    scene, labelled = sweep(4)
    assert labelled.width == 12_000 and iou(labels_of(labelled) > 0, scene.mask("person")) > 0.7
