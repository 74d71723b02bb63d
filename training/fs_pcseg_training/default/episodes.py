"""Trains the shape network on its task: a class is taught in one scene, and looked for in the others."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from fs_pcseg_ros.models.default.config import MatcherConfig
from fs_pcseg_ros.models.default.regression import MOST_GAIN
from fs_pcseg_ros.scenes.kit import Dice

_LESSONS = 6  # in each scene
_LEAST_ROWS = 8  # of a class that is taught
_QUERY_ROWS = 192  # of each scene, that are remembered
_QUERY_SCENES = 64  # A step's few scenes share few classes, so those of earlier steps serve as queries too.
_SUPPORT_SCENES = 12  # The same goes for their lessons.
_KIN = 0.2  # the weight of a voxel of the same family, beside 1 for one of the very category
_SHARPNESS = 16.0  # logits for each unit of a score


class Lessons(NamedTuple):
    """Some classes as they would be taught in one scene. The rows are the scene's scored voxels."""

    categories: Tensor  # (lessons,)
    marked: Tensor  # (lessons, rows) weights that sum to 1
    unmarked: Tensor  # (lessons, rows) the same, or zeros for a cut-out


def draw_lessons(categories: np.ndarray, instances: np.ndarray, areas: np.ndarray, dice: Dice) -> Lessons:
    """Half of the lessons mark a single object. `areas` is how many of the scene's voxels each row stands for."""
    present, counts = np.unique(categories, return_counts=True)
    eligible = present[counts >= min(_LEAST_ROWS, counts.max())]
    taught = np.resize(dice.rng.permutation(eligible), _LESSONS)
    of_class = categories == taught[:, None]
    marked = [rows & (instances == dice.rng.choice(instances[rows])) if dice.maybe(0.5) else rows for rows in of_class]
    sides = (torch.from_numpy(side * areas).float() for side in (np.stack(marked), ~of_class))
    return Lessons(torch.from_numpy(taught), *(side / side.sum(1, keepdim=True).clamp_min(1e-9) for side in sides))


def solve_lessons(features: Tensor, lessons: Lessons, config: MatcherConfig) -> Tensor:
    """(lessons, channels): the matcher's regressions on shape alone, all at once and with gradients."""
    blend, positive = config.shape_only, config.positive_weight
    weights = lessons.unmarked + positive * lessons.marked
    ridge = blend.ridge * torch.eye(features.shape[1], device=features.device)
    means = lessons.marked @ features
    maps = torch.linalg.solve((weights[..., None] * features).mT @ features + ridge, positive * means)
    return maps * (blend.least_score / (maps * means).sum(1, keepdim=True)).clamp(1, MOST_GAIN)


class Truth(NamedTuple):
    """What is known about a scene's scored voxels."""

    categories: Tensor
    areas: Tensor  # how many of the scene's voxels each one stands for
    lessons: Lessons


Scored = tuple[Tensor, Truth]  # with the network's features for those voxels


class _Table(NamedTuple):
    """Maps, or rows of features, with the category and the scene of each."""

    vectors: Tensor
    categories: Tensor
    scenes: Tensor
    weights: Tensor

    def remembered(self, rows: int | None = None) -> "_Table":
        return _Table(*(column[:rows].detach() for column in self))


class EpisodeLoss:
    """One less the soft IoU of every lesson over all other scenes, which it remembers for a few steps."""

    def __init__(self, config: MatcherConfig) -> None:
        self._config = config
        self._scenes = 0
        self._maps: deque[_Table] = deque(maxlen=_SUPPORT_SCENES)
        self._rows: deque[_Table] = deque(maxlen=_QUERY_SCENES)

    def __call__(self, scenes: Sequence[Scored], family_of: Tensor) -> Tensor:
        """Users' classes are wide, so a class's kin, such as desks for tables, count a little toward it."""
        new_maps, new_rows = [], []
        for features, (categories, areas, lessons) in scenes:
            self._scenes += 1
            maps, taught = solve_lessons(features, lessons, self._config), lessons.categories
            new_maps.append(_Table(maps, taught, torch.full_like(taught, self._scenes), torch.ones_like(maps[:, 0])))
            new_rows.append(_Table(features, categories, torch.full_like(categories, self._scenes), areas.sqrt()))
        supports, queries = _joined([*new_maps, *self._maps]), _joined([*new_rows, *self._rows])
        self._maps.extend(table.remembered() for table in new_maps)
        self._rows.extend(table.remembered(_QUERY_ROWS) for table in new_rows)

        true = supports.categories[:, None] == queries.categories
        kin = family_of[supports.categories, None] == family_of[queries.categories]
        elsewhere = supports.scenes[:, None] != queries.scenes
        weights = torch.where(kin & ~true, _KIN * queries.weights, queries.weights) * elsewhere
        wanted = weights * kin
        found = (_SHARPNESS * (supports.vectors @ queries.vectors.T - self._config.shape_only.threshold)).sigmoid()
        both = (found * wanted).sum(1)
        either = (found * weights).sum(1) + wanted.sum(1) - both
        occurs = wanted.any(1)
        return ((1 - both / either.clamp_min(1e-6)) * occurs).sum() / occurs.sum().clamp_min(1)


def _joined(tables: Sequence[_Table]) -> _Table:
    return _Table(*map(torch.cat, zip(*tables, strict=True)))
