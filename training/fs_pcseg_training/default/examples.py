"""An endless stream of training examples, made from generated scenes by the path that inference takes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import IterableDataset, get_worker_info

from fs_pcseg_ros.cloud import Cloud
from fs_pcseg_ros.geometry import prepare
from fs_pcseg_ros.geometry.chunks import CHUNK, bucket
from fs_pcseg_ros.geometry.points import Points
from fs_pcseg_ros.geometry.pyramid import Level, Pyramid, build_pyramid, pad_pyramid
from fs_pcseg_ros.models.default.descriptors import describe
from fs_pcseg_ros.scenes import Place, Sensor, generate
from fs_pcseg_ros.scenes.kit import Dice

from .augment import augment


class Source(NamedTuple):
    place: Place
    sensor: Sensor
    share: float  # of the examples
    voxel_sizes: tuple[float, ...]  # one is drawn, so that a thing looks the same at neighbouring scales
    reuse: int  # examples made from each scene; scans are the slowest to generate


SOURCES = (
    Source("office", "scan", 0.28, (0.04,), 3),
    Source("home", "scan", 0.12, (0.04,), 3),
    Source("office", "camera", 0.10, (0.04, 0.04, 0.04, 0.02), 1),
    Source("home", "camera", 0.21, (0.04, 0.04, 0.04, 0.02), 1),
    Source("tabletop", "camera", 0.16, (0.01, 0.01, 0.02), 1),
    Source("warehouse", "camera", 0.03, (0.04, 0.08), 1),
    Source("warehouse", "lidar", 0.025, (0.04, 0.08, 0.16), 2),
    Source("office", "lidar", 0.01, (0.04, 0.08), 1),
    Source("street", "lidar", 0.06, (0.16, 0.16, 0.16, 0.08), 3),
    Source("street", "camera", 0.005, (0.08, 0.16), 1),
)
_POOL = 40  # scenes of a source that are in use at once
_WAITING = 100
_CUT_OUTS = 0.05
_MOST_VOXELS = 20 * CHUNK  # larger scenes are cropped: more of the same floor teaches little


class Example(NamedTuple):
    pyramid: Pyramid
    descriptors: list[Tensor]
    rows: Tensor  # the voxels that are scored: at most a chunk of them, with rare categories favoured
    categories: Tensor

    def to(self, device: torch.device) -> "Example":
        pyramid = [Level(*(table.to(device) for table in level)) for level in self.pyramid]
        return Example(
            pyramid, [d.to(device) for d in self.descriptors], self.rows.to(device), self.categories.to(device)
        )


class _Labelled(NamedTuple):
    xyz: np.ndarray  # z up
    category: np.ndarray
    instance: np.ndarray


class Examples(IterableDataset[Example]):
    def __init__(self, seed: tuple[int, ...], dtype: torch.dtype) -> None:
        self.seed, self.dtype = seed, dtype

    def __iter__(self) -> Iterator[Example]:
        """Making an example takes as long as learning from it, so each is shown twice, some time apart."""
        worker = get_worker_info()
        dice = Dice(np.random.default_rng([*self.seed, worker.id if worker else 0]))
        waiting: list[Example] = []
        for example in self.fresh(dice):
            yield example
            waiting.append(example)
            if len(waiting) > _WAITING:
                yield waiting.pop(dice.count(0, _WAITING))

    def fresh(self, dice: Dice) -> Iterator[Example]:
        pools: dict[Source, list[_Labelled]] = {source: [] for source in SOURCES}
        while True:
            source = SOURCES[dice.rng.choice(len(SOURCES), p=[s.share for s in SOURCES])]
            pool = pools[source]
            while len(pool) < (1 if source.reuse == 1 else _POOL):
                pool += [_new_scene(source, dice)] * source.reuse
            scene = pool.pop(dice.count(0, len(pool) - 1))
            if len(scene.xyz) > 500 and (example := self._example(scene, dice.pick(*source.voxel_sizes), dice)):
                yield example

    def _example(self, scene: _Labelled, voxel_size: float, dice: Dice) -> Example | None:
        if dice.maybe(_CUT_OUTS):
            part = scene.instance == dice.pick(*np.unique(scene.instance))
            scene = _Labelled(*(values[part] for values in scene))
        xyz, kept = augment(scene.xyz, voxel_size, dice)
        category = scene.category[kept]
        while True:
            if len(xyz) < 100:
                return None
            voxels = prepare(Points.of(Cloud(xyz), torch.device("cpu")), np.eye(4), voxel_size).voxels
            if len(voxels) <= _MOST_VOXELS:
                break
            distance = np.abs(xyz[:, :2] - xyz[dice.count(0, len(xyz) - 1), :2]).max(1)
            near = distance < np.quantile(distance, 0.8 * _MOST_VOXELS / len(voxels))
            xyz, category = xyz[near], category[near]

        categories = np.zeros(len(voxels), np.int64)
        categories[voxels.of_point.numpy()] = category
        chance = np.bincount(categories)[categories[1:]] ** -0.6
        rows = 1 + dice.rng.choice(len(chance), min(CHUNK, bucket(len(chance) // 3)), p=chance / chance.sum())
        pyramid = build_pyramid(voxels)
        pyramid = pad_pyramid(pyramid, [len(voxels), *(bucket(len(level.cells)) for level in pyramid[1:])])
        descriptors = describe(pyramid, voxels.centroids, voxels.top, torch.tensor(voxel_size), self.dtype)
        return Example(pyramid, descriptors, torch.from_numpy(rows), torch.from_numpy(categories[rows]))


def _new_scene(source: Source, dice: Dice) -> _Labelled:
    width = 256 if source.place == "tabletop" else dice.pick(192, 256)
    scene = generate(source.place, source.sensor, int(dice.rng.integers(2**32, 2**62)), colour=False, width=width)
    valid, pose = scene.cloud.valid, scene.cloud.pose
    xyz = scene.cloud.xyz[valid] if pose is None else scene.cloud.xyz[valid] @ pose[:3, :3].T.astype(np.float32)
    return _Labelled(xyz, scene.category[valid], scene.instance[valid])
