import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from helpers import colourless, iou
from rclpy.qos import qos_profile_sensor_data
from ros_helpers import labels_of
from sensor_msgs.msg import PointCloud2

from fs_pcseg_ros import Cloud
from fs_pcseg_ros.io.palette import class_colour
from fs_pcseg_ros.io.pointcloud2 import decode
from fs_pcseg_ros.ros.demo.camera import camera_message


def test_with_no_class_it_says_how_to_teach_one(running, lesson):
    assert not labels_of(running.label(camera_message(lesson.cloud))).any()
    hint = f"ros2 service call {running.namespace}/add_support"
    running.wait_for(lambda: hint in running.status.message and hint in running.log)


def test_the_output_is_coloured_by_class(running, lesson):
    taught = running.teach("sofa", lesson.mask("sofa"), cloud=camera_message(lesson.cloud))
    labelled = running.label(camera_message(lesson.cloud))
    rgb, found = decode(labelled).rgb, labels_of(labelled) == taught.class_id
    assert np.unique(rgb[found], axis=0).tolist() == [list(class_colour(taught.class_id))]
    assert rgb[~found].max() < 128


def test_sensor_msgs_py_reads_the_output(running, lesson):
    point_cloud2 = pytest.importorskip("sensor_msgs_py.point_cloud2")
    running.teach("sofa", lesson.mask("sofa"), cloud=camera_message(colourless(lesson)))
    labelled = running.label(camera_message(colourless(lesson)))
    assert np.array_equal(point_cloud2.read_points(labelled)["label"].ravel(), labels_of(labelled).ravel())


def test_a_malformed_cloud_costs_only_itself(running, lesson):
    good, broken = camera_message(colourless(lesson)), camera_message(colourless(lesson))
    running.label(good)
    broken.fields = broken.fields[1:]
    running.camera.publish(broken)
    running.wait_for(lambda: "no x field" in running.status.message)
    assert running.status.level != DiagnosticStatus.OK
    assert "no x field" in running.log
    assert running.label(PointCloud2()).width == 0
    assert running.label(good).width == good.width


def test_the_newest_frame_wins_and_every_frame_is_counted(running, lesson):
    running.teach("sofa", lesson.mask("sofa"), cloud=camera_message(lesson.cloud))
    message = camera_message(lesson.cloud)
    running.label(message)
    for second in range(1, 41):
        message.header.stamp.sec = second
        running.camera.publish(message)
    running.wait_for(lambda: running.labelled[-1].header.stamp.sec == 40)
    stamps = [m.header.stamp.sec for m in running.labelled]
    assert stamps == sorted(stamps)

    def settled():
        received, *fates = (int(running.values[key]) for key in ("received", "published", "dropped", "rejected"))
        return received == sum(fates) and fates[1] > 0

    running.wait_for(settled)
    assert running.values["device"].startswith(("cpu", "cuda"))
    assert int(running.values["chunks"]) > 0


def test_the_subscription_follows_the_publishers_qos(running, lesson):
    message = camera_message(colourless(lesson))
    driver = running.node.create_publisher(PointCloud2, "points", qos_profile_sensor_data)
    running.label(message, driver)
    running.wait_for(lambda: running.values["input QoS"] == "best effort")
    running.node.destroy_publisher(driver)
    running.wait_for(lambda: running.values["input QoS"] == "reliable")
    running.label(message)


def test_a_papers_model_works_out_of_the_box(configured, lesson):
    frame = camera_message(Cloud(lesson.cloud.xyz[150:, 100:220], lesson.cloud.rgb[150:, 100:220]))
    floor = lesson.mask("floor")[150:, 100:220]
    robot = configured(model="capsule", voxel_size=0.04)
    assert robot.teach("floor", floor.copy(), cloud=frame).success
    assert iou(labels_of(robot.label(frame)) > 0, floor) > 0.7 and "model capsule" in robot.log
