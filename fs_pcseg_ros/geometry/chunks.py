"""Chunks of 2048 voxels: the unit of padding, and of work whose memory has to stay bounded.

Voxels are in Morton order, so each run of 2048 is a compact piece of the scene.
"""

from collections.abc import Callable

import torch
from torch import Tensor

CHUNK = 2048
BATCH = 32 * CHUNK  # rows that are worked on at once
CPU_BATCH = 2 * CHUNK  # rows that a CPU works on at once, so that intermediate results stay in its cache


def count_chunks(rows: int) -> int:
    return -(-rows // CHUNK)


def bucket(rows: int, unit: int = 32) -> int:
    """The padded length for `rows`: 1, 2, 3, 4, 6, 8, 12, ... units, and then whole batches.

    There are few such lengths, because oneDNN compiles its kernels anew for each shape.
    """
    step = min(CPU_BATCH, max(unit, 1 << max(0, (rows - 1).bit_length() - 2)))
    return max(64, -(-rows // step) * step)


def pad_rows(rows: Tensor, length: int) -> Tensor:
    """Append zeros, which in an index table refer to the null row."""
    return torch.nn.functional.pad(rows, (0, 0) * (rows.dim() - 1) + (0, length - len(rows)))


def in_batches(function: Callable[..., Tensor], *tensors: Tensor) -> Tensor:
    """Apply a row-wise `function` to a batch of rows at a time. On a GPU, a sensor's frame fits in one batch."""
    most = CPU_BATCH if tensors[0].is_cpu else BATCH
    if len(tensors[0]) <= most:
        return function(*tensors)
    return torch.cat([function(*batch) for batch in zip(*(t.split(most) for t in tensors), strict=True)])
