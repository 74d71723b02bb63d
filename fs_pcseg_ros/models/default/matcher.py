"""Scores every voxel for every class: one thin matrix product, however many examples there are, then smoothing."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from ...geometry.chunks import CHUNK, pad_rows
from ...geometry.scene import SceneKind, SceneStats
from ..support import Rows, Support
from .adaptation import adapted_maps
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
    """`rows @ weight.T`, in whole chunks for bfloat16. For that, oneDNN compiles a kernel for each shape."""
    if rows.dtype != torch.bfloat16:
        return rows @ weight.T
    *whole, rest = rows.split(CHUNK)
    return torch.cat([chunk @ weight.T for chunk in (*whole, pad_rows(rest, CHUNK))])[: len(rows)]


class Matcher:
    """The solved regressions of some classes, for every kind of query. Calling it solves nothing.

    Examples that have colour are matched on everything where the query has colour too, and the same goes for
    intensity. All else is matched on shape.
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

        self._regressions: dict[str, Regression] = {}  # of the examples that have more than shape
        earlier = previous._regressions if previous else {}
        self._by_colour: dict[tuple[Blend, bool], _Linear] = {}  # by whether the query is a camera's view, too
        if any(s.coloured and not s.negative for supports in classes for s in supports):
            self._solve_in_colour(earlier)
        self._by_intensity: _Linear | None = None
        if any(s.has_intensity and not s.negative for supports in classes for s in supports):
            blend = config.with_intensity
            share, (parts,) = self._solve_beyond_shape("has_intensity", [blend], earlier)
            self._by_intensity = self._linear(parts, self._beside_shape(blend.threshold, share))

    def __call__(self, features: Features, scene: SceneStats) -> Tensor:
        """(V, classes) logits against the background's 0."""
        config = self._config
        blend, linear = config.shape_only, self._by_shape
        if features.coloured and self._by_colour:
            blend = self._blend(scene.kind)
            linear = self._by_colour[blend, scene.view_direction is not None]
        elif features.has_intensity and self._by_intensity:
            blend, linear = config.with_intensity, self._by_intensity
        margins = linear(features.parts)
        if features.unlit is not None and self._by_colour:
            margins = torch.where(features.unlit[:, None], self._by_shape(features.parts), margins)
        smoothed = self._smoothed(margins, features)
        if scene.kind is SceneKind.SCAN:
            weights, share = adapted_maps(features.parts, config.saturation * smoothed, blend, config.adaptation)
            bias = linear.bias[:1] + self._raise / config.saturation  # This map does not score higher for more shots.
            adapted = _Linear(tuple(part / config.saturation for part in weights), bias)
            smoothed = self._smoothed(margins.lerp(adapted(features.parts), share), features)
        return smoothed.mul_(config.sharpness).sub_(config.background_margin)

    def _smoothed(self, margins: Tensor, features: Features) -> Tensor:
        smoothed = self._smoother(margins.tanh(), features.surface).clamp_(-0.998, 0.998)
        return ((1 + smoothed) / (1 - smoothed)).log_().mul_(0.5)  # This is faster than atanh itself.

    def _blend(self, kind: SceneKind) -> Blend:
        config = self._config
        return {SceneKind.TABLETOP: config.tabletop, SceneKind.DEPTH_VIEW: config.depth_view}.get(kind, config.scan)

    def _solve_in_colour(self, earlier: Mapping[str, Regression]) -> None:
        config = self._config
        blends = [config.tabletop, config.depth_view, config.scan]
        share, weights = self._solve_beyond_shape("coloured", blends, earlier)
        narrow = share.new_tensor([not any(s.exhaustive for s in supports) for supports in self._classes])
        for blend, parts in zip(blends, weights, strict=True):
            for one_view in (False, True):
                foreign = share.new_tensor([all(s.one_view != one_view for s in each) for each in self._classes])
                threshold = blend.threshold - config.other_sensor * foreign - blend.narrow * narrow
                self._by_colour[blend, one_view] = self._linear(parts, self._beside_shape(threshold, share))

    def _beside_shape(self, threshold: Tensor | float, share: Tensor) -> Tensor:
        """The threshold of a map that has this share of one regression, and the rest from that on shape."""
        return share * threshold + (1 - share) * self._config.shape_only.threshold

    def _solve_beyond_shape(
        self, trait: Literal["coloured", "has_intensity"], blends: list[Blend], earlier: Mapping[str, Regression]
    ) -> tuple[Tensor, list[list[Tensor]]]:
        """Solve the examples that have this trait. A class that has others too gets the mean of its two regressions.

        Returns each class's share of this regression, and for each blend the weights of the features' parts.
        """
        having = [[s for s in supports if getattr(s, trait)] for supports in self._classes]
        columns = [i for i, supports in enumerate(having) if any(not s.negative for s in supports)]
        regression = Regression([having[i] for i in columns], blends, self._config, earlier.get(trait))
        self._regressions[trait] = regression

        shares = [0.0] * len(having)
        for i in columns:
            shares[i] = 1.0 if len(having[i]) == len(self._classes[i]) else 0.5
        shape_weights = self._shape.weights[0]
        share = shape_weights.new_tensor(shares)
        widths = [part.shape[1] for part in having[columns[0]][0].marked]
        by_blend = []
        for solved in regression.weights:
            weights = solved.new_zeros(len(solved), 2, len(shares))
            weights[..., columns] = solved
            shape, *looks = (weights * share).split(widths)
            by_blend.append([shape + (1 - share) * shape_weights, *looks])
        return share, by_blend

    def _linear(self, weights: Sequence[Tensor], threshold: Tensor | float) -> _Linear:
        saturation, dtype = self._config.saturation, self._classes[0][0].marked[0].dtype
        parts = tuple((part[:, : self._maps].flatten(1).T / saturation).to(dtype).contiguous() for part in weights)
        return _Linear(parts, -(threshold + self._raise).repeat(self._maps, 1) / saturation)
