"""Chunks of 2048 voxels: the unit of padding, and of work whose memory has to stay bounded.

Voxels are in Morton order, so each run of 2048 is a compact piece of the scene.
"""

from collections.abc import Callable, Sequence
from itertools import chain

import torch
from torch import Tensor

from ..runtime.graphs import Padded

CHUNK = 2048
BATCH = 32 * CHUNK  # rows that are worked on at once
CPU_BATCH = 4 * CHUNK  # rows that a CPU works on at once, so that intermediate results stay in its cache

_GRAPHED_CHUNKS = (4, 8, 16, 32, 64, 128)
_SHRINKS = (3, 2)  # From level to level, dense surfaces shrink by about four, and a lidar's rings by just over two.
_LEAST_ROWS = 128


def count_chunks(rows: int) -> int:
    return -(-rows // CHUNK)


def bucket(rows: int, unit: int = 32, bits: int = 2) -> int:
    """Round `rows` up to whole units with so many leading `bits`: for two, to 1, 2, 3, 4, 6, 8, 12, ... units.

    There are few such lengths, because oneDNN compiles its kernels anew for each shape.
    """
    step = min(2 * CHUNK, max(unit, 1 << max(0, (rows - 1).bit_length() - bits)))
    return max(64, -(-rows // step) * step)


def capacities(sizes: Sequence[int]) -> tuple[int, ...] | None:
    """Return the rows to which a GPU pads levels of these sizes, or None if they keep it busy without a graph.

    There are few choices, because each one needs graphs of its own.
    """
    choices = (
        tuple(max(_LEAST_ROWS, -(-chunks * CHUNK // shrink**depth // 64) * 64) for depth in range(len(sizes)))
        for chunks in _GRAPHED_CHUNKS
        for shrink in _SHRINKS
    )
    fitting = [rows for rows in choices if all(size <= most for size, most in zip(sizes, rows, strict=True))]
    return min(fitting, key=sum, default=None)


def pad_rows(rows: Tensor, length: int) -> Tensor:
    """Append zeros, which in an index table refer to the null row."""
    return Padded(rows, length).resolve()


def in_batches(function: Callable[..., Tensor], *tensors: Tensor, scale: float = 1) -> Tensor:
    """Apply a row-wise `function` to a batch of rows at a time. On a GPU, a sensor's frame fits in one batch.

    `scale` multiplies the length of a batch, for rows that take less memory than usual, or more.
    """
    most = int(scale * (CPU_BATCH if tensors[0].is_cpu else BATCH))
    if len(tensors[0]) <= most:
        return function(*tensors)
    results = (function(*batch) for batch in zip(*(t.split(most) for t in tensors), strict=True))
    first = next(results)
    if first.requires_grad:
        return torch.cat([first, *results])
    whole = first.new_empty(len(tensors[0]), *first.shape[1:])  # Each result is copied while it is still in the cache.
    for rows, result in zip(whole.split(most), chain([first], results), strict=True):
        rows.copy_(result)
    return whole
