from functools import cache
from itertools import product

import numpy as np
import pytest
from helpers import CPU, degrees_between, prepared

from fs_pcseg_ros import Cloud
from fs_pcseg_ros.geometry.points import Points
from fs_pcseg_ros.geometry.prepare import align
from fs_pcseg_ros.scenes import generate
from fs_pcseg_ros.scenes.kit import turn
from fs_pcseg_ros.scenes.showroom import circle, showroom

# Each matrix leads from a z-up frame, or from an optical one, to another frame.
SAVED_WITH = {
    "z up": np.eye(3),
    "z down": np.diag([1, -1, -1]),
    "y up": np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]]),
    "y down": np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]]),
    "x up": np.array([[0, 0, 1], [1, 0, 0], [0, 1, 0]]),
    "x down": np.array([[0, 0, -1], [0, 1, 0], [1, 0, 0]]),
}
CAMERA_FRAMES = {
    "optical": np.eye(3),
    "opengl": np.diag([1, -1, -1]),
    "x forward": np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]]),
}
ROLLS = [turn(quarters * np.pi / 2) for quarters in (1, 2, 3)]
Z = np.array([0, 0, 1.0])
RIGHT_SIDE = 10  # degrees; a wrong side is off by 90 or 180


@cache
def scene(place, sensor, seed):
    return generate(place, sensor, seed, colour=False, width=160)


def aligned(xyz, last_up=None):
    return align(Points.of(Cloud(xyz), CPU), None, last_up)


def up_of(xyz, last_up=None):
    return aligned(xyz, last_up).rotation[2].numpy()


def frames(places=("office", "home", "tabletop")):
    return [scene(place, "camera", seed).cloud for place, seed in product(places, range(6))]


@pytest.mark.parametrize("frame", CAMERA_FRAMES)
@pytest.mark.parametrize("seed", range(3))
def test_a_camera_finds_up_by_itself(seed, frame):
    matrix = CAMERA_FRAMES[frame]
    for view in (scene("tabletop", "camera", seed), circle(showroom(seed), 0.1, 160)):
        assert degrees_between(up_of(view.cloud.xyz @ matrix.T), matrix @ view.cloud.pose[2, :3]) < 3


def test_an_x_forward_camera_may_look_steeply_down():
    matrix = CAMERA_FRAMES["x forward"]
    steep = [cloud for cloud in frames() if cloud.pose[2, 2] < -np.sin(np.radians(55))]
    assert steep
    for cloud in steep:
        assert degrees_between(up_of(cloud.xyz @ matrix.T), matrix @ cloud.pose[2, :3]) < 3


def test_upright_cameras_are_right_and_seldom_in_doubt():
    results = [(aligned(cloud.xyz), cloud.pose[2, :3]) for cloud in frames()]
    assert max(degrees_between(result.rotation[2], up) for result, up in results) < RIGHT_SIDE
    assert np.mean([bool(result.up_in_doubt) for result, _ in results]) < 0.15


def test_a_turned_camera_is_righted_or_mostly_in_doubt():
    righted, doubted = [], []
    for cloud, roll in product(frames(), ROLLS):
        result = aligned(cloud.xyz @ roll.T)
        righted.append(degrees_between(result.rotation[2], roll @ cloud.pose[2, :3]) < RIGHT_SIDE)
        if not righted[-1]:
            doubted.append(bool(result.up_in_doubt))
    assert np.mean(righted) > 0.25
    assert np.mean(doubted) > 0.6


def test_the_frame_before_keeps_a_turned_camera_righted():
    kept = []
    for cloud, roll in product(frames(), ROLLS):
        up = roll @ cloud.pose[2, :3]
        kept.append(degrees_between(up_of(cloud.xyz @ roll.T, last_up=up), up) < RIGHT_SIDE)
    assert np.mean(kept) > 0.85


@pytest.mark.parametrize("convention", SAVED_WITH)
def test_any_axis_may_be_up(convention):
    """One of these homes is nearly bare. Upside down, it can only be doubted."""
    matrix = SAVED_WITH[convention]
    places = [("office", "scan"), ("home", "scan"), ("street", "lidar")]
    missed = 0
    for (place, sensor), seed in product(places, (0, 1)):
        cloud = scene(place, sensor, seed).cloud
        up = Z if cloud.pose is None else cloud.pose[2, :3]
        result = aligned(cloud.xyz @ matrix.T)
        assert np.linalg.det(result.rotation.numpy()) == pytest.approx(1, abs=1e-4)
        if degrees_between(result.rotation[2], matrix @ up) > 1:
            assert result.up_in_doubt and convention != "z up"
            missed += 1
    assert missed <= 1


@pytest.mark.parametrize("place", ["office", "home"])
def test_cut_outs_stay_the_right_way_up(place):
    room = scene(place, "scan", 1)
    instances, sizes = np.unique(room.instance, return_counts=True)
    for instance in instances[sizes > 500]:
        assert up_of(room.cloud.xyz[room.instance == instance] + (40, 40, 0))[2] > 0.7


@pytest.mark.parametrize("seed", range(3))
def test_rooms_on_top_of_each_other_are_not_laid_on_their_side(seed):
    xyz = scene("office", "scan", seed).cloud.xyz[::5]
    assert up_of(np.vstack([xyz, xyz + (np.ptp(xyz[:, 2]) + 0.3) * Z]))[2] > 0.999


def test_a_camera_cloud_in_the_robots_base_frame_keeps_z_up():
    for cloud in frames(("office", "home")):
        forward = cloud.pose[:3, 2]
        level = cloud.xyz @ (turn(-np.arctan2(forward[1], forward[0])) @ cloud.pose[:3, :3]).T
        assert degrees_between(up_of(level + (0.3, 0, cloud.pose[2, 3])), Z) < RIGHT_SIDE


@pytest.mark.parametrize("tilt", [0, 0.02, 0.2])
@pytest.mark.parametrize("seed", range(2))
def test_a_storey_of_many_rooms_is_levelled_to_a_fraction_of_a_degree(seed, tilt):
    rng = np.random.default_rng(seed)
    rooms = [scene(place, "scan", 1).cloud.xyz[::20] for place in ("office", "home")]
    storey = np.vstack([rooms[rng.integers(2)] + (9 * x, 9 * y, 0) for x, y in product(range(5), range(3))])
    rotation = turn(rng.uniform(0, 6), tilt)
    assert degrees_between(up_of(rng.permutation(storey) @ rotation.T), rotation @ Z) < 0.3


@pytest.mark.parametrize("seed", range(3))
def test_a_tilted_scan_is_set_square(seed):
    rotation = turn(0.4, 0.25) @ turn(seed + 0.3)
    result = prepared(Cloud(generate("office", "scan", seed, colour=False).cloud.xyz @ rotation.T + 40))
    assert result.scene.view_direction is None
    squared = result.voxels.rotation.numpy() @ rotation
    assert squared[2, 2] > 0.999
    assert np.abs(squared).max(1).min() > 0.995


def test_a_pose_overrules_the_estimate(lesson):
    upside_down = np.diag([1, -1, -1, 1]) @ lesson.cloud.pose
    up = prepared(Cloud(lesson.cloud.xyz, pose=upside_down)).voxels.rotation[2]
    assert np.allclose(up, upside_down[2, :3], atol=1e-5)


def test_doubt_reaches_the_user_and_a_pose_settles_it(segmenter):
    cloud, roll = next((c, r) for c, r in product(frames(), ROLLS) if aligned(c.xyz @ r.T).up_in_doubt)
    pose = cloud.pose.copy()
    pose[:3, :3] = pose[:3, :3] @ roll.T
    assert segmenter.encode(Cloud(cloud.xyz @ roll.T)).up_in_doubt is True
    assert segmenter.encode(Cloud(cloud.xyz @ roll.T, pose=pose)).up_in_doubt is False
