import numpy as np
import pytest
from helpers import CPU, prepared

from fs_pcseg_ros import Cloud
from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.geometry.points import Points
from fs_pcseg_ros.geometry.scene import measure_scene
from fs_pcseg_ros.scenes import generate


def measured(xyz, rgb=None):
    return measure_scene(Points.of(Cloud(xyz, rgb), CPU))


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


def test_an_unlit_cameras_noise_is_no_colour(lesson):
    noise = np.random.default_rng(0).integers(0, 4, lesson.cloud.rgb.shape, np.uint8)
    assert not measured(lesson.cloud.xyz, noise).coloured


@pytest.mark.parametrize(
    ("place", "sensor", "units_per_metre"),
    [
        ("office", "scan", [100, 1000]),
        ("home", "camera", [100, 1000]),
        ("tabletop", "camera", [1000]),
        ("warehouse", "lidar", [1000]),
        ("street", "lidar", [1000]),
    ],
)
def test_a_wrong_unit_is_refused(place, sensor, units_per_metre):
    xyz = generate(place, sensor, 0, colour=False, width=160).cloud.xyz.astype(float)
    points = xyz[np.isfinite(xyz).all(-1)]
    measured(xyz)
    measured(points + (500_000, 5_400_000, 300))
    measured(np.vstack([points, [[1e5, 0, 0], [0, -1e7, 3e4]]]))
    for factor in units_per_metre:
        for cloud in (xyz, points):
            with pytest.raises(InputError, match=r"metres.*--unit"):
                measured(cloud * factor)


@pytest.mark.parametrize("count", [50, 500])
def test_a_room_of_few_points_in_millimetres_is_refused(count):
    xyz = generate("office", "scan", 0, colour=False).cloud.xyz
    with pytest.raises(InputError, match="metres"):
        measured(np.random.default_rng(0).permutation(xyz)[:count] * 1000)


@pytest.mark.parametrize("origin", [(0, 0, 0), (-0.5, -0.5, 1)], ids=["corner", "below"])
@pytest.mark.parametrize("width", [300, 1000, 4000])
@pytest.mark.parametrize("seed", range(3))
def test_hills_and_towns_from_the_air_are_accepted(seed, width, origin):
    rng = np.random.default_rng(seed)
    xy = rng.uniform(0, width, (50_000, 2))
    hills = sum(0.05 * width / k * np.sin(xy @ rng.normal(0, 4 * k / width, 2)) for k in (1, 2, 4))
    block = (xy // 50).astype(int)
    roofs = rng.uniform(5, 80, (80, 80))[block[:, 0], block[:, 1]] * (xy % 50 < 30).all(1)
    on_a_facade = rng.random(len(xy)) < 0.5
    xy[:, 0] = np.where(on_a_facade & (roofs > 0), 50 * block[:, 0], xy[:, 0])
    town = np.where(on_a_facade, rng.random(len(xy)), 1) * roofs
    for z in (hills, town):
        assert measured(np.c_[xy, z] + np.multiply(origin, width)).radius > 100
