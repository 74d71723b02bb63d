"""Endless streams of training examples, made by the path that inference takes."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import IterableDataset, get_worker_info

from fs_pcseg_ros.cloud import Cloud
from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.geometry.chunks import CHUNK, bucket
from fs_pcseg_ros.geometry.points import Points
from fs_pcseg_ros.geometry.prepare import prepare
from fs_pcseg_ros.geometry.pyramid import Level, Pyramid, build_pyramid, pad_pyramid
from fs_pcseg_ros.models.default.descriptors import describe
from fs_pcseg_ros.runtime.trees import map_leaves
from fs_pcseg_ros.scenes.kit import Dice

from ..data.dataset import Dataset
from ..data.mixture import Kind, Labelled, draw_kind, new_scene
from ..data.roughen import roughen
from ..recipe import Generation
from .episodes import Truth, draw_lessons

_POOL = 40  # scenes of a kind that are in use at once
_WAITING = 100  # examples that all workers together hold for their further showings
_LEAST_WAITING = 4  # of one worker
_MOST_VOXELS = 20 * CHUNK  # larger scenes are cropped: more of the same floor teaches little
_MOST_FAILURES = 200

Scenes = Callable[[Dice], Iterator[tuple[Labelled, float]]]  # each with its voxel size


class Example(NamedTuple):
    """One scene, or several side by side."""

    pyramid: Pyramid
    descriptors: list[Tensor]
    rows: Tensor  # the voxels that are scored, with rare categories favoured
    truths: list[Truth]  # of each scene's share of those

    def to(self, device: torch.device) -> "Example":
        return map_leaves(lambda tensor: tensor.to(device, non_blocking=True), self)


def side_by_side(examples: list[Example]) -> Example:
    """Join examples, so that one pass of the network serves them all. A single scene leaves a GPU mostly idle."""
    if len(examples) == 1:
        return examples[0]
    sizes = np.array([[len(level.cells) for level in example.pyramid] for example in examples])
    starts = np.pad(sizes.cumsum(0) - sizes, ((0, 0), (1, 1)))  # The outermost tables name only the null row.

    def shifted(table: Tensor, start: int) -> Tensor:
        return table + start * (table > 0).to(table.dtype)

    def level_of(example: Example, depth: int, first: list[int]) -> Level:
        cells, neighbours, children, parent = example.pyramid[depth]
        finer, own, coarser = first[depth : depth + 3]
        return Level(cells, shifted(neighbours, own), shifted(children, finer), shifted(parent, coarser))

    placed = list(zip(examples, starts.tolist(), strict=True))
    levels = [[level_of(example, depth, first) for example, first in placed] for depth in range(sizes.shape[1])]
    return Example(
        pyramid=[Level(*map(torch.cat, zip(*pieces, strict=True))) for pieces in levels],
        descriptors=[torch.cat(each) for each in zip(*(example.descriptors for example in examples), strict=True)],
        rows=torch.cat([example.rows + first[1] for example, first in placed]),
        truths=[truth for example in examples for truth in example.truths],
    )


def generated_scenes(how: Generation, dice: Dice) -> Iterator[tuple[Labelled, float]]:
    pools: dict[Kind, list[Labelled]] = defaultdict(list)
    while True:
        kind = draw_kind(dice, how)
        pool = pools[kind]
        while len(pool) < (1 if kind.reuse == 1 else _POOL):
            pool += [new_scene(kind, dice, how)] * kind.reuse
        scene = pool.pop(dice.count(0, len(pool) - 1))
        if len(scene.xyz) > 500:
            size = dice.pick(*kind.voxel_sizes)
            if dice.maybe(how.cut_outs):
                part = scene.instance == dice.pick(*np.unique(scene.instance))
                scene = Labelled(scene.xyz[part], scene.category[part], scene.instance[part])
            yield scene, size


def dataset_scenes(dataset: Dataset, ignored: list[int], dice: Dice) -> Iterator[tuple[Labelled, float]]:
    """Points of the `ignored` classes stay, as context, with the category -1."""

    @lru_cache(_POOL)
    def scene(number: int) -> Labelled:
        room = dataset.room(number)
        valid = room.cloud.valid
        label = np.where(np.isin(room.label, ignored), -1, room.label)[valid]
        return Labelled(room.levelled()[valid.ravel()], label, label)

    while True:
        yield scene(dice.count(0, len(dataset.names) - 1)), dataset.description.voxel_size


class Examples(IterableDataset[Example]):
    def __init__(self, scenes: Scenes, seed: tuple[int, ...], dtype: torch.dtype, how: Generation) -> None:
        self.scenes, self.seed, self.dtype, self.how = scenes, seed, dtype, how

    def __iter__(self) -> Iterator[Example]:
        worker = get_worker_info()
        dice = Dice(np.random.default_rng([*self.seed, worker.id if worker else 0]))
        waiting: list[Example] = []
        most_waiting = max(_LEAST_WAITING, _WAITING // (worker.num_workers if worker else 1))
        failures = 0
        for scene, voxel_size in self.scenes(dice):
            if (example := self._example(scene, voxel_size, dice)) is None:
                if (failures := failures + 1) == _MOST_FAILURES:
                    raise InputError("the scenes have too few points of the training classes to learn from")
                continue
            yield example
            waiting += [example] * (self.how.showings - 1)
            failures = 0
            while len(waiting) > most_waiting:
                yield waiting.pop(dice.count(0, len(waiting) - 1))

    def _example(self, scene: Labelled, voxel_size: float, dice: Dice) -> Example | None:
        xyz, kept = roughen(scene.xyz, voxel_size, dice)
        labels = np.stack([scene.category[kept], scene.instance[kept]])
        while True:
            if len(xyz) < 100:
                return None
            voxels = prepare(Points.of(Cloud(xyz), torch.device("cpu")), np.eye(4), voxel_size).voxels
            if len(voxels) <= _MOST_VOXELS:
                break
            distance = np.abs(xyz[:, :2] - xyz[dice.count(0, len(xyz) - 1), :2]).max(1)
            near = distance < np.quantile(distance, 0.8 * _MOST_VOXELS / len(voxels))
            xyz, labels = xyz[near], labels[:, near]

        categories, instances = by_voxel = np.zeros((2, len(voxels)), np.int64)
        by_voxel[:, voxels.of_point.numpy()] = labels
        chance = np.bincount(categories + 1)[categories[1:] + 1] ** -0.6 * (categories[1:] >= 0)
        if not chance.any():
            return None
        count = min(self.how.scored_voxels, bucket(len(chance) // 3))
        rows = 1 + dice.rng.choice(len(chance), count, p=chance / chance.sum())
        pyramid = build_pyramid(voxels)
        pyramid = pad_pyramid(pyramid, [len(voxels), *(bucket(len(level.cells)) for level in pyramid[1:])])
        descriptors = describe(pyramid, voxels.centroids, voxels.top, torch.tensor(voxel_size), self.dtype)
        areas = (chance.sum() / len(rows) / chance[rows - 1]).astype(np.float32)
        lessons = draw_lessons(categories[rows], instances[rows], areas, Dice(dice.rng.spawn(1)[0]))
        truth = Truth(torch.from_numpy(categories[rows]), torch.from_numpy(areas), lessons)
        return Example(pyramid, descriptors, torch.from_numpy(rows), [truth])
