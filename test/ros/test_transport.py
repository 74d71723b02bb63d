import numpy as np
import pytest
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from sensor_msgs.msg import LaserScan

from fs_pcseg_ros import Cloud
from fs_pcseg_ros.ros.demo.camera import camera_message
from fs_pcseg_ros.ros.gaps import Gaps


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


@pytest.mark.parametrize("loss", [0, 0.1, 0.6])
def test_lost_frames_are_counted_despite_jitter_a_second_sensor_and_a_loop(loss):
    rng, gaps, lost = np.random.default_rng(0), Gaps(), 0
    for _ in range(2):
        for frame in range(1000):
            if 10 < frame < 999 and rng.random() < loss:
                lost += 1
            else:
                gaps.notice("front", 100 + frame / 30 + rng.normal(0, 0.0005))
                gaps.notice("rear", 100 + frame / 30 + 0.01)
    assert gaps.missing == pytest.approx(lost, rel=0.05)
