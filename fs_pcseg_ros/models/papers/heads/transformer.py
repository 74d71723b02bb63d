"""SCAT: the query attends to itself within octants, halves and the whole, and each time to one group's features."""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from ....geometry.columns import Blocks
from ....geometry.sampling import golden
from ..attention import ATTENTION_WIDTH, Parts, SelfAttention, attend
from ..settings import Settings, Split
from .head import Groups, Head

_HIDDEN = 2 * ATTENTION_WIDTH  # two ReLUs for each channel can form its absolute value
_MATCHING_SHARPNESS = 1.2  # scales queries and keys at the start of training
_MATCHING_WEIGHT = 0.15  # logits for each unit of a point's residual, at the start of training
_BYTES_PER_ROW = 2048  # The layers hold about so many at once for each point and group.


class _Layer(nn.Module):
    """Self-attention within each part of the query, and then class-specific attention to the support."""

    def __init__(self, width: int, settings: Settings) -> None:
        super().__init__()
        self.heads = settings.heads
        self.skip = settings.skip
        self.norm = nn.LayerNorm(width)
        self.within = SelfAttention(width, settings.attention_dropout)
        self.within_out = nn.Linear(ATTENTION_WIDTH, width, bias=False)
        self.query, self.key, self.value = (nn.Linear(width, ATTENTION_WIDTH, bias=False) for _ in range(3))
        self.out = nn.Linear(ATTENTION_WIDTH, width, bias=False)
        # Training starts from attention that goes to whatever is similar, and from no mixing within the query.
        with torch.no_grad():
            self.key.weight.copy_(nn.init.orthogonal_(self.query.weight))
            self.within_out.weight.zero_()

    def attend_within(self, x: Tensor, valid: Tensor, parts: Parts | None) -> Tensor:
        return x + self.within_out(self.within(self.norm(x), valid, parts))

    def attend_to_class(self, x: Tensor, keys: Tensor, values: Tensor, bias: Tensor) -> Tensor:
        """Equations 2 to 4."""
        query, key, value = (t.unflatten(2, (self.heads, -1)).transpose(1, 2) for t in (self.query(x), keys, values))
        heads = attend(query, key, value, bias[:, None, None].to(query.dtype))
        found = self.out(heads.transpose(1, 2).flatten(2))
        return x + found if self.skip else found


class TransformerHead(Head):
    """Runs the layers once for each group, and classifies the sum of their outputs."""

    def __init__(self, settings: Settings, width: int) -> None:
        super().__init__(settings, width)
        self.layers = nn.ModuleList(_Layer(width, settings) for _ in settings.layers)
        self.classify = nn.Sequential(nn.Linear(width, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, 1, bias=False))
        if settings.initialisation == "matching" and settings.skip:
            self._start_from_matching()

    @torch.no_grad()
    def _start_from_matching(self) -> None:
        """Set weights with which a point's logit is minus its L1 distance to the features that it attends to.

        The first layer subtracts those features from the point's own, the others pass the residual on, and the
        classifier measures it. From random weights, the head learns to recognise its few training classes instead.
        """
        first, *others = self._layers()
        projection = first.query.weight.clone()  # its rows are orthonormal
        first.value.weight.copy_(projection)
        first.out.weight.copy_(-projection.T)
        first.query.weight.mul_(_MATCHING_SHARPNESS)
        first.key.weight.mul_(_MATCHING_SHARPNESS)
        for layer in others:
            layer.out.weight.zero_()
        hidden, _, last = cast(list[nn.Linear], list(self.classify))
        hidden.weight.copy_(torch.cat([projection, -projection]) / len(self.layers))  # the layers' outputs are summed
        hidden.bias.zero_()
        last.weight.fill_(-_MATCHING_WEIGHT)

    def prepare(self, groups: Groups, thinning: int = 1) -> tuple[Tensor, ...]:
        """A bias for each key's logit; then each layer's keys and values."""
        if self.settings.pooled_support:
            features, bias = groups.mean()[:, :, None], groups.share.new_zeros(*groups.share.shape, 1)
        else:
            # The mask makes zeros of all other points, and they still take their part of the softmax. One zero key
            # with the weight of them all does the same.
            others = groups.valid.sum(2).clamp_min(1) * (1 / groups.share.clamp_min(1e-3) - 1)
            bias = torch.cat([others.clamp_min(1e-9).log()[..., None], torch.where(groups.valid, 0, -1e4)], 2)
            features = pad(groups.features, (0, 0, 1, 0))
        return bias, *(project(features) for layer in self._layers() for project in (layer.key, layer.value))

    def forward(self, prepared: tuple[Tensor, ...], features: Tensor, blocks: Blocks) -> Tensor:
        groups = prepared[0].shape[1]
        bias, *projected = (tensor.flatten(0, 1) for tensor in prepared)
        x, total, copies = features, features.new_zeros(()), 1
        for layer, split, keys, values in zip(
            self._layers(), self.settings.layers, projected[::2], projected[1::2], strict=True
        ):
            parts = self._parts(blocks, split)
            parts = parts and Parts(*(table.repeat_interleave(copies, 0) for table in parts))
            x = layer.attend_within(x, blocks.valid.repeat_interleave(copies, 0), parts)
            # Up to here the first layer is the same for every group.
            x, copies = x.repeat_interleave(groups // copies, 0), groups
            x = layer.attend_to_class(x, keys, values, bias)
            total = total + x
        return self.classify(total).view(len(features), groups, -1).mT.float()

    def bytes_per_block(self, prepared: tuple[Tensor, ...], points: int) -> int:
        return _BYTES_PER_ROW * prepared[0].shape[1] * points

    def _parts(self, blocks: Blocks, split: Split) -> Parts | None:
        if split == "whole":
            return None
        x, y, z = (blocks.inputs[..., 6:] > 0.5).long().unbind(2)
        part, count = (4 * z + 2 * y + x, 8) if split == "octants" else (z, 2)
        if self.settings.random_split:
            part = (golden(part.shape[1], part.device) * count).long().expand_as(part)
        return Parts.of(part, blocks.valid, count)

    def _layers(self) -> list[_Layer]:
        return cast(list[_Layer], list(self.layers))
