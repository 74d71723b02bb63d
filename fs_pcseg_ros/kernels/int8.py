"""Runs linear layers on 8-bit integers, with the oneDNN inside torch. On x86 that doubles their speed.

Inputs are scaled by their own range as they come, so nothing is calibrated and no input is ever clipped.
"""

from functools import cache

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm

from ..geometry.chunks import in_batches
from ..geometry.pyramid import gather

_TINY = 1e-12
_MIN_BALANCE = 0.05  # An input whose weights are all but zero is not scaled down further than this.


class _Weights:
    """A matrix of integers with a scale for each output, packed as oneDNN wants it."""

    def __init__(self, weight: Tensor, saturates: bool) -> None:
        largest = weight.abs().amax(1)
        if saturates:  # No two neighbours of one sign may exceed the range together.
            pairs = nn.functional.pad(weight, (0, weight.shape[1] % 2)).unflatten(1, (-1, 2))
            largest = largest.maximum(pairs.sum(2).abs().amax(1))
        self._scales = largest.clamp_min(_TINY) / 127
        self._zero_points = torch.zeros_like(self._scales, dtype=torch.long)
        integers = (weight / self._scales[:, None]).round_()
        self.row_sums = integers.sum(1) * self._scales
        self._packed = torch.ops.onednn.qlinear_prepack(integers.to(torch.int8), None)

    def multiply(self, codes: Tensor, step: float, zero: int, bias: Tensor | None, dtype: torch.dtype) -> Tensor:
        """Apply the matrix to rows of uint8 `codes`, each of which stands for `(code - zero) * step`."""
        weights = self._packed, self._scales, self._zero_points
        return torch.ops.onednn.qlinear_pointwise(codes, step, zero, *weights, bias, 1.0, 0, dtype, "none", [], "")


class Int8Linear(nn.Module):
    """A linear layer with float32 outputs. Each row of its input has a scale of its own.

    Args:
        floor: the least value that an input can have, as after a ReLU. It saves the bit for the sign.
        norm_eps: if given, each row goes through a layer norm first. A few inputs are then far larger than the rest
            and have small weights, so the norm's gains even that out (as in SmoothQuant, Xiao et al., 2023).
    """

    def __init__(self, weight: Tensor, bias: Tensor, *, floor: float | None = None, norm_eps: float = 0) -> None:
        super().__init__()
        weight, bias = weight.detach().float(), bias.detach().float()
        norms = weight.norm(dim=0)
        self._gains = (norms / norms.median()).clamp_min(_MIN_BALANCE).sqrt() if norm_eps else None
        self._norm_eps = norm_eps
        self._middle = torch.full_like(norms, 128.5)  # As a whole row, it lets `addcmul` use vector instructions.
        self._weights = _Weights(weight if self._gains is None else weight / self._gains, _saturates())
        self._floor = floor
        self._bias = bias + (floor or 0) * self._weights.row_sums

    def forward(self, x: Tensor) -> Tensor:
        if self._gains is not None:
            x = layer_norm(x, x.shape[-1:], self._gains, eps=self._norm_eps)
        if self._floor is None:
            step = x.abs().amax(-1, keepdim=True).clamp_min_(_TINY) / 127
            codes, zero = _to_codes(torch.addcmul(self._middle, x, 1 / step)), 128
        else:
            step = (x.amax(-1, keepdim=True) - self._floor).clamp_min_(_TINY) / 255
            codes, zero = _to_codes((x * (1 / step)).add_(0.5 - self._floor / step)), 0
        product = self._weights.multiply(codes, 1.0, zero, None, torch.float32)
        return torch.addcmul(self._bias, product, step, out=product)


class Int8GatherLinear(nn.Module):
    """A quantised `gather_linear`. Rows are quantised before they are gathered, which also moves fewer bytes."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self._weights = _Weights(weight.detach().float(), _saturates())
        self._bias = bias.detach().float()

    def forward(self, values: Tensor, table: Tensor) -> Tensor:
        exact = values.float()
        least, most = exact.aminmax()
        low, high = min(float(least), 0), max(float(most), _TINY)
        step = (high - low) / 254  # One code is spare, because zero has to fall on a code exactly.
        zero = round(-low / step)
        codes = _to_codes(torch.add(exact.new_tensor(zero + 0.5), exact, alpha=1 / step))
        codes[0] = zero
        return in_batches(
            lambda rows: self._weights.multiply(gather(codes, rows), step, zero, self._bias, values.dtype), table
        )


def _to_codes(values: Tensor) -> Tensor:
    return values.short().to(torch.uint8)  # Torch converts floats straight to uint8 three times more slowly.


@cache
def _saturates() -> bool:
    """Return whether oneDNN adds each two neighbouring products in 16 bits, as it does without VNNI instructions."""
    ones = torch.ones(16, 64, device="cpu")
    product = _Weights(ones, saturates=False).multiply((255 * ones).to(torch.uint8), 1 / 255, 0, None, torch.float32)
    return not torch.allclose(product, ones @ ones.T)
