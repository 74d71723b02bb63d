import signal

import numpy as np
from helpers import iou, real_frame, recorded_message
from ros_helpers import labels_of, to_rclpy

from fs_pcseg_ros.io.pointcloud2 import decode, read_fields
from fs_pcseg_ros.ros.demo.camera import camera_message


def teach_and_label(robot, lesson, mask, query):
    """Return which of the query's points get the class."""
    taught = robot.teach("thing", mask, cloud=camera_message(lesson), exhaustive=True)
    assert taught.success, taught.message
    assert taught.num_points == (mask & lesson.valid).sum()
    return labels_of(robot.label(camera_message(query))) == taught.class_id


def test_teach_label_kill_and_label_again(robot, lesson, query):
    # The chairs are all found, but they reach an IoU of only 0.55, because the sofa is taken for a chair too.
    found = teach_and_label(robot.start(), lesson.cloud, lesson.mask("chair"), query.cloud)
    assert iou(found, query.mask("chair")) > 0.5 and found[query.mask("chair")].mean() > 0.95
    robot.stop(signal.SIGKILL)
    assert np.array_equal(labels_of(robot.start().label(camera_message(query.cloud))) > 0, found)
    assert (robot.folder / "fs_pcseg" / robot.namespace[1:] / "supports.sqlite3").exists()
    assert robot.stop(signal.SIGTERM) == 0
    assert "Traceback" not in robot.log


def test_real_frames_and_then_every_recording(configured, data):
    robot = configured()
    (lesson, taught), (query, truth) = (real_frame(data / f"tabletop/{name}.npz") for name in ("learn12", "learn22"))
    assert iou(teach_and_label(robot, lesson, taught == 2, query), (truth == 2) & query.valid) > 0.8

    recordings = sorted((data / "recordings").iterdir())
    assert recordings
    for path in recordings:
        message = to_rclpy(recorded_message(path), path.stem)
        cloud, labelled = decode(message), robot.label(message)
        assert (labelled.height, labelled.width) == (message.height, message.width)
        assert np.array_equal(decode(labelled).xyz, cloud.xyz.astype(np.float32), equal_nan=True)
        assert np.array_equal(read_fields(labelled)["confidence"] > 0, cloud.valid)
    assert "dropped a cloud" not in robot.log
