"""Endless streams of training examples, made by the path that inference takes."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import IterableDataset, get_worker_info

from fs_pcseg_ros.cloud import Cloud
from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.geometry.chunks import CHUNK, bucket, pad_rows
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
from .episodes import Lessons, Truth, truth_of

_POOL = 24  # draws of a kind's scenes that wait for their turn
_APART = 16  # new examples that a worker makes between two showings of one
_MOST_VOXELS = 20 * CHUNK  # larger scenes are cropped: more of the same floor teaches little
_MOST_FAILURES = 200

Scenes = Callable[[Dice], Iterator[tuple[Labelled, float]]]  # each with its voxel size


class Example(NamedTuple):
    """One scene, or several side by side."""

    pyramid: Pyramid
    descriptors: list[Tensor]
    rows: Tensor  # (scenes, rows) the voxels that are scored, with rare categories favoured
    truth: Truth

    def to(self, device: torch.device) -> "Example":
        return map_leaves(lambda tensor: tensor.to(device, non_blocking=True), self)


def side_by_side(examples: list[Example]) -> Example:
    """Join examples, so that one pass of the network serves them all. A single scene leaves a GPU mostly idle."""
    if len(examples) == 1:
        return examples[0]
    sizes = np.array([[len(level.parent) for level in example.pyramid] for example in examples])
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
        truth=joined_truth([example.truth for example in examples]),
    )


def joined_truth(truths: list[Truth]) -> Truth:
    categories, areas, lessons = zip(*truths, strict=True)
    return Truth(torch.cat(categories), torch.cat(areas), Lessons(*map(torch.cat, zip(*lessons, strict=True))))


def generated_scenes(how: Generation, dice: Dice) -> Iterator[tuple[Labelled, float]]:
    pools: dict[Kind, list[Labelled]] = defaultdict(list)
    while True:
        kind = draw_kind(dice, how)
        pool = pools[kind]
        if len(pool) < (1 if kind.reuse == 1 else _POOL):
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
        shown: deque[Example] = deque(maxlen=1 + (self.how.showings - 1) * _APART)
        failures = 0
        for scene, voxel_size in self.scenes(dice):
            if (example := self._example(scene, voxel_size, dice)) is None:
                if (failures := failures + 1) == _MOST_FAILURES:
                    raise InputError("the scenes have too few points of the training classes to learn from")
                continue
            failures = 0
            shown.append(example)
            yield from (shown[-1 - age] for age in range(0, len(shown), _APART))

    def _example(self, scene: Labelled, voxel_size: float, dice: Dice) -> Example | None:
        xyz, kept = roughen(scene.xyz, voxel_size, dice)
        labels = np.stack([scene.category[kept], scene.instance[kept]])
        while True:
            if len(xyz) < 100:
                return None
            voxels = prepare(Points.of(Cloud(xyz), torch.device("cpu")), np.eye(4), voxel_size).voxels
            if len(voxels) <= _MOST_VOXELS:
                break
            offsets = xyz[:, :2] - xyz[dice.count(0, len(xyz) - 1), :2]
            distance = np.abs(offsets).max(1)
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
        truth = truth_of(categories[rows], instances[rows], areas, self.how.scored_voxels, dice)
        scored = pad_rows(torch.from_numpy(rows), self.how.scored_voxels)[None]
        return Example(_network_tables(pyramid), descriptors, scored, truth)


def _network_tables(pyramid: Pyramid) -> Pyramid:
    """Empty the tables that only the descriptors need. They are half of an example's bytes."""
    finest, *coarser = (level._replace(cells=level.cells[:, :0].clone()) for level in pyramid)
    return [finest._replace(neighbours=finest.neighbours[:, :0].clone()), *coarser]
