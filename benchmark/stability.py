"""Flicker in a still scene, seams between chunks and tiles, and examples that are cut out or from another sensor."""

import argparse
from collections.abc import Callable, Sequence
from unittest.mock import patch

import numpy as np

from fs_pcseg_ros import Cloud, Segmenter
from fs_pcseg_ros.cli.run import add_device_options
from fs_pcseg_ros.geometry import tiles
from fs_pcseg_ros.geometry.chunks import CHUNK
from fs_pcseg_ros.scenes import Scene, sensors
from fs_pcseg_ros.scenes.showroom import EXHIBITS, circle, showroom
from fs_pcseg_ros.stream import Stream

from . import workloads

_SEEDS, _FRAMES = 4, 6
_EYE = np.array([1.2, 1.2, 1.4])
_SENSORS: dict[str, Callable[[int], Scene]] = {
    "camera": lambda seed: circle(showroom(seed), seed / 7),
    "lidar": lambda seed: sensors.lidar(showroom(seed), _EYE),
    "scan": lambda seed: sensors.scanner(showroom(seed), [_EYE, _EYE + (4.6, 0, 0), _EYE + (2, 4.6, 0)], 0.03),
}


def flicker(segmenter: Segmenter) -> None:
    """Of the points that have a class in either of two consecutive frames, the share whose label differs."""
    changed, labelled, rng = np.zeros(2), np.zeros(2), np.random.default_rng(0)
    for seed in range(_SEEDS):
        _teach(segmenter, _SENSORS["camera"](seed))
        still, stream = _SENSORS["camera"](seed + _SEEDS).cloud, Stream(segmenter, None)
        noise = (rng.normal(0, 0.0015, (*still.shape, 1)) * still.xyz[..., 2:] for _ in range(_FRAMES))
        frames = [Cloud(still.xyz * (1 + each), still.rgb) for each in noise]
        labels = np.array([[segmenter.segment(f).labels, stream.segment(f)[0].labels] for f in frames])
        changed += (labels[1:] != labels[:-1]).sum((0, 2, 3))
        labelled += (labels[1:] + labels[:-1] > 0).sum((0, 2, 3))
    alone, streamed = changed / labelled
    print(f"flicker: {alone:.2%} frame by frame, {streamed:.2%} through a Stream")


def seams(segmenter: Segmenter) -> None:
    """How often neighbouring voxels of one category get different labels, within a piece and across two."""
    workloads.teach(segmenter, workloads.scenes("room")[0], 6)
    scene = workloads.building(1_000_000, colour=False)
    with patch.object(tiles, "MOST_VOXELS", 100_000):
        encoded = segmenter.encode(scene.cloud)
        labels, tile = segmenter.segment(encoded).labels, np.zeros(scene.cloud.size, int)
        for number, each in enumerate(tiles.tiles(encoded.at().voxels)):
            tile[each.points[: each.own]] = number
    whole = segmenter.segment(scene.cloud).labels
    neighbours, of_point = encoded.at().pyramid[0].neighbours.cpu().numpy(), encoded.at().voxels.of_point
    point = np.zeros(len(neighbours), int)  # one of each voxel
    point[of_point.cpu().numpy()] = np.arange(scene.cloud.size)
    voxel, tap = neighbours[:, :13].nonzero()
    pairs = np.stack([voxel, neighbours[voxel, tap]])
    first, second = scene.category[point[pairs]]
    pairs = pairs[:, first == second]
    for name, found, piece in (("chunks", whole, pairs // CHUNK), ("tiles", labels, tile[point[pairs]])):
        labels = found[point[pairs]]
        differ, across = labels[0] != labels[1], piece[0] != piece[1]
        print(f"seams of {name}: {differ[~across].mean():.2%} within, {differ[across].mean():.2%} across")


def transfer(segmenter: Segmenter) -> None:
    """Mean IoU over a chair, a table, a sofa and a person, taught in one room and found in others."""
    scenes = {name: [make(seed) for seed in range(_SEEDS)] for name, make in _SENSORS.items()}
    print(f"{'taught from':18}" + "".join(f"{name:>8}" for name in scenes))
    for name, cut_out in [*((name, False) for name in scenes), ("camera", True)]:
        _teach(segmenter, scenes[name][0], cut_out)
        scores = "".join(f"{_mean_iou(segmenter, queries[1:]):8.0f}" for queries in scenes.values())
        print(f"{name + ' cut-outs' * cut_out:18}{scores}")


def _teach(segmenter: Segmenter, scene: Scene, cut_out: bool = False) -> None:
    segmenter.clear_supports()
    cloud = scene.cloud
    for name in EXHIBITS:
        if cut_out and cloud.rgb is not None:
            segmenter.add_support(
                name, Cloud(cloud.xyz[scene.mask(name)], cloud.rgb[scene.mask(name)], pose=cloud.pose)
            )
        else:
            segmenter.add_support(name, cloud, scene.mask(name), exhaustive=True)


def _mean_iou(segmenter: Segmenter, scenes: Sequence[Scene]) -> float:
    counts = np.zeros((len(EXHIBITS), 2))
    for scene in scenes:
        result = segmenter.segment(scene.cloud)
        counts += [[op(result.mask(n), scene.mask(n)).sum() for op in (np.minimum, np.maximum)] for n in EXHIBITS]
    return float(100 * np.mean(counts[:, 0] / counts[:, 1]))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmark.stability", description=__doc__)
    add_device_options(parser)
    options = parser.parse_args()
    segmenter = Segmenter(device=options.device, image_model=options.image_model)
    for measure in (flicker, seams, transfer):
        measure(segmenter)


if __name__ == "__main__":
    main()
