"""Attention among the points of a block, or among those of each of its parts."""

import threading
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import one_hot, scaled_dot_product_attention

ATTENTION_WIDTH = 64

_choosing_backend = threading.Lock()  # Torch keeps that choice for the whole process.


def attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor, dropout: float = 0.0) -> Tensor:
    """Scaled dot-product attention for shapes that change. cuDNN is avoided, since it plans anew for each shape."""
    if not query.is_cuda:
        return scaled_dot_product_attention(query, key, value, mask, dropout)
    with _choosing_backend, sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
        return scaled_dot_product_attention(query, key, value, mask, dropout)


class Parts(NamedTuple):
    """A block's points, regrouped into parts of one padded length."""

    rows: Tensor  # (B, parts * length) the index of the point in each place
    filled: Tensor  # (B, parts, length) which places hold a point
    place: Tensor  # (B, n) the place of each point

    @classmethod
    def of(cls, part: Tensor, valid: Tensor, count: int) -> "Parts":
        """`part` is (B, n), and says which of the `count` parts each point is in."""
        members = one_hot(part, count) * valid[..., None]
        sizes = members.sum(1)
        length = -(-int(sizes.max()) // 32) * 32
        rank = (members.cumsum(1) - 1).gather(2, part[..., None])[..., 0]
        place = part * length + rank.clamp_min(0)
        points = torch.arange(part.shape[1], device=part.device).expand_as(part)
        rows = part.new_zeros(len(part), count * length).scatter_add_(1, place, points * valid)
        # An empty part keeps one key, because a softmax over none is undefined. Nothing reads its result.
        return cls(rows, torch.arange(length, device=part.device) < sizes.clamp_min(1)[..., None], place)


class SelfAttention(nn.Module):
    """One head, with no bias, norm or residual: AttMPTI's attention learner."""

    def __init__(self, inputs: int, dropout: float) -> None:
        super().__init__()
        self.project = nn.Linear(inputs, 3 * ATTENTION_WIDTH, bias=False)
        self.dropout = dropout

    def forward(self, x: Tensor, valid: Tensor, parts: Parts | None = None) -> Tensor:
        """Returns (B, n, 64). With `parts`, a point attends only to its own part."""
        projected = self.project(x)
        if parts is None:
            return self._attend(projected[:, None], valid[:, None])[:, 0]
        regrouped = _take(projected, parts.rows).unflatten(1, parts.filled.shape[1:])
        return _take(self._attend(regrouped, parts.filled).flatten(1, 2), parts.place)

    def _attend(self, projected: Tensor, valid: Tensor) -> Tensor:
        query, key, value = projected.chunk(3, -1)
        return attend(query, key, value, valid[:, :, None], self.dropout * self.training)


def _take(x: Tensor, rows: Tensor) -> Tensor:
    return x.gather(1, rows[..., None].expand(-1, -1, x.shape[2]))
