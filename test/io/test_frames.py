from types import SimpleNamespace

import numpy as np
import pytest
from bag_helpers import cloud_entries, record, transform_entries, write_entries

from fs_pcseg_ros import Cloud
from fs_pcseg_ros.geometry.rigid import rigid
from fs_pcseg_ros.io.frames import open_frames

SCENE = SimpleNamespace(cloud=Cloud(np.ones((2, 3, 3), np.float32)), category=np.zeros((2, 3)))
MOUNT = rigid((0.2, 0, 1), (0.5, -0.5, 0.5, -0.5))


def driven(x, degrees):
    return rigid((x, 0, 0), (0, 0, np.sin(np.radians(degrees) / 2), np.cos(np.radians(degrees) / 2)))


@pytest.mark.parametrize("name", ["sqlite", "mcap_folder", "mcap_folder/mcap_folder.mcap", "old.bag"])
def test_each_cloud_gets_the_pose_of_its_own_time(name, tmp_path):
    moves = [(10, "odom", "base_link", driven(0, 170)), (12, "odom", "base_link", driven(4, 250))]
    fixed = [(None, "base_link", "camera", MOUNT), (None, "odom", "dock", driven(1, 0))]
    record(tmp_path / name.partition("/")[0], [(10.5, SCENE), (12.5, SCENE), (20, SCENE)], moves + fixed)
    between, just_after, long_after = (frame.file.cloud.pose for frame in open_frames(tmp_path / name).read())
    np.testing.assert_allclose([between, just_after], [driven(1, 190) @ MOUNT, driven(4, 250) @ MOUNT], atol=1e-6)
    np.testing.assert_allclose(long_after, MOUNT, atol=1e-6)  # Odometry has ended, and base_link is upright too.
    assert [frame.fixed_frame for frame in open_frames(tmp_path / name).read()] == ["odom", "odom", "base_link"]
    with pytest.raises(ValueError, match=r"frame 2 .* does not cover the time 20\.000"):
        list(open_frames(tmp_path / name, fixed_frame="odom").read())

    docked = next(open_frames(tmp_path / name, "camera/points", "/dock").read()).file.cloud.pose
    np.testing.assert_allclose(docked, driven(0, 190) @ MOUNT, atol=1e-6)
    with pytest.raises(ValueError, match="frames are: base_link, camera, dock, odom"):
        next(open_frames(tmp_path / name, fixed_frame="map").read())


def test_a_cameras_own_frames_are_not_taken_to_be_level(tmp_path):
    record(tmp_path / "bag", [(10, SCENE)], [(None, "camera_link", "camera", MOUNT)])
    assert next(open_frames(tmp_path / "bag").read()).file.cloud.pose is None


def poses(path, **options):
    return [frame.file.cloud.pose for frame in open_frames(path, **options).read()]


def test_a_cloud_that_no_upright_frame_covers_is_refused_unless_up_is_given(tmp_path):
    record(tmp_path / "bag", [(20, SCENE)], [(10, "base_link", "camera", MOUNT)])
    with pytest.raises(ValueError, match=r"does not cover.*--up"):
        poses(tmp_path / "bag")
    assert poses(tmp_path / "bag", up="auto") == [None]
    assert poses(tmp_path / "bag", up="-z")[0][2].tolist() == [0, 0, -1, 0]


def test_a_sensor_with_its_own_clock_is_placed_by_the_time_of_recording(tmp_path):
    moves = transform_entries([(t, "odom", "camera", driven(t - 1000, 0)) for t in (1000, 1002)])
    since_boot = [(1001, *entry[1:]) for entry in cloud_entries([(5, SCENE)])]
    write_entries(tmp_path / "bag", moves + since_boot)
    np.testing.assert_allclose(poses(tmp_path / "bag", fixed_frame="odom"), [driven(1, 0)], atol=1e-6)


def test_a_frame_that_changes_its_parent_and_transforms_that_are_not_finite(tmp_path):
    broken = driven(np.nan, 0)
    links = [(None, "odom", "dock", driven(5, 0)), (10, "odom", "camera", driven(1, 0)), (11, "odom", "camera", broken)]
    record(tmp_path / "bag", [(11, SCENE), (12, SCENE)], [*links, (12, "dock", "camera", driven(1, 0))])
    np.testing.assert_allclose(poses(tmp_path / "bag"), [driven(1, 0), driven(6, 0)], atol=1e-6)


def test_each_robot_takes_the_tf_of_its_own_namespace(tmp_path):
    entries = transform_entries([(None, "base_link", "camera", MOUNT)], namespace="/a")
    entries += transform_entries([(None, "base_link", "camera", driven(1, 0))], namespace="/ab")
    entries += transform_entries([(10, "odom", "base_link", driven(2, 0))], namespace="/ab")
    for topic in ("/a/points", "/ab/front/points", "/points"):
        entries += cloud_entries([(10, SCENE)], topic)
    write_entries(tmp_path / "bag", entries)
    np.testing.assert_allclose(poses(tmp_path / "bag", topic="/a/points"), [MOUNT], atol=1e-6)
    np.testing.assert_allclose(poses(tmp_path / "bag", topic="/ab/front/points"), [driven(3, 0)], atol=1e-6)
    with pytest.raises(ValueError, match="several robots"):
        poses(tmp_path / "bag", topic="/points")
