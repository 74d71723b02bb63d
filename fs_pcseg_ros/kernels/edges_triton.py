"""Fuses the gather, the second layer and the maximum into one pass, so that no edge is ever stored."""

import torch
import triton
import triton.language as tl
from torch import Tensor, nn

from .edges import SLOPE

_ROWS = 64


def strongest_edges(theirs: Tensor, own: Tensor, neighbours: Tensor, norm: nn.Identity, second: nn.Linear) -> Tensor:
    blocks, points, count = neighbours.shape
    width = own.shape[1]
    result = torch.empty(blocks, points, width, dtype=torch.float16, device=own.device)
    inputs = (tensor.contiguous() for tensor in (theirs, own, neighbours, second.weight, second.bias))
    _strongest[triton.cdiv(points, _ROWS), blocks](*inputs, result, points, count, width, _ROWS, SLOPE)
    return result


@triton.jit(do_not_specialize=["points"])
def _strongest(
    theirs: tl.tensor,
    own: tl.tensor,
    neighbours: tl.tensor,
    weight: tl.tensor,
    bias: tl.tensor,
    result: tl.tensor,
    points: tl.tensor,
    COUNT: tl.constexpr,
    WIDTH: tl.constexpr,
    ROWS: tl.constexpr,
    SLOPE: tl.constexpr,
) -> None:
    first = tl.program_id(1).to(tl.int64) * points
    within, channels = tl.program_id(0) * ROWS + tl.arange(0, ROWS), tl.arange(0, WIDTH)
    rows, exists = first + within, within < points
    centre = tl.load(own + rows[:, None] * WIDTH + channels[None, :], exists[:, None], 0.0)
    matrix = tl.load(weight + channels[None, :] * WIDTH + channels[:, None]).to(tl.float16)

    strongest = tl.full((ROWS, WIDTH), float("-inf"), tl.float32)
    for rank in range(COUNT):
        other = first + tl.load(neighbours + rows * COUNT + rank, exists, 0)
        edge = centre + tl.load(theirs + other[:, None] * WIDTH + channels[None, :])
        strongest = tl.maximum(strongest, tl.dot(tl.maximum(edge, edge * SLOPE).to(tl.float16), matrix))
    strongest += tl.load(bias + channels)[None, :]
    activated = tl.maximum(strongest, strongest * SLOPE).to(tl.float16)
    tl.store(result + rows[:, None] * WIDTH + channels[None, :], activated, exists[:, None])
