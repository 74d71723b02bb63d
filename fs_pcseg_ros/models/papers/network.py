"""An embedding and a head, on whole episodes of blocks."""

import torch
from torch import Tensor, nn

from ...geometry.columns import Blocks
from ...geometry.sampling import golden
from .dgcnn import Normed
from .embedding import Embedding
from .heads import HEADS, Groups
from .settings import Settings


class Network(nn.Module):
    """A paper's whole network, as it is trained and as the papers evaluate it."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self.embedding = Embedding(settings)
        self.head = HEADS[settings.head](settings, self.embedding.width)

    def forward(self, blocks: Blocks, masks: Tensor) -> Tensor:
        """(E, queries, n, 1 + ways) logits, the background's first.

        `blocks` is (E, ways * shots + queries, n): each episode's supports, then its queries. `masks` is
        (E, ways, shots, n) and marks each support's own class.
        """
        episodes, ways, shots, points = masks.shape
        supports, queries = blocks.split(ways * shots)
        if self.training and self.settings.separate_batches:
            support_features, query_features = self._embed(supports), self._embed(queries)
        else:
            support_features, query_features = self._embed(blocks).tensor_split([ways * shots], 1)
        groups = self._groups(support_features, supports.valid.view_as(masks), masks, blocks.thinning)
        prepared = self.head.prepare(groups, blocks.thinning)

        if self.settings.joint_graph:  # the head takes an episode's queries as one long block
            queries = Blocks(queries.inputs.flatten(1, 2)[:, None], queries.valid.flatten(1)[:, None], blocks.thinning)
            query_features = query_features.flatten(1, 2)[:, None]
        prepared = tuple(tensor.repeat_interleave(query_features.shape[1], 0) for tensor in prepared)
        logits = self.head(prepared, query_features.flatten(0, 1), queries.flatten())
        if self.settings.own_backgrounds:
            backgrounds, classes = logits.chunk(2, 2)
            logits = torch.cat([backgrounds.mean(2, keepdim=True), classes], 2)
        return logits.reshape(episodes, -1, points, 1 + ways)

    def folded(self) -> "Network":
        """Fold every batch norm away. The network is then fit for inference only, and cannot be trained or saved."""
        for module in list(self.eval().modules()):
            if isinstance(module, Normed):
                module.fold()
        return self.requires_grad_(False)

    def _embed(self, blocks: Blocks) -> Tensor:
        return self.embedding(blocks.flatten()).unflatten(0, blocks.valid.shape[:2])

    def _groups(self, features: Tensor, valid: Tensor, masks: Tensor, thinning: int) -> Groups:
        """The backgrounds, and then the ways. A pooled background has the unmarked points of every way and shot."""
        episodes, ways, shots, points = masks.shape
        of_way = valid[:, None] & torch.eye(ways, dtype=torch.bool, device=masks.device)[..., None, None]
        of_background = of_way if self.settings.own_backgrounds else valid[:, None]
        members = torch.cat([of_background & ~masks[:, None], of_way & masks[:, None]], 1).flatten(2)
        share = members.sum(2) / torch.cat([of_background, of_way], 1).flatten(2).sum(2)
        # Each support block counts equally in a group's mean, however many of its points are members.
        members_in_block = members.unflatten(2, (ways * shots, points)).sum(3)
        weights = 1 / members_in_block.clamp_min(1).repeat_interleave(points, 2)

        # Members move to the front. A sample of them is chosen by row, so the order of the blocks has no effect.
        turn = torch.where(members, golden(points, masks.device).float().repeat(ways * shots), 2)
        turn, order = turn.sort(stable=True)
        length = min(-(-int(members.sum(2).max()) // 64) * 64, turn.shape[2])
        kept = turn < 2
        if self.settings.most_keys and (most := max(ways * shots, self.settings.most_keys // thinning)) < length:
            kept, length = turn < turn[..., most, None], most
        order = order[..., :length]
        first_row = ways * shots * points * torch.arange(episodes, device=masks.device)[:, None, None]
        rows = features.flatten(0, 2).index_select(0, (first_row + order).flatten())
        return Groups(rows.view(*order.shape, -1), kept[..., :length], share, weights.gather(2, order))
