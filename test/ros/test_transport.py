import numpy as np
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from sensor_msgs.msg import LaserScan

from fs_pcseg_ros import Cloud
from fs_pcseg_ros.ros.demo.camera import camera_message


def test_qos_overrides_apply_and_the_rest_is_still_matched(robot):
    prefix = f"qos_overrides.{robot.namespace}"
    robot.start(
        **{
            f"{prefix}/points.subscription.reliability": "best_effort",
            f"{prefix}/remaining_points.publisher.durability": "transient_local",
        }
    )
    robot.wait_for(lambda: robot.values.get("input QoS") == "best effort")
    (ours,) = robot.wait_for(lambda: robot.node.get_subscriptions_info_by_topic(f"{robot.namespace}/points"))
    (theirs,) = robot.wait_for(lambda: robot.node.get_publishers_info_by_topic(f"{robot.namespace}/remaining_points"))
    assert ours.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT
    assert theirs.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL


def test_a_topic_of_another_type_is_named(robot):
    robot.node.create_publisher(LaserScan, "scan", 1)
    robot.start(input="scan").wait_for(lambda: robot.status and "sensor_msgs/msg/LaserScan" in robot.status.message)
    assert robot.status.level == robot.status.ERROR and "carries sensor_msgs/msg/LaserScan" in robot.log


def test_gaps_in_the_stamps_show_in_diagnostics(running):
    frame = camera_message(Cloud(np.ones((4, 3), np.float32)))
    for tenth in (*range(8), 11, 12):
        frame.header.stamp.sec, frame.header.stamp.nanosec = 50 + tenth // 10, tenth % 10 * 10**8
        running.wait_for(
            lambda: running.labelled and running.labelled[-1].header == frame.header,
            lambda: running.camera.publish(frame),
        )
    running.wait_for(lambda: running.values["lost before arriving"] == "3")
    assert (running.values["gaps in stamps"], running.values["longest gap (s)"]) == ("1", "0.40")
