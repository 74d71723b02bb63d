from types import SimpleNamespace

import numpy as np
import pytest
from bag_helpers import record

from fs_pcseg_ros import Cloud
from fs_pcseg_ros.geometry.rigid import rigid
from fs_pcseg_ros.io.frames import open_frames

SCENE = SimpleNamespace(cloud=Cloud(np.ones((2, 3, 3), np.float32)), category=np.zeros((2, 3)))
MOUNT = rigid((0.2, 0, 1), (0.5, -0.5, 0.5, -0.5))


def driven(x, degrees):
    return rigid((x, 0, 0), (0, 0, np.sin(np.radians(degrees) / 2), np.cos(np.radians(degrees) / 2)))


@pytest.mark.parametrize("name", ["sqlite", "mcap_folder", "mcap_folder/mcap_folder.mcap", "old.bag"])
def test_each_cloud_gets_the_pose_of_its_own_time(name, tmp_path, caplog):
    moves = [(10, "odom", "base_link", driven(0, 170)), (12, "odom", "base_link", driven(4, 250))]
    fixed = [(None, "base_link", "camera", MOUNT), (None, "odom", "dock", driven(1, 0))]
    record(tmp_path / name.partition("/")[0], [(10.5, SCENE), (12.5, SCENE), (20, SCENE)], moves + fixed)
    between, just_after, long_after = (frame.file.cloud.pose for frame in open_frames(tmp_path / name).read())
    np.testing.assert_allclose([between, just_after], [driven(1, 190) @ MOUNT, driven(4, 250) @ MOUNT], atol=1e-6)
    assert long_after is None and "does not cover the times of 1 clouds" in caplog.text

    docked = next(open_frames(tmp_path / name, "camera/points", "/dock").read()).file.cloud.pose
    np.testing.assert_allclose(docked, driven(0, 190) @ MOUNT, atol=1e-6)
    with pytest.raises(ValueError, match="frames are: base_link, camera, dock, odom"):
        next(open_frames(tmp_path / name, fixed_frame="map").read())


def test_a_cameras_own_frames_are_not_taken_to_be_level(tmp_path):
    record(tmp_path / "bag", [(10, SCENE)], [(None, "camera_link", "camera", MOUNT)])
    assert next(open_frames(tmp_path / "bag").read()).file.cloud.pose is None
