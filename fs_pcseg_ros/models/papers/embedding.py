"""From a block's points to their features: DGCNN, and the learners on top of it."""

import torch
from torch import Tensor, nn

from ...geometry.columns import Blocks
from .attention import ATTENTION_WIDTH, SelfAttention
from .capsules import CAPSULE_WIDTH, Capsules
from .dgcnn import EDGE_WIDTH, WIDTH, Dgcnn, Normed
from .settings import Settings

_METRIC = (128, 64)  # channels of the metric learner's two layers
_PROJECTED = 128  # channels of an embedding without learners


class Embedding(nn.Module):
    """Gives each point of a block a feature of `width` channels."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self.encoder = Dgcnn(settings.neighbours, settings.dense)
        if settings.learners:
            hidden, outputs = _METRIC
            self.metric = nn.Sequential(Normed(WIDTH, hidden, True), nn.ReLU(), Normed(hidden, outputs, True))
            if settings.attention:
                self.attention = SelfAttention(WIDTH, settings.attention_dropout)
            else:
                self.pointwise = nn.Linear(WIDTH, ATTENTION_WIDTH, bias=False)
            self.width = EDGE_WIDTH + ATTENTION_WIDTH + outputs
        else:
            self.project = Normed(WIDTH, _PROJECTED)
            self.width = _PROJECTED
        if settings.capsules:
            self.capsules = Capsules(settings.routing_iterations)
            self.width += CAPSULE_WIDTH

    def forward(self, blocks: Blocks) -> Tensor:
        """Returns (B, n, width). The rows of the padding mean nothing."""
        levels, mixed = self.encoder(blocks)
        if self.settings.learners:
            context = self.attention(mixed, blocks.valid) if self.settings.attention else self.pointwise(mixed)
            parts = [levels[0], context, self.metric(mixed)]
        else:
            parts = [self.project(mixed)]
        if self.settings.capsules:
            parts.append((self.settings.capsule_length * self.capsules(levels[-1], blocks.valid)).to(mixed.dtype))
        return torch.cat(parts, 2)
