import numpy as np
import pytest

from fs_pcseg_ros import Cloud
from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.geometry.rigid import moved, rigid
from fs_pcseg_ros.stream.sweeps import Sweeps, merge_sweeps


def test_earlier_sweeps_come_first_and_those_from_before_a_jump_never():
    sweeps = Sweeps(4)
    for stamp in (500.0, 9.8, 9.9, 10.0, 10.1, 10.2):
        sweeps.add(stamp, stamp)
    assert sweeps.around(10.0) == [9.9, 9.8, 10.1]
    assert sweeps.around(500.0) == []


def test_without_accumulation_no_sweep_is_kept():
    sweeps = Sweeps(1)
    sweeps.add(1.0, "sweep")
    assert sweeps.around(1.1) == []


@pytest.mark.parametrize("seed", range(5))
def test_merged_points_keep_their_place_in_the_world_and_their_fields(seed):
    rng = np.random.default_rng(seed)
    world = rng.normal(size=(3, 4, 5, 3))
    world[:, 0, 0] = np.nan
    rgb = rng.integers(0, 256, world.shape, np.uint8)
    poses = [rigid(rng.normal(size=3), rng.normal(size=4)) for _ in world]
    first, *others = (
        Cloud(moved(np.linalg.inv(pose), xyz).astype(np.float32), colour, colour[..., 0], pose, stamp=7.0)
        for pose, xyz, colour in zip(poses, world, rgb, strict=True)
    )
    merged = merge_sweeps(first, others)
    kept = ~np.isnan(world[..., 0])
    kept[0] = True  # The labelled sweep keeps all of its points, in their order.
    assert np.allclose(moved(merged.pose, merged.xyz), world[kept], atol=1e-5, equal_nan=True)
    assert np.array_equal(merged.rgb, rgb[kept]) and np.array_equal(merged.intensity, rgb[kept][:, 0])
    assert merged.xyz.dtype == np.float32 and merged.stamp == 7.0

    assert merge_sweeps(first, [Cloud(others[0].xyz, pose=poses[1])]).rgb is None
    with pytest.raises(InputError, match="pose"):
        merge_sweeps(first, [Cloud(others[0].xyz)])
