import numpy as np
import pytest

from fs_pcseg_ros.scenes import CATEGORIES, PLACES, generate, raycast
from fs_pcseg_ros.scenes.raycast import RayCaster
from fs_pcseg_ros.scenes.world import Thing, World


@pytest.mark.parametrize("sensor", ["camera", "lidar", "scan"])
@pytest.mark.parametrize("place", PLACES)
def test_every_sensor_sees_every_place(place, sensor):
    scene = generate(place, sensor, 4, colour=sensor == "camera", width=96)
    assert scene.cloud.valid.sum() > 50
    assert np.array_equal(scene.category > 0, scene.cloud.valid)
    assert np.array_equal(scene.instance > 0, scene.cloud.valid)


def test_a_seed_is_a_scene():
    a, again, other = (generate("home", "camera", seed, width=96).cloud for seed in (1, 1, 2))
    assert np.array_equal(a.xyz, again.xyz, equal_nan=True)
    assert np.array_equal(a.rgb, again.rgb)
    assert not np.array_equal(a.rgb, other.rgb)


def test_the_places_use_the_whole_catalogue():
    worlds = (build(np.random.default_rng(seed)) for build in PLACES.values() for seed in range(25))
    assert {thing.category for world in worlds for thing in world.things} == set(CATEGORIES[1:])


def rays(centre, spread):
    directions = np.stack([*np.meshgrid(*[np.linspace(-spread, spread, 64)] * 2), np.zeros((64, 64))], -1) + centre
    return directions / np.linalg.norm(directions, axis=-1, keepdims=True)


def test_rays_stop_on_the_nearest_surface():
    world = World(np.random.default_rng(0), (9, 9, 9))
    ball, floor = world.kit(), world.kit()
    ball.ball((2, 2, 2), (0, 0, 1))
    floor.box((20, 20, 1), (0, 0, -1))
    world.add(Thing.of("floor", floor.solids))
    world.add(Thing.of("fruit", ball.solids))
    eye, directions = np.array([0, 0, 6.0]), rays((0, 0, -1), 0.5)
    hits = RayCaster(world).cast(eye, directions, colour=False)
    points, on_ball = eye + directions * hits.distance[..., None], hits.instance == 2
    assert np.array_equal(on_ball, np.hypot(directions[..., 0], directions[..., 1]) < 1 / 4)
    assert np.allclose(np.linalg.norm(points[on_ball] - (0, 0, 2), axis=1), 1, atol=1e-3)
    assert np.allclose(points[~on_ball, 2], 0, atol=1e-3)


def test_culling_loses_no_hit(monkeypatch):
    world = PLACES["tabletop"](np.random.default_rng(3))
    arguments = world.extent * (0.5, 0.5, 0.8), rays((0.1, 0, -1), 0.7), False
    culled = RayCaster(world).cast(*arguments)
    monkeypatch.setattr(raycast, "TILE", 64)  # one bundle, which meets everything
    assert np.array_equal(RayCaster(world).cast(*arguments).instance, culled.instance)


def test_a_hollow_thing_is_seen_only_where_it_is():
    world = World(np.random.default_rng(0), (2, 2, 2))
    mug = world.add(world.make("mug"))
    hits = RayCaster(world).cast(eye := np.array([0, -0.4, 0.35]), rays := _towards(mug.centre - eye), colour=False)
    points = (eye + rays * hits.distance[..., None])[hits.instance > 0]
    assert len(points) > 100 and (points > mug.low - 2e-3).all() and (points < mug.high + 2e-3).all()


def _towards(direction):
    across, up = np.mgrid[-0.3:0.3:64j, -0.3:0.3:64j]
    rays = direction / np.linalg.norm(direction) + np.stack([across, 0 * up, up], -1)
    return rays / np.linalg.norm(rays, axis=-1, keepdims=True)
