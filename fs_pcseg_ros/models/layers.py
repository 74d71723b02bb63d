"""Layers on the occupied cells of a pyramid."""

from typing import Any

import torch
from torch import Tensor, nn

from ..geometry.pyramid import gather
from ..kernels.convolve import gather_linear, without_null
from ..runtime.dense import dense


class Dense(nn.Linear):
    """A linear layer that takes the faster of the CPU's libraries."""

    def forward(self, values: Tensor, *, relu: bool = False, onto: Tensor | None = None) -> Tensor:
        return dense(values, self.weight, self.bias, relu=relu, onto=onto)


class GatherLinear(nn.Linear):
    """A linear layer over the rows that a table names: a convolution with any footprint."""

    def __init__(self, taps: int, inputs: int, outputs: int) -> None:
        super().__init__(taps * inputs, outputs)

    def forward(self, values: Tensor, table: Tensor) -> Tensor:  # type: ignore[override]
        return gather_linear(values, table, self.weight, self.bias)


class SparseConv(GatherLinear):
    """A 3x3x3 convolution."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(27, inputs, outputs)

    def forward(self, values: Tensor, table: Tensor) -> Tensor:  # type: ignore[override]
        if torch.is_grad_enabled():
            return _Convolve.apply(values, self.weight.to(values.dtype), table) + self.bias.to(values.dtype)
        return super().forward(values, table)


class _Convolve(torch.autograd.Function):
    """Being neighbours is mutual, so the backward pass is a gather too, and needs no slow scatter."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, weight: Tensor, table: Tensor) -> Tensor:
        values = without_null(values)
        ctx.save_for_backward(values, weight, table)
        return gather(values, table) @ weight.T

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        values, weight, table = ctx.saved_tensors
        outputs, inputs = len(weight), values.shape[1]
        spread = gather(without_null(gradient), table)
        mirrored = weight.view(outputs, 27, inputs).flip(1).transpose(0, 1).reshape(-1, inputs)
        by_weight = (spread.T @ values).view(27, outputs, inputs).flip(0).transpose(0, 1).flatten(1)
        return spread @ mirrored, by_weight, None


class Residual(nn.Module):
    """A bottleneck: gathering neighbours costs more than multiplying them, so it is done on few channels."""

    def __init__(self, width: int, inner: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.squeeze = Dense(width, inner)
        self.conv = SparseConv(inner, inner)
        self.expand = Dense(inner, width)

    def forward(self, x: Tensor, neighbours: Tensor) -> Tensor:
        narrow = self.squeeze(self.norm(x), relu=True)
        return self.expand(self.conv(narrow, neighbours).relu_(), onto=x)
