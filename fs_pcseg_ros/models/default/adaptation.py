"""Adapts the classes to one scan. What they surely find there shows how the rest of them looks in that room."""

import torch
from torch import Tensor

from ...geometry.sampling import spread
from ..support import Rows
from .config import AdaptationConfig, Blend
from .features import joined, take, unit_weights
from .regression import solve


def adapted_maps(parts: Rows, margins: Tensor, blend: Blend, config: AdaptationConfig) -> tuple[Rows, Tensor]:
    """Solve each class's regression again, on the scan's own voxels, with what it found there as the example.

    Args:
        parts: the scan's features.
        margins: (V, classes) smoothed scores, less their thresholds.

    Returns:
        (classes, channels) weights for each part, and the (classes,) shares by which their scores should count.
    """
    sample = spread(torch.arange(1, len(margins), device=margins.device), config.rows)
    rows = joined(take(parts, sample), blend.weights)
    found = ((margins[sample] - config.sure_margin) / config.softness).sigmoid_()
    counts, sums = found.sum(0), rows.T @ found
    system = rows.T @ rows
    system.diagonal().add_(config.ridge * len(rows))
    maps = solve(system, sums)
    own_scores = (maps * sums).sum(0) / counts.clamp_min(1e-3)
    maps *= config.own_score / own_scores.clamp_min(config.own_score / config.most_gain)

    widths = [part.shape[1] for part in parts[: len(blend.weights)]]
    by_part = zip(maps.T.split(widths, 1), unit_weights(blend.weights), strict=True)
    weights = tuple((factor * part).to(parts[0].dtype).contiguous() for part, factor in by_part)
    return weights, config.share * (counts / (counts + config.few_rows)).square()
