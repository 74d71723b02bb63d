"""ProtoNet: cosine similarity, or squared Euclidean distance, to each group's mean."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from ....geometry.columns import Blocks
from .head import Groups, Head

_SHARPNESS = 10.0  # scales a cosine to a logit, as in AttMPTI's code


class PrototypeHead(Head):
    """Represents each group by one prototype."""

    BACKGROUND_MARGIN = 0.75

    def prepare(self, groups: Groups, thinning: int = 1) -> tuple[Tensor, ...]:
        return (groups.mean(),)

    def forward(self, prepared: tuple[Tensor, ...], features: Tensor, blocks: Blocks) -> Tensor:
        (prototypes,) = prepared
        with torch.autocast(features.device.type, enabled=False):
            if self.settings.distance == "euclidean":
                return -torch.cdist(features.float(), prototypes).square()
            return _SHARPNESS * normalize(features.float(), dim=2) @ normalize(prototypes, dim=2).mT
