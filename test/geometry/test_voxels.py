import numpy as np
import pytest
import torch
from helpers import CPU, prepared

from fs_pcseg_ros import Cloud
from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.geometry import chunks
from fs_pcseg_ros.geometry.constants import around
from fs_pcseg_ros.geometry.points import Points
from fs_pcseg_ros.geometry.pyramid import build_pyramid
from fs_pcseg_ros.geometry.sampling import spread
from fs_pcseg_ros.geometry.voxels import lay_grid, voxelise


def random_cloud(seed):
    rng = np.random.default_rng(seed)
    xyz = rng.normal(size=(rng.integers(1, 3000), 3)) * rng.uniform(0.02, 2, 3) + rng.normal(0, 50, 3)
    xyz[1:][rng.random(len(xyz) - 1) < 0.1] = np.nan
    return Cloud(xyz, rng.integers(0, 256, xyz.shape, np.uint8))


@pytest.mark.parametrize("seed", range(10))
def test_every_valid_point_is_in_the_voxel_around_it(seed):
    cloud = random_cloud(seed)
    result = prepared(cloud, 0.1)
    voxels, valid = result.voxels, torch.from_numpy(cloud.valid)
    assert torch.equal(voxels.of_point > 0, valid)
    assert (voxels.codes.diff() > 0).all()
    grid, own = voxels.to_grid((result.points.given - result.points.middle).float())[valid], voxels.of_point[valid]
    assert (grid - voxels.cells[own] - 0.5).abs().max() < 0.501
    for values, means in ((grid, voxels.centroids), (torch.from_numpy(cloud.rgb)[valid] / 255, voxels.rgb)):
        expected = torch.zeros_like(means).index_add(0, own, values) / voxels.counts[:, None]
        assert torch.allclose(means[1:], expected[1:], atol=0.005)


@pytest.mark.parametrize("seed", range(5))
def test_voxels_are_ordered_by_position_alone(seed):
    xyz = random_cloud(seed).xyz
    order = np.random.default_rng(seed).permutation(len(xyz))
    clouds = (Points.of(Cloud(points), CPU) for points in (xyz, xyz[order]))
    a, b = (voxelise(points, lay_grid(points, torch.eye(3), 0.1), False) for points in clouds)
    assert torch.equal(a.centroids, b.centroids)
    assert torch.equal(a.of_point[order], b.of_point)


@pytest.mark.parametrize("seed", range(6))
def test_the_pyramid_agrees_with_a_dictionary(seed):
    pyramid = build_pyramid(prepared(random_cloud(seed), 0.05).voxels)
    for depth, level in enumerate(pyramid):
        rows = {tuple(cell): row for row, cell in enumerate(level.cells.tolist()) if row}
        assert len(rows) == len(level.cells) - 1
        expected = [[rows.get(tuple(c), 0) for c in cells] for cells in (level.cells[1:, None] + around(CPU)).tolist()]
        assert level.neighbours.tolist() == [[0] * 27, *expected]
        if depth:
            finer = pyramid[depth - 1]
            assert torch.equal(level.cells[finer.parent], finer.cells >> 1)
            assert (level.children[finer.parent] == torch.arange(len(finer.cells))[:, None]).any(1).all()


@pytest.mark.parametrize("far", [2e4, -1e9, 1e300])
@pytest.mark.parametrize("axis", range(3))
def test_a_point_beyond_the_grid_is_in_no_voxel(axis, far):
    near = np.random.default_rng(0).random((500, 3))
    cloud = Cloud(np.vstack([near, np.eye(3)[axis] * far]), pose=np.eye(4))
    voxels = prepared(cloud, 0.01).voxels
    assert (voxels.of_point > 0).tolist() == [True] * 500 + [False]
    assert voxels.counts.sum() == 500


def test_a_point_beyond_the_grid_gets_no_label(segmenter, lesson):
    xyz = lesson.cloud.xyz[lesson.cloud.valid]
    segmenter.teach("all", Cloud(xyz))
    result = segmenter.segment(Cloud(np.vstack([xyz, xyz[::200] * 1e6])))
    assert result.labels[: len(xyz)].any()
    assert not result.labels[len(xyz) :].any()


@pytest.mark.parametrize("pose", [None, np.eye(4)], ids=["estimated", "posed"])
@pytest.mark.parametrize("size", [1e-30, 1e6, -3e37, 1e300])
@pytest.mark.parametrize("scatter", [0, 1e-3, 1])
@pytest.mark.parametrize("count", [2, 50, 5000])
def test_an_absurd_cloud_is_refused_or_has_finite_voxels(count, scatter, size, pose):
    xyz = size * (1 + scatter * np.random.default_rng(0).uniform(-1, 1, (count, 3)))
    try:
        voxels = prepared(Cloud(xyz, pose=pose)).voxels
    except InputError as error:
        assert scatter and "metres" in str(error)
    else:
        assert len(voxels) > 1
        assert all(values.isfinite().all() for values in (voxels.rotation, voxels.shift, voxels.centroids, voxels.top))


def test_buckets_hold_their_rows_and_waste_at_most_half():
    for rows in (*range(1, 5000, 7), 65_536, 65_537, 3_000_001):
        assert rows <= chunks.bucket(rows) <= max(64, 1.5 * rows)
        assert chunks.bucket(rows, chunks.CHUNK) % chunks.CHUNK == 0


@pytest.mark.parametrize("count", [0, 1, 99, 100, 101, 12_800])
def test_any_leading_part_of_a_sample_is_spread_out(count):
    sample = spread(torch.arange(count), 100)
    assert len(sample) == min(count, 100)
    if count > 10:
        assert set((sample[:20] * 5 // count).tolist()) == set(range(5))
