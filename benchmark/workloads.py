"""The generated inputs, and the classes that are taught from them."""

from collections.abc import Callable
from functools import cache
from itertools import count, cycle, islice

import numpy as np

from fs_pcseg_ros import Cloud, Segmenter
from fs_pcseg_ros.scenes import CATEGORIES, Scene, generate, sensors
from fs_pcseg_ros.scenes.places import PLACES
from fs_pcseg_ros.scenes.showroom import circle, showroom

_ROOMS = 4  # that a building repeats
_SLAB, _PARTITION = 0.3, 0.15  # m


def _wide(seed: int) -> Scene:
    scene, rows = generate("home", "camera", seed, width=1280), slice(120, 840)
    assert scene.cloud.rgb is not None
    cloud = Cloud(scene.cloud.xyz[rows], scene.cloud.rgb[rows], pose=scene.cloud.pose)
    return Scene(cloud, scene.category[rows], scene.instance[rows])


def _unorganised(seed: int) -> Scene:
    """With no rows and no pose, as a RealSense sends its frames by default."""
    scene = generate("home", "camera", seed)
    assert scene.cloud.rgb is not None
    valid = scene.cloud.valid
    return Scene(Cloud(scene.cloud.xyz[valid], scene.cloud.rgb[valid]), scene.category[valid], scene.instance[valid])


def _sweep(seed: int) -> Scene:
    world = PLACES["street"](np.random.default_rng(seed))
    return sensors.lidar(world, np.array([*world.extent[:2] / 2, 1.8]), 128, 2048)


# How to make each input from a seed, and how many different ones are timed.
INPUTS: dict[str, tuple[Callable[[int], Scene], int]] = {
    "640x480": (lambda seed: generate("home", "camera", seed), 10),
    "640x480, no colour": (lambda seed: generate("home", "camera", seed, colour=False), 10),
    "640x480, no rows or pose": (_unorganised, 10),
    "1280x720": (_wide, 6),
    "128-beam sweep": (_sweep, 6),
    "room": (lambda seed: generate("office", "scan", seed), 3),
}


@cache
def scenes(name: str) -> list[Scene]:
    """The lesson, and then the queries."""
    make, queries = INPUTS[name]
    return [make(seed) for seed in range(1 + queries)]


@cache
def camera_path() -> tuple[Scene, list[Cloud]]:
    """A lesson, and a second and a half of another room from a 30 Hz camera that circles it at 15 degrees a second."""
    room = showroom(1)
    return circle(showroom(0), 0.25), [circle(room, frame / 720).cloud for frame in range(45)]


def building(points: int, colour: bool) -> Scene:
    """Two storeys of offices, in rows of eight."""
    rooms = [generate("office", "scan", seed, colour=colour) for seed in range(1, 1 + _ROOMS)]
    pitch = np.max([np.ptp(room.cloud.xyz, axis=0) for room in rooms], 0) + (_PARTITION, _PARTITION, _SLAB)
    placed, total = [], 0
    for number, room in zip(count(), cycle(rooms)):
        corner = pitch * (number // 2 % 8, number // 16, number % 2)
        placed.append((room, (corner - room.cloud.xyz.min(0) * (1, 1, 0) + 1).astype(np.float32)))
        if (total := total + room.cloud.size) >= points:
            break
    xyz = np.concatenate([room.cloud.xyz + shift for room, shift in placed])[:points]
    rgb = np.concatenate([np.asarray(room.cloud.rgb) for room, _ in placed])[:points] if colour else None
    category = np.concatenate([room.category for room, _ in placed])[:points]
    return Scene(Cloud(xyz, rgb), category, category)


def largest_categories(scene: Scene, most: int = 3) -> list[str]:
    present, sizes = np.unique(scene.category[scene.category > 0], return_counts=True)
    return [CATEGORIES[category] for category in present[np.argsort(-sizes)][:most]]


def teach(segmenter: Segmenter, lesson: Scene, classes: int = 3) -> None:
    """The largest categories. Where the lesson has too few, they are taught again under other names."""
    segmenter.clear_supports()
    encoded, names = segmenter.encode(lesson.cloud), largest_categories(lesson, classes)
    for number, name in enumerate(islice(cycle(names), classes)):
        alias = name if number < len(names) else f"{name} {number}"
        segmenter.add_support(alias, encoded, lesson.mask(name), exhaustive=True)
