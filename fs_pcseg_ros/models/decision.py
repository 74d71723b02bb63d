"""From logits to labels."""

import torch
from torch import Tensor


def decide(logits: Tensor, background_margin: float, min_confidence: float) -> tuple[Tensor, Tensor]:
    """Each voxel's column, and the probability of that. Column 0 is the background; the null voxel gets 0 and 0.

    A class may be `background_margin` logits less probable than the background and still win, because IoU is greatest
    when a point is given its class somewhat before the odds are even.
    """
    best, column = logits.max(1)
    shift = best.relu()
    background = torch.exp(-shift)
    total = (logits - shift[:, None]).clamp_min_(-30).exp_().sum(1) + background
    confidence = torch.exp(best - shift) / total
    column = (column + 1) * ((best > -background_margin) & (confidence >= min_confidence))
    confidence = torch.where(column > 0, confidence, background / total).clamp_min_(1e-6)
    column[:1], confidence[:1] = 0, 0
    return column, confidence
