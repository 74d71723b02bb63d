"""Scores every voxel for every class: one thin matrix product, however many examples there are, then smoothing."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ...geometry.chunks import CHUNK, pad_rows
from ...geometry.scene import SceneKind, SceneStats
from ..support import Rows, Support
from .config import Blend, MatcherConfig
from .features import Features
from .regression import Regression, is_amended
from .smoothing import Smoother


class _Linear(NamedTuple):
    """From features to margins above the classes' thresholds, in units of the saturation."""

    weights: Rows  # (maps * classes, channels) for each part of the features
    bias: Tensor  # (maps, classes)

    def __call__(self, parts: Rows) -> Tensor:
        margins = self.bias.flatten()
        for part, weight in zip(parts, self.weights, strict=False):
            margins = margins + _product(part, weight)
        return margins if len(self.bias) == 1 else torch.maximum(*margins.chunk(2, 1))


def _product(rows: Tensor, weight: Tensor) -> Tensor:
    """`rows @ weight.T`, on a CPU in whole chunks. oneDNN compiles a kernel for each shape, and keeps a thousand."""
    if not rows.is_cpu:
        return rows @ weight.T
    *whole, rest = rows.split(CHUNK)
    return torch.cat([chunk @ weight.T for chunk in (*whole, pad_rows(rest, CHUNK))])[: len(rows)]


class Matcher:
    """The solved regressions of some classes, for every kind of query. Calling it solves nothing.

    Examples that have colour are matched on everything where the query has colour too. All else is matched on shape.
    """

    def __init__(
        self,
        classes: Sequence[Sequence[Support]],
        config: MatcherConfig,
        smoother: Smoother,
        previous: "Matcher | None",
    ) -> None:
        self._classes = classes
        self._config = config
        self._smoother = smoother
        self._maps = 2 if any(map(is_amended, classes)) else 1
        # A class that has nothing but photos gets a map of zeros, so shape alone never finds it.
        shaped = [
            [s for s in each if not s.shapeless] if any(not (s.shapeless or s.negative) for s in each) else each
            for each in classes
        ]
        self._shape: Regression = Regression(shaped, [config.shape_only], config, previous._shape if previous else None)
        shape_weights = self._shape.weights[0]
        # An amended class's first map must keep its threshold, and the other has a gain of its own.
        shots = shape_weights.new_tensor([1 if is_amended(c) else sum(not s.negative for s in c) for c in classes])
        self._raise = config.many_shots * (1 - 1 / shots.clamp_min(1))
        self._by_shape = self._linear([shape_weights], config.shape_only.threshold)

        self._colour: Regression | None = None
        self._by_colour: dict[tuple[Blend, bool], _Linear] = {}  # by whether the query is a camera's view, too
        if any(s.coloured and not s.negative for supports in classes for s in supports):
            self._solve_in_colour(previous._colour if previous else None)

    def __call__(self, features: Features, scene: SceneStats) -> Tensor:
        """(V, classes) logits against the background's 0."""
        margins = self._by_shape(features.parts)
        if features.unlit is not None and self._by_colour:
            in_colour = self._by_colour[self._blend(scene.kind), scene.view_direction is not None](features.parts)
            margins = torch.where(features.unlit[:, None], margins, in_colour)
        smoothed = self._smoother(margins.tanh_(), features.surface).clamp_(-0.998, 0.998)
        twice_atanh = ((1 + smoothed) / (1 - smoothed)).log_()  # faster than atanh itself
        return twice_atanh.mul_(self._config.sharpness / 2).sub_(self._config.background_margin)

    def _blend(self, kind: SceneKind) -> Blend:
        config = self._config
        return {SceneKind.TABLETOP: config.tabletop, SceneKind.DEPTH_VIEW: config.depth_view}.get(kind, config.scan)

    def _solve_in_colour(self, previous: Regression | None) -> None:
        config, shape_weights = self._config, self._shape.weights[0]
        in_colour = [[s for s in supports if s.coloured] for supports in self._classes]
        columns = [i for i, supports in enumerate(in_colour) if any(not s.negative for s in supports)]
        blends = [config.tabletop, config.depth_view, config.scan]
        self._colour = Regression([in_colour[i] for i in columns], blends, config, previous)

        # A class with examples of both kinds gets the mean of its two regressions.
        shares = [0.0] * len(in_colour)
        for i in columns:
            shares[i] = 1.0 if len(in_colour[i]) == len(self._classes[i]) else 0.5
        share = shape_weights.new_tensor(shares)
        narrow = share.new_tensor([not any(s.exhaustive for s in supports) for supports in self._classes])
        widths = [part.shape[1] for part in in_colour[columns[0]][0].marked]
        for blend, solved in zip(blends, self._colour.weights, strict=True):
            weights = solved.new_zeros(len(solved), 2, len(shares))
            weights[..., columns] = solved
            shape, *looks = (weights * share).split(widths)
            parts = [shape + (1 - share) * shape_weights, *looks]
            for one_view in (False, True):
                foreign = share.new_tensor([all(s.one_view != one_view for s in each) for each in self._classes])
                threshold = share * (blend.threshold - config.other_sensor * foreign - blend.narrow * narrow)
                threshold += (1 - share) * config.shape_only.threshold
                self._by_colour[blend, one_view] = self._linear(parts, threshold)

    def _linear(self, weights: Sequence[Tensor], threshold: Tensor | float) -> _Linear:
        saturation, dtype = self._config.saturation, self._classes[0][0].marked[0].dtype
        parts = tuple((part[:, : self._maps].flatten(1).T / saturation).to(dtype).contiguous() for part in weights)
        return _Linear(parts, -(threshold + self._raise).repeat(self._maps, 1) / saturation)
