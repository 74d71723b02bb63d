import numpy as np
import pytest
import torch
from helpers import prepared

from fs_pcseg_ros import Cloud
from fs_pcseg_ros.scenes import generate


@pytest.fixture(scope="module", params=["office", "home", "warehouse"])
def room(request):
    return generate(request.param, "scan", 2, colour=False).cloud.xyz[::4]


def floor_of(xyz):
    """The height at which the grid has its floor."""
    result = prepared(Cloud(xyz, pose=np.eye(4)), 0.04)
    return float(result.points.middle[2] - (result.voxels.to_grid(torch.zeros(3))[2] - 0.5) * 0.04)


def reflections(xyz, count, rng):
    return rng.choice(xyz[(xyz[:, 2] > 0.3) & (xyz[:, 2] < 1.5)], count) * (1, 1, -1)


def pit(xyz, count, rng):
    return rng.random((count, 3)) * (1, 1, 0) + (1, 1, -0.8)


def stairs(xyz, count, rng):
    x, y = rng.random((2, count)) * [[3], [1]]
    return np.c_[-x, y, -0.18 * np.ceil(x / 0.28)]


def noise(xyz, count, rng):
    return rng.choice(xyz, count) * (1, 1, 0) - rng.uniform(0.2, 20, (count, 1)) * (0, 0, 1)


@pytest.mark.parametrize("share", [0.02, 0.05])
@pytest.mark.parametrize("below", [reflections, pit, stairs, noise])
def test_points_under_the_floor_do_not_move_it(room, below, share):
    extra = below(room, int(share * len(room)), np.random.default_rng(0))
    assert floor_of(room) == pytest.approx(0, abs=0.03)
    assert floor_of(np.vstack([room, extra])) == pytest.approx(0, abs=0.04)


def test_a_glimpse_of_the_floor_beside_a_table_is_the_floor():
    rng = np.random.default_rng(0)
    table = rng.random((9500, 3)) * (1, 0.7, 0) + (0, 0, 0.75)
    floor = rng.random((500, 3)) * (1, 0.3, 0) + (0, 1, 0)
    assert floor_of(np.vstack([table, floor])) == pytest.approx(0, abs=0.01)


def test_the_top_of_a_cut_out_table_is_not_the_floor():
    rng = np.random.default_rng(0)
    top = rng.random((9400, 3)) * (2, 1, 0) + (0, 0, 0.75)
    legs = np.c_[rng.integers(2, size=(600, 2)) * (2, 1), rng.uniform(0, 0.75, 600)]
    assert floor_of(np.vstack([top, legs])) < 0.2


def test_sloping_ground_is_measured_from_its_foot():
    xy = np.random.default_rng(0).uniform(0, 40, (20_000, 2))
    assert floor_of(np.c_[xy, 0.05 * xy[:, 0]]) == pytest.approx(0, abs=0.05)
