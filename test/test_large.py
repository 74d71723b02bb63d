"""Tiles and limits. Here a tile is made small, so that a room stands for a building."""

import subprocess
import sys

import numpy as np
import pytest
from helpers import iou, prepared

from fs_pcseg_ros import Cloud, Segmenter, find_objects
from fs_pcseg_ros.geometry import tiles
from fs_pcseg_ros.scenes import generate


@pytest.fixture(scope="module")
def room():
    return generate("office", "scan", 3, colour=False)


@pytest.mark.parametrize("seed", range(4))
def test_each_point_is_one_tiles_own_and_no_tile_is_too_large(seed, monkeypatch):
    monkeypatch.setattr(tiles, "MOST_VOXELS", 3000)
    rng = np.random.default_rng(seed)
    xyz = rng.random((20_000, 3)) * rng.choice([1, 4, 3000], 3)
    xyz[rng.random(len(xyz)) < 0.1] = np.nan
    voxels = prepared(cloud := Cloud(xyz, pose=np.eye(4)), 0.04).voxels
    found = list(tiles.tiles(voxels))
    assert np.array_equal(np.sort(np.concatenate([t.points[: t.own] for t in found])), np.flatnonzero(cloud.valid))
    assert max(len(voxels.of_point[tile.points].unique()) for tile in found) <= 3000
    assert all(len(np.unique(tile.points)) == len(tile.points) > tile.own for tile in found)


def test_tiles_leave_no_seam(segmenter, room, monkeypatch):
    for name in ("floor", "wall", "chair"):
        segmenter.add_support(name, room.cloud, room.mask(name), exhaustive=True)
    whole = segmenter.segment(room.cloud)
    monkeypatch.setattr(tiles, "MOST_VOXELS", len(prepared(room.cloud).voxels) - 1)
    encoded = segmenter.encode(room.cloud)
    result = segmenter.segment(encoded)
    pieces = list(tiles.tiles(encoded.at().voxels))
    assert encoded.is_tiled() and len(pieces) > 1
    agrees = result.labels == whole.labels
    seam = np.concatenate([np.array_split(tile.points[tile.own :], 4)[0] for tile in pieces])  # margins start nearest
    assert agrees[seam].mean() > 0.98
    # Each tile has a grid of its own, which changes about 2% of the labels everywhere, and no more at the seam.
    assert agrees.mean() > 0.97 and result.confidence.all()
    assert "chair" in {thing.class_name for thing in find_objects(encoded, result)}


def test_an_upper_storey_is_clicked_taught_and_labelled_like_the_lowest(room, tmp_path, monkeypatch):
    monkeypatch.setattr(tiles, "MOST_VOXELS", int(1.6 * len(prepared(room.cloud).voxels)))
    xyz, floor = room.cloud.xyz, room.mask("floor")
    building = Cloud(np.vstack([xyz, xyz + (0, 0, np.ptp(xyz[:, 2]) + 0.3)]))
    segmenter = Segmenter(device="cpu", store=tmp_path)
    clicked = segmenter.select(building, [building.xyz[len(xyz) :][floor][floor.sum() // 2]])
    assert iou(clicked, np.r_[floor & False, floor]) > 0.7
    assert segmenter.add_support("floor", building, clicked).num_points == clicked.sum()
    assert iou(Segmenter(device="cpu", store=tmp_path).segment(building).mask("floor"), np.r_[floor, floor]) > 0.9


def test_storeys_are_told_apart_in_a_long_building_that_is_not_quite_level():
    x, y = np.random.default_rng(0).random((2, 4, 30_000)) * np.array([60, 3])[:, None, None]
    z = np.array([0, 2.7, 3, 5.7])[:, None] + 0.02 * x
    z[1] -= 0.5 * (x[1] > 30)  # one room's ceiling is lower
    walls = np.random.default_rng(1).random((60_000, 3)) * (60, 0, 5.7)
    walls = walls[np.abs(walls[:, 2] - 2.85) > 0.15]
    walls[:, 2] += 0.02 * walls[:, 0]
    voxels = prepared(Cloud(np.vstack([np.stack([x, y, z], -1).reshape(-1, 3), walls]), pose=np.eye(4)), 0.04).voxels
    lower, upper = (tile.points[tile.points < x.size] // 30_000 for tile in tiles.tiles(voxels))
    assert (set(lower.tolist()), set(upper.tolist())) == ({0, 1}, {2, 3})


UNDER_A_CAP = """
import resource
from types import SimpleNamespace
import numpy as np, pytest
from fs_pcseg_ros import Cloud, Segmenter
from fs_pcseg_ros.io.pointcloud2 import decode

resource.setrlimit(resource.RLIMIT_DATA, (1_500_000_000,) * 2)
with pytest.raises(ValueError, match="the limit is 50,000,000"):
    Cloud(np.broadcast_to(np.int8(1), (50_000_001, 3)))
with pytest.raises(ValueError, match="the limit is 50,000,000"):
    decode(SimpleNamespace(height=65_535, width=65_535, point_step=32))

segmenter, rng = Segmenter(device="cpu", voxel_size=0.01), np.random.default_rng(0)
patch = rng.random((2000, 3)) * (0.3, 0.3, 0.01)
segmenter.add_support("patch", Cloud(patch), patch[:, 0] < 0.1)
scattered = np.vstack([patch + corner for corner in rng.uniform(-2900, 2900, (10, 3))])
print(segmenter.segment(Cloud(scattered)).confidence.all())
"""


def test_refusals_and_a_vast_bounding_box_need_little_memory():
    done = subprocess.run([sys.executable, "-c", UNDER_A_CAP], capture_output=True, text=True)
    assert done.stdout == "True\n", done.stderr
