"""What the last two stages of training add to the generated scenes."""

import numpy as np
import pytest
from fs_pcseg_training.data import artefacts
from fs_pcseg_training.data.close_ups import close_up
from fs_pcseg_training.data.roadsides import crowd_roadsides
from fs_pcseg_training.data.roadways import vary_ground

from fs_pcseg_ros.scenes import CATEGORIES, PLACES, observe
from fs_pcseg_ros.scenes.kit import Dice
from fs_pcseg_ros.scenes.raycast import RayCaster

GROUND = [CATEGORIES.index(name) for name in ("road", "sidewalk", "terrain")]


def street(seed):
    world = PLACES["street"](np.random.default_rng(seed))
    vary_ground(world)
    return world


@pytest.mark.parametrize("seed", range(6))
def test_varied_ground_has_no_holes_and_its_side_roads_lie_open(seed):
    world = street(seed)
    world.things[:] = [thing for thing in world.things if CATEGORIES.index(thing.category) in GROUND]
    eye = np.array([*world.extent[:2] / 2, 300])
    x, y = np.meshgrid(np.linspace(25, 85, 128), np.linspace(15, 55, 64))
    rays = np.stack([x, y, 0 * x], -1) - eye
    seen = RayCaster(world).cast(eye, rays / np.linalg.norm(rays, axis=2, keepdims=True), colour=False).category
    assert np.isin(seen, GROUND).all()
    for road in (thing for thing in world.things if thing.category == "road"):
        inside = (x > road.low[0]) & (x < road.high[0]) & (y > road.low[1]) & (y < road.high[1])
        assert (seen[inside] == GROUND[0]).mean() > 0.6


def test_foliage_roughens_bushes_alone_and_only_along_the_rays():
    world = street(0)
    crowd_roadsides(world)
    sweep = observe(world, "street", "lidar", colour=False)
    before, after = sweep.cloud.xyz, artefacts.into_foliage(sweep, Dice(world.rng)).cloud.xyz
    moved = np.linalg.norm(after - before, axis=2) > 0
    assert moved[sweep.mask("bush")].mean() > 0.99 and not moved[~sweep.mask("bush")].any()
    np.testing.assert_allclose(np.cross(before[moved], after[moved]), 0, atol=1e-3)


def test_a_close_up_is_nearer_than_an_ordinary_frame():
    worlds = [PLACES["home"](np.random.default_rng(seed)) for seed in range(8)]
    close = [np.nanmedian(close_up(world, 64, colour=False).cloud.xyz[..., 2]) for world in worlds]
    usual = [
        np.nanmedian(observe(world, "home", "camera", colour=False, width=64).cloud.xyz[..., 2]) for world in worlds
    ]
    assert np.median(close) < 0.8 * np.median(usual)
