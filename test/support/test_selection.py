import numpy as np
import pytest

from fs_pcseg_ros import Cloud
from fs_pcseg_ros.geometry.rigid import quaternion_of
from fs_pcseg_ros.scenes.kit import turn
from fs_pcseg_ros.support.selection import Box, select_box


@pytest.mark.parametrize("seed", range(5))
def test_a_turned_box_selects_what_is_inside_it(seed):
    rng = np.random.default_rng(seed)
    local, size, pose = rng.uniform(-1, 1, (500, 3)), rng.uniform(0.6, 1.5, 3), np.eye(4)
    pose[:3] = np.column_stack([turn(*rng.uniform(0, 6, 2)), rng.normal(0, 9, 3)])
    cloud = Cloud(local @ pose[:3, :3].T + pose[:3, 3])
    assert np.array_equal(
        select_box(cloud, Box(pose[:3, 3], size, quaternion_of(pose))), (np.abs(local) < size / 2).all(1)
    )


@pytest.mark.parametrize(
    ("size", "cause"), [((1, 0, 1), "positive"), ((1, np.nan, 1), "positive"), ((1, 1, 1), "none of")]
)
def test_a_useless_box_is_refused(size, cause):
    with pytest.raises(ValueError, match=cause):
        select_box(Cloud([[0, 0, 0], [5, 5, 5]]), ((0, 0, 0), size))
