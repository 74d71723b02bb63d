"""Trains the shape network on its task: a class is taught in one scene, and looked for in the others."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from fs_pcseg_ros.models.default.config import MatcherConfig
from fs_pcseg_ros.models.default.regression import MOST_GAIN
from fs_pcseg_ros.scenes.kit import Dice

from .objective import UNSCORED

_LESSONS = 6  # in each scene
_LEAST_ROWS = 8  # of a class that is taught
_QUERY_ROWS = 192  # of each scene, that are remembered
_QUERY_SCENES = 64  # A step's few scenes share few classes, so those of earlier steps serve as queries too.
_SUPPORT_SCENES = 12  # The same goes for their lessons.
_KIN = 0.2  # the weight of a voxel of the same family, beside 1 for one of the very category
_SHARPNESS = 16.0  # logits for each unit of a score


class Lessons(NamedTuple):
    """Some classes as they would be taught in each of several scenes. The rows are a scene's scored voxels."""

    categories: Tensor  # (scenes, lessons)
    marked: Tensor  # (scenes, lessons, rows) weights that sum to 1
    unmarked: Tensor  # (scenes, lessons, rows) the same, or zeros for a cut-out


class Truth(NamedTuple):
    """What is known about the scenes' scored voxels."""

    categories: Tensor  # (scenes, rows), with UNSCORED for padding
    areas: Tensor  # (scenes, rows) how many of the scene's voxels each one stands for
    lessons: Lessons


def truth_of(categories: np.ndarray, instances: np.ndarray, areas: np.ndarray, rows: int, dice: Dice) -> Truth:
    """The truth of one scene, padded to so many `rows`. Half of its lessons mark a single object."""
    present, counts = np.unique(categories, return_counts=True)
    eligible = present[counts >= min(_LEAST_ROWS, int(counts.max()))]
    taught = np.resize(dice.rng.permutation(eligible), _LESSONS)
    of_class = categories == taught[:, None]
    marked = [each & (instances == dice.rng.choice(instances[each])) if dice.maybe(0.5) else each for each in of_class]

    def padded(values: np.ndarray, filler: int = 0) -> Tensor:
        return pad(torch.from_numpy(values), (0, rows - len(categories)), value=filler)[None]

    sides = (normalize(padded(side * areas), p=1, dim=2) for side in (np.stack(marked), ~of_class))
    return Truth(padded(categories, UNSCORED), padded(areas), Lessons(torch.from_numpy(taught)[None], *sides))


def solve_lessons(features: Tensor, lessons: Lessons, config: MatcherConfig) -> Tensor:
    """(scenes, lessons, channels): the matcher's regressions on shape alone, all at once and with gradients."""
    blend, positive = config.shape_only, config.positive_weight
    weights = lessons.unmarked + positive * lessons.marked
    ridge = blend.ridge * torch.eye(features.shape[2], device=features.device)
    means = lessons.marked @ features
    moments = torch.einsum("slrc,srd->slcd", weights[..., None] * features[:, None], features)
    maps = torch.linalg.solve_ex(moments + ridge, positive * means).result  # `solve` would wait for a GPU.
    return maps * (blend.least_score / (maps * means).sum(2, keepdim=True)).clamp(1, MOST_GAIN)


class _Table(NamedTuple):
    """Maps, or rows of features, with the category and the scene of each. Every field starts (scenes, entries)."""

    vectors: Tensor
    categories: Tensor
    scenes: Tensor
    weights: Tensor

    def remembered(self, earlier: "_Table | None", scenes: int, entries: int | None = None) -> "_Table":
        """The first entries of the latest scenes, without gradients."""
        own = [field[:, :entries].detach() for field in self]
        fields = map(torch.cat, zip(earlier, own, strict=True)) if earlier else own
        return _Table(*(field[-scenes:] for field in fields))


class EpisodeLoss:
    """One less the soft IoU of every lesson over all other scenes, which it remembers for a few steps."""

    def __init__(self, config: MatcherConfig) -> None:
        self._config = config
        self._scenes = 0
        self._maps: _Table | None = None
        self._rows: _Table | None = None

    def __call__(self, features: Tensor, truth: Truth, family_of: Tensor) -> Tensor:
        """Users' classes are wide, so a class's kin, such as desks for tables, count a little toward it."""
        categories, areas, lessons = truth
        numbers = self._scenes + torch.arange(len(features), device=features.device)[:, None]
        self._scenes += len(features)
        maps, taught = solve_lessons(features, lessons, self._config), lessons.categories
        new_maps = _Table(maps, taught, numbers.expand_as(taught), torch.ones_like(maps[..., 0]))
        new_rows = _Table(features, categories, numbers.expand_as(categories), areas.sqrt())
        supports, queries = _joined(new_maps, self._maps), _joined(new_rows, self._rows)
        self._maps = new_maps.remembered(self._maps, _SUPPORT_SCENES)
        self._rows = new_rows.remembered(self._rows, _QUERY_SCENES, _QUERY_ROWS)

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


def _joined(*tables: _Table | None) -> _Table:
    """The tables' entries in one list, whatever their scenes."""
    fields = zip(*filter(None, tables), strict=True)
    return _Table(*(torch.cat([part.flatten(0, 1) for part in field]) for field in fields))
