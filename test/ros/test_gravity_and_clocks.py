"""Where the node takes "up" from, and what it does about a sensor whose clock is not the robot's."""

import numpy as np
from helpers import colourless, degrees_between, iou
from ros_helpers import Tf, labels_of

from fs_pcseg_ros import Cloud
from fs_pcseg_ros.geometry.rigid import moved, rigid
from fs_pcseg_ros.ros.demo.camera import FRAME, camera_message
from fs_pcseg_ros.ros.messages import matrix
from fs_pcseg_ros.srv import Segment

UPSIDE_DOWN = rigid((0, 0, 0), (0, 0, 1, 0))  # Half a turn about an optical frame's z.


def upside_down(scene):
    return camera_message(Cloud(moved(UPSIDE_DOWN, scene.cloud.xyz).astype(np.float32)))


def teach_person(robot, lesson):
    cloud = camera_message(colourless(lesson))
    cloud.header.frame_id = "elsewhere"
    assert robot.teach("person", lesson.mask("person"), cloud=cloud, exhaustive=True).success


def test_without_a_fixed_frame_it_takes_the_best_upright_frame_that_tf_has(configured, lesson, query):
    robot = configured()
    teach_person(robot, lesson)
    tf = Tf(robot)
    message = upside_down(query)

    def send():
        message.header.stamp = robot.node.get_clock().now().to_msg()
        robot.camera.publish(message)

    robot.node.create_timer(0.3, send)
    robot.wait_for(lambda: robot.values.get("up") == "estimated")
    pose = query.cloud.pose @ UPSIDE_DOWN
    tf.static("base_link", FRAME, pose)
    robot.wait_for(lambda: robot.values["up"] == "from TF: base_link")
    answer = robot.call(Segment, "segment")
    box = answer.objects.objects[0].pose
    assert degrees_between(matrix(box.position, box.orientation)[:3, 2], pose[2, :3]) < 0.1
    assert iou(labels_of(answer.labelled) > 0, query.mask("person")) > 0.7

    odometry = robot.node.create_timer(0.05, lambda: tf.moving("odom", "base_link", np.eye(4)))
    robot.wait_for(lambda: robot.values["up"] == "from TF: odom")
    robot.node.destroy_timer(odometry)
    robot.wait_for(lambda: robot.values["up"] == "from TF: base_link")
    assert robot.values["rejected"] == "0"


def test_diagnostics_name_the_cure_when_up_is_in_doubt(configured, lesson):
    robot = configured()
    teach_person(robot, lesson)
    blob = np.random.default_rng(0).normal(size=(3000, 3)).astype(np.float32)
    robot.label(camera_message(Cloud(blob)))
    robot.wait_for(lambda: '"up" is in doubt' in robot.status.message)
    assert robot.status.level == robot.status.WARN and "fixed_frame" in robot.status.message
    Tf(robot).static("base_link", FRAME, np.eye(4))
    robot.wait_for(
        lambda: robot.status.level == robot.status.OK, lambda: robot.camera.publish(camera_message(Cloud(blob)))
    )


def test_a_lidar_that_counts_from_its_own_start_is_placed_by_arrival(configured, lesson, query):
    robot = configured()
    teach_person(robot, lesson)
    tf = Tf(robot.reconfigure(fixed_frame="odom", accumulate_frames=2))
    message = upside_down(query)
    message.header.stamp.sec = 42
    robot.wait_for(lambda: robot.values.get("rejected", "0") != "0", lambda: robot.camera.publish(message))

    robot.node.create_timer(0.05, lambda: tf.moving("odom", FRAME, query.cloud.pose @ UPSIDE_DOWN))
    robot.pause(0.3)
    assert iou(labels_of(robot.label(message)) > 0, query.mask("person")) > 0.7
    robot.wait_for(lambda: "TIME_FROM_ROS_TIME" in robot.status.message)
    # A request's cloud may have been taken long ago, so its arrival says nothing about its pose.
    assert "no transform from" in robot.call(Segment, "segment", cloud=message).message


def test_a_sweep_that_cannot_be_merged_is_reported(configured, lesson):
    robot = configured(fixed_frame=FRAME, accumulate_frames=2)
    good, broken = camera_message(colourless(lesson)), camera_message(colourless(lesson))
    robot.label(good)
    broken.data = broken.data[:1000]
    broken.header.stamp.sec = 1
    good.header.stamp.sec = 2
    robot.camera.publish(broken)
    assert robot.label(good).width == good.width
    robot.wait_for(lambda: "a sweep is left out of accumulate_frames: the cloud's data is 1000" in robot.status.message)
