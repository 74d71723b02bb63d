"""A distance and its column are packed into one integer, so a minimum finds both and no matrix is ever stored."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from ..errors import InputError

_ROWS, _LANES = 64, 64


def nearest(points: Tensor, valid: Tensor, count: int) -> Tensor:
    blocks, length, width = points.shape
    count, padded = min(count, length), max(16, triton.next_power_of_2(width))
    if count > _LANES:
        raise InputError(f"the kernel finds at most {_LANES} neighbours")
    # Near the origin, float16 keeps more digits. The lengths are of the rounded points, so that they cancel exactly.
    near = torch.nn.functional.pad((points.float() - points[:, :1]).half(), (0, padded - width)).contiguous()
    lengths = near.float().square().sum(2).masked_fill_(~valid, 1e30)
    found = torch.empty(blocks, length, count, dtype=torch.int32, device=points.device)
    grid = triton.cdiv(length, _ROWS), blocks
    _search[grid](near, lengths, found, length, (length - 1).bit_length(), count, padded, _ROWS, _LANES)
    return found


@triton.jit(do_not_specialize=["length", "index_bits"])
def _search(
    points: tl.tensor,
    lengths: tl.tensor,
    found: tl.tensor,
    length: tl.tensor,
    index_bits: tl.tensor,
    COUNT: tl.constexpr,
    WIDTH: tl.constexpr,
    ROWS: tl.constexpr,
    LANES: tl.constexpr,
) -> None:
    first = tl.program_id(1).to(tl.int64) * length
    rows, channels = tl.program_id(0) * ROWS + tl.arange(0, ROWS), tl.arange(0, WIDTH)
    own = tl.load(points + (first + rows)[:, None] * WIDTH + channels[None, :], (rows < length)[:, None], 0.0)
    own_length = tl.sum(own.to(tl.float32) * own.to(tl.float32), 1)
    index_mask = (1 << index_bits) - 1

    best = tl.full((ROWS, LANES), 0x7FFFFFFF, tl.int32)
    second = tl.full((ROWS, LANES), 0x7FFFFFFF, tl.int32)
    for start in range(0, length, LANES):
        columns = start + tl.arange(0, LANES)
        exists = columns < length
        theirs = tl.load(points + (first + columns)[None, :] * WIDTH + channels[:, None], exists[None, :], 0.0)
        their_length = tl.load(lengths + first + columns, exists, 1e35)
        distance = tl.maximum(own_length[:, None] + their_length[None, :] - 2 * tl.dot(own, theirs), 0.0)
        key = (distance.to(tl.int32, bitcast=True) & ~index_mask) | columns[None, :]  # Such floats sort as integers.
        second = tl.minimum(second, tl.maximum(best, key))
        best = tl.minimum(best, key)

    for rank in range(COUNT):
        least = tl.min(best, 1)
        tl.store(found + (first + rows) * COUNT + rank, least & index_mask, rows < length)
        taken = best == least[:, None]
        best = tl.where(taken, second, best)
        second = tl.where(taken, 0x7FFFFFFF, second)
