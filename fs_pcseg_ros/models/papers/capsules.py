"""The capsule learner: dynamic routing from points to 64 capsules, and interpolation back (equations 2 to 4)."""

import torch
from torch import Tensor, nn

from .dgcnn import EDGE_WIDTH

CAPSULES = 64
CAPSULE_WIDTH = 16
_KNOTS = 3  # random vote matrices, between which those of all capsules lie at first


class Capsules(nn.Module):
    """Summarises a block in capsules, and gives each point a blend of them."""

    def __init__(self, iterations: int) -> None:
        super().__init__()
        self.iterations = iterations
        # The decoder interpolates between neighbouring capsules, so those start out alike.
        knots = 0.01 * torch.randn(CAPSULE_WIDTH, EDGE_WIDTH, _KNOTS)
        votes = nn.functional.interpolate(knots, CAPSULES, mode="linear", align_corners=True)
        self.votes = nn.Parameter(votes.permute(2, 0, 1).contiguous())

    def forward(self, x: Tensor, valid: Tensor) -> Tensor:
        """Turns (B, n, 64) point features into (B, n, 16) capsule features."""
        with torch.autocast(x.device.type, enabled=False):
            return decode(self.route(x.to(self.votes.dtype), valid), valid)

    def route(self, x: Tensor, valid: Tensor) -> Tensor:
        """Returns (B, 64, 16) capsules. All points share a capsule's vote matrix, so no votes need be stored."""
        x = x * valid[..., None]
        agreement = x.new_zeros(*valid.shape, CAPSULES)
        for iteration in range(self.iterations):
            capsules = _squash(torch.einsum("jod,bjd->bjo", self.votes, agreement.softmax(2).mT @ x))
            if iteration + 1 < self.iterations:
                agreement = agreement + x @ torch.einsum("jod,bjo->bdj", self.votes, capsules)
        return capsules


def decode(capsules: Tensor, valid: Tensor) -> Tensor:
    """Stretch the capsules over a block's real points. What a point gets depends on its row, not on its position."""
    rows = torch.arange(valid.shape[1], device=valid.device, dtype=capsules.dtype)
    place = ((rows + 0.5) * CAPSULES / valid.sum(1, keepdim=True) - 0.5).clamp(0, CAPSULES - 1)
    return (1 - (place[..., None] - torch.arange(CAPSULES, device=valid.device)).abs()).relu() @ capsules


def _squash(vectors: Tensor) -> Tensor:
    length = vectors.norm(dim=-1, keepdim=True)
    return vectors * length / (1 + length**2)
