"""MPTI: many prototypes a group, whose labels spread to a query's points over a graph of them all."""

import torch
from torch import Tensor
from torch.nn.functional import one_hot, pad

from ....geometry.columns import Blocks
from ....geometry.neighbours import farthest_point_clusters
from ..settings import Settings
from .enhancement import Enhancement
from .graph import propagate
from .head import Groups, Head

# At the papers' 0.99 a label goes all round the graph, and among many groups a rare or varied one is drowned.
_CROWDED_ALPHA = 0.9
_SHARPNESS = 4.0  # scales the logarithm of a propagated score to a logit
_BYTES_PER_PAIR = 16  # The search for neighbours holds about so many at once for each pair of nodes.


class PropagationHead(Head):
    """Represents each group by many prototypes, and labels a query by transductive label propagation."""

    BACKGROUND_MARGIN = 0.9

    def __init__(self, settings: Settings, width: int) -> None:
        super().__init__(settings, width)
        self.enhance = None if settings.enhancement == "none" else Enhancement(width, settings.enhancement == "both")

    def prepare(self, groups: Groups, thinning: int = 1) -> tuple[Tensor, ...]:
        """(E, G, c, D) prototypes, and which of them exist."""
        count = -(-self.settings.prototypes // thinning)
        with torch.autocast(groups.valid.device.type, enabled=False):
            prototypes, exists = cluster_means(groups.features.flatten(0, 1).float(), groups.valid.flatten(0, 1), count)
            if self.enhance:
                prototypes = prototypes.lerp(self.enhance(prototypes, exists), self.settings.enhancement_scale)
        return prototypes.unflatten(0, groups.share.shape), exists.unflatten(0, groups.share.shape)

    def forward(self, prepared: tuple[Tensor, ...], features: Tensor, blocks: Blocks) -> Tensor:
        return self._spread(prepared, features, blocks, self.settings.alpha)

    def in_scene(self, prepared: tuple[Tensor, ...], features: Tensor, blocks: Blocks) -> Tensor:
        """Each group dilutes the others' labels, so they are compared by their ratios."""
        alpha = self.settings.alpha if prepared[1].shape[1] <= 2 else min(self.settings.alpha, _CROWDED_ALPHA)
        return self._spread(prepared, features, blocks, alpha).clamp_min(1e-6).log() * _SHARPNESS

    def bytes_per_block(self, prepared: tuple[Tensor, ...], points: int) -> int:
        return _BYTES_PER_PAIR * (points + prepared[1][0].numel()) ** 2

    def _spread(self, prepared: tuple[Tensor, ...], features: Tensor, blocks: Blocks, alpha: float) -> Tensor:
        prototypes, exists = prepared
        groups, each = exists.shape[1:]
        points = features.shape[1]
        spare = -(points + groups * each) % 32  # a round length lets the neighbour search work in groups
        nodes = pad(torch.cat([features.float(), prototypes.flatten(1, 2)], 1), (0, 0, 0, spare))
        valid = pad(torch.cat([blocks.valid, exists.flatten(1)], 1), (0, spare))
        labels = pad(torch.eye(groups, device=nodes.device).repeat_interleave(each, 0), (0, 0, points, spare))
        neighbours = -(-self.settings.graph_neighbours // blocks.thinning)
        sigma = (self.training and self.settings.training_sigma) or self.settings.sigma
        spread = propagate(nodes, valid, labels * valid[..., None], neighbours, sigma, alpha)
        return spread[:, :points]


def cluster_means(features: Tensor, valid: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """(B, count, D) means of the clusters around farthest-point seeds, and which clusters have members."""
    members = (one_hot(farthest_point_clusters(features, valid, count), count) * valid[..., None]).to(features.dtype)
    sizes = members.sum(1)
    return members.mT @ features / sizes.clamp_min(1)[..., None], sizes > 0
