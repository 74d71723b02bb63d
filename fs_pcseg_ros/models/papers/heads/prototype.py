"""ProtoNet: cosine similarity to each group's mean."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from ....geometry.columns import Blocks
from .head import Groups, Head

_SHARPNESS = 10.0


class PrototypeHead(Head):
    CAUTION = 0.75

    def prepare(self, groups: Groups, thinning: int = 1) -> tuple[Tensor, ...]:
        return (normalize(groups.mean(), dim=2),)

    def forward(self, prepared: tuple[Tensor, ...], features: Tensor, blocks: Blocks) -> Tensor:
        with torch.autocast(features.device.type, enabled=False):
            return _SHARPNESS * normalize(features.float(), dim=2) @ prepared[0].mT
