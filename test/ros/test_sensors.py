"""Several sensors on one node."""

from collections import Counter
from itertools import count

import numpy as np
import pytest
from helpers import iou
from ros_helpers import Tf, labels_of, values_of
from sensor_msgs.msg import PointCloud2
from stream_helpers import camera, crate
from visualization_msgs.msg import Marker, MarkerArray
from warehouse_helpers import EYE, best_seen, hall

from fs_pcseg_ros import Cloud
from fs_pcseg_ros.io.pointcloud2 import read_fields
from fs_pcseg_ros.msg import ObjectList
from fs_pcseg_ros.ros.demo.camera import FRAME, camera_message
from fs_pcseg_ros.ros.gaps import Gaps
from fs_pcseg_ros.scenes.sensors import lidar
from fs_pcseg_ros.srv import Segment


def test_a_camera_and_a_lidar_with_its_own_clock_share_a_node(configured, lesson):
    robot = configured(input=["points", "scan", "points"])
    scanner = robot.node.create_publisher(PointCloud2, "scan", 5)
    sweep = lidar(hall(0), EYE, columns=512)
    picture, scan = camera_message(lesson.cloud), camera_message(Cloud(sweep.cloud.xyz))
    scan.header.frame_id = "lidar"
    ticks = count()

    def send():
        """The two are triggered together, but the lidar counts from its own start."""
        picture.header.stamp = robot.node.get_clock().now().to_msg()
        scan.header.stamp.sec, scan.header.stamp.nanosec = divmod(100 * 10**9 + next(ticks) * 10**8, 10**9)
        robot.camera.publish(picture)
        scanner.publish(scan)

    timer = robot.node.create_timer(0.1, send)
    robot.wait_for(lambda: len(robot.sensor_statuses) == 2)

    refused = robot.teach("sofa", lesson.mask("sofa"))
    assert not refused.success and f"'lidar' on {robot.namespace}/scan" in refused.message
    sofa = robot.teach("sofa", lesson.mask("sofa"), sensor=FRAME, exhaustive=True)
    person = robot.teach("person", best_seen(sweep, "person"), sensor="scan")
    assert sofa.success and person.success
    for name, frame_id, taught, truth in (
        ("points", FRAME, sofa, lesson.mask("sofa")),
        ("lidar", "lidar", person, sweep.mask("person")),
    ):
        labelled = robot.call(Segment, "segment", sensor=name).labelled
        assert labelled.header.frame_id == frame_id and iou(labels_of(labelled) == taught.class_id, truth) > 0.6

    with robot.listening(ObjectList, "objects") as lists, robot.listening(MarkerArray, "markers") as arrays:
        robot.wait_for(lambda: len(lists) >= 10 and len(arrays) >= 10)
        robot.node.destroy_timer(timer)
    turns = Counter(found.header.frame_id for found in lists)
    assert abs(turns[FRAME] - turns["lidar"]) <= 2

    ids = {name: {o.id for found in lists if found.header.frame_id == name for o in found.objects} for name in turns}
    assert ids[FRAME] and ids["lidar"] and not ids[FRAME] & ids["lidar"]
    deleted = {marker.id for array in arrays for marker in array.markers if marker.action == Marker.DELETE}
    largest = {found.objects[0].id for found in lists}
    assert len(largest) == 2 and not largest & deleted
    found = lists[5]
    labelled = robot.wait_for(lambda: [m for m in robot.labelled if m.header == found.header])[0]
    assert set(np.unique(read_fields(labelled)["instance"])) == {0, *(each.id for each in found.objects)}

    statuses = {values_of(status)["frame"]: status for status in robot.sensor_statuses}
    assert "another clock" in statuses["lidar"].message and "another clock" not in statuses[FRAME].message
    assert [int(values_of(statuses[name])["points"]) for name in (FRAME, "lidar")] == [76_800, 32_768]
    assert sum(int(values_of(status)["received"]) for status in statuses.values()) == int(robot.values["received"])


def test_two_fast_cameras_are_served_alike_and_both_have_their_labels_carried(configured):
    """While one camera waits for the model, the other must not take that pause for time to spare."""
    robot, shot = configured(device="cpu"), camera([crate(2, 0)])
    front, rear = camera_message(shot.cloud), camera_message(shot.cloud)
    rear.header.frame_id = "rear"
    assert robot.teach("crate", shot.crate > 0, cloud=front, exhaustive=True).success

    def counts(name):
        return [int(values_of(status).get(name, 0)) for status in robot.sensor_statuses]

    def flood():
        for message in (front, rear):
            message.header.stamp = robot.node.get_clock().now().to_msg()
            robot.camera.publish(message)
        return min(counts("published"), default=0) > 30

    robot.wait_for(flood)
    assert min(counts("published")) > 0.7 * max(counts("published"))
    assert max(counts("key frames")) < 0.7 * min(counts("published"))


def test_a_click_teaches_from_the_sensor_that_saw_the_object(configured, lesson):
    """Both cameras publish on one topic, and the one that is heard last looks elsewhere."""
    robot = configured(teach_class="person")
    Tf(robot).static(FRAME, "rear", np.eye(4))
    rear = camera_message(Cloud(lesson.cloud.xyz + np.float32([0, 0, 30])))
    rear.header.frame_id = "rear"
    robot.label(camera_message(Cloud(lesson.cloud.xyz)))
    robot.label(rear)
    robot.click(np.median(lesson.cloud.xyz[lesson.mask("person")], 0), "rear")
    (example,) = robot.wait_for(robot.supports)
    assert example.num_points == pytest.approx(lesson.mask("person").sum(), rel=0.2)


def test_ever_new_frame_ids_do_not_pile_up(configured):
    robot = configured()
    message = camera_message(Cloud(np.ones((4, 3), np.float32)))
    for number in range(20):
        message.header.frame_id = f"frame{number}"
        robot.label(message)
    robot.wait_for(lambda: "frame19" in robot.sensor_statuses[-1].name if robot.sensor_statuses else False)
    assert len(robot.sensor_statuses) == 16 and "more than 16 sensors" in robot.log


@pytest.mark.parametrize("loss", [0, 0.1, 0.6])
def test_lost_frames_are_counted_despite_jitter_and_a_loop(loss):
    rng = np.random.default_rng(0)
    frames = np.tile(np.arange(1000), 2)
    lost = (frames > 10) & (frames < 999) & (rng.random(len(frames)) < loss)
    stamps = frames / 30 + rng.normal(0, 0.0005, len(frames))
    gaps = Gaps()
    for interval in np.diff(stamps[~lost]):
        gaps.add(interval)
    assert gaps.missing == pytest.approx(lost.sum(), rel=0.05)
