"""How well a pallet and a person, each taught once by a box, are found in other generated warehouses.

Every warehouse that shows both teaches in its turn, and all the others are labelled. A lesson's IoU sums their points.
"""

import argparse
from collections.abc import Callable

import numpy as np

from fs_pcseg_ros import Segmenter
from fs_pcseg_ros.cli.run import add_device_options
from fs_pcseg_ros.geometry.rigid import moved, upright
from fs_pcseg_ros.scenes import PLACES, Scene
from fs_pcseg_ros.scenes.sensors import lidar, rosette_lidar
from fs_pcseg_ros.scenes.world import World

CLASSES = ("pallet", "person")
_LEAST_POINTS = 120  # on the thing that is taught
_SWEEPS = 3  # of the rosette, as with accumulate_frames


def spinning(world: World) -> Scene:
    return lidar(world, world.free_spot(world.between(0.6, 1.2)))


def rosette(world: World) -> Scene:
    eye = world.free_spot(world.between(0.6, 1.2))
    pose = upright(eye, np.arctan2(*(world.extent / 2 - eye)[1::-1]))
    return rosette_lidar(world, pose, points=24_000 * _SWEEPS)[0]


def box_around(world: World, scene: Scene, name: str) -> np.ndarray | None:
    """The points in a box around the best seen thing of a kind, clear of the floor. A pallet is a single one."""
    assert scene.cloud.pose is not None
    counts = np.bincount(scene.instance[scene.mask(name)], minlength=1)
    for thing in (world.things[i - 1] for i in np.argsort(-counts) if counts[i] >= _LEAST_POINTS):
        if name != "pallet" or thing.size[2] < 0.2:
            xyz = moved(scene.cloud.pose, scene.cloud.xyz)
            return (xyz > thing.low + (-0.03, -0.03, 0.03)).all(-1) & (xyz < thing.high + 0.02).all(-1)
    return None


def measure(segmenter: Segmenter, sensor: Callable[[World], Scene], seeds: range) -> str:
    worlds = [PLACES["warehouse"](np.random.default_rng(seed)) for seed in seeds]
    scenes, lessons = [sensor(world) for world in worlds], []
    encodings = [segmenter.encode(scene.cloud) for scene in scenes]
    for world, lesson in zip(worlds, scenes, strict=True):
        masks = [mask for name in CLASSES if (mask := box_around(world, lesson, name)) is not None]
        if len(masks) < len(CLASSES):
            continue
        lessons.append(counts := np.zeros((len(CLASSES), 2)))
        segmenter.clear_supports()
        for name, mask in zip(CLASSES, masks, strict=True):
            segmenter.teach(name, lesson.cloud, mask=mask)
        for query, encoded in zip(scenes, encodings, strict=True):
            if query is not lesson:
                result = segmenter.segment(encoded)
                pairs = [(result.mask(name), query.mask(name)) for name in CLASSES]
                counts += [((found & true).sum(), (found | true).sum()) for found, true in pairs]
    both, either = np.array(lessons).T
    pooled, each = 100 * both.sum(1) / either.sum(1), 100 * both / either
    scores = (
        f"{c} {pooled[i]:.1f} (median {np.median(each[i]):.1f}, worst {each[i].min():.1f})"
        for i, c in enumerate(CLASSES)
    )
    return f"{sensor.__name__}, {len(lessons)} lessons, IoU over all of them: {', '.join(scores)}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmark.warehouse", description=__doc__)
    parser.add_argument("--model", default="default")
    parser.add_argument("--warehouses", type=int, default=20)
    parser.add_argument("--seed", type=int, default=300, help="of the first warehouse")
    add_device_options(parser)
    options = parser.parse_args()
    segmenter = Segmenter(options.model, options.device, image_model=options.image_model)
    for sensor in (spinning, rosette):
        print(measure(segmenter, sensor, range(options.seed, options.seed + options.warehouses)), flush=True)


if __name__ == "__main__":
    main()
