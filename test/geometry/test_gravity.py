import numpy as np
import pytest
import torch
from helpers import degrees_between, prepared

from fs_pcseg_ros import Cloud
from fs_pcseg_ros.geometry.planes import apply, fit_planes, moments
from fs_pcseg_ros.scenes import generate
from fs_pcseg_ros.scenes.kit import turn
from fs_pcseg_ros.scenes.showroom import circle, showroom


@pytest.mark.parametrize("seed", range(8))
def test_a_plane_fit_agrees_with_an_eigendecomposition(seed):
    rng = np.random.default_rng(seed)
    xyz = torch.tensor(turn(*rng.uniform(0, 6, 2)) @ (rng.normal(size=(3, 200)) * [[1], [0.7], [0.02]]) + 1)
    plane = fit_planes(moments(xyz).sum(1, keepdim=True), blur=0)
    values, vectors = torch.linalg.eigh(xyz.cov(correction=0))
    assert torch.allclose(apply(plane.facing, vectors[:, :1]), vectors[:, :1], atol=0.01)
    assert plane.thickness.item() == pytest.approx(values[0].sqrt().item(), rel=0.01)


@pytest.mark.parametrize("flip", [(1, 1, 1), (1, -1, -1)], ids=["optical", "opengl"])
@pytest.mark.parametrize("seed", range(3))
def test_a_camera_finds_up_by_itself(seed, flip):
    for scene in (generate("tabletop", "camera", seed, colour=False, width=160), circle(showroom(seed), 0.1, 160)):
        result = prepared(Cloud(scene.cloud.xyz * flip))
        assert degrees_between(result.voxels.rotation[2], scene.cloud.pose[2, :3] * flip) < 3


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


@pytest.mark.parametrize(
    ("place", "sensor", "size", "one_view"),
    [("tabletop", "camera", 0.01, True), ("home", "scan", 0.04, False), ("street", "scan", 0.16, False)],
)
def test_the_scale_and_the_kind_of_cloud(place, sensor, size, one_view):
    scene = prepared(Cloud(generate(place, sensor, 0, colour=False, width=160).cloud.xyz.reshape(-1, 3))).scene
    assert (scene.voxel_size, scene.view_direction is not None) == (size, one_view)


def test_one_colour_is_no_colour(lesson):
    assert prepared(lesson.cloud).scene.coloured
    assert not prepared(Cloud(lesson.cloud.xyz, np.full_like(lesson.cloud.rgb, 255))).scene.coloured
