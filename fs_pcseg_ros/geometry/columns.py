"""The papers' blocks: columns of a scene, unbounded in height, as chunks of at most 2048 points."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import NamedTuple

import torch
from torch import Tensor

from .chunks import BATCH, CHUNK

CHANNELS = 9  # of a block's inputs
NO_COLOUR = 0.5  # the grey that stands in for missing colour
_MOST_BYTES = 512 << 20  # A batch may need so many, unless it is a single block.


class Blocks(NamedTuple):
    """A batch of network inputs. Padding follows a block's real points and repeats them, so it changes no extreme."""

    inputs: Tensor  # (..., n, 9): xyz from the block's corner, in block widths; rgb; xyz scaled to the block's extent
    valid: Tensor  # (..., n)
    thinning: int = 1  # coarse training divides the numbers of points and of neighbours by this

    @classmethod
    def of(cls, xyz: Tensor, rgb: Tensor | None, valid: Tensor, thinning: int = 1) -> "Blocks":
        within = from_corner(xyz)
        scaled = within / within.amax(-2, keepdim=True).clamp_min(1e-3)
        return cls(
            torch.cat([xyz, torch.full_like(xyz, NO_COLOUR) if rgb is None else rgb, scaled], -1), valid, thinning
        )

    def flatten(self) -> "Blocks":
        return Blocks(self.inputs.flatten(0, -3), self.valid.flatten(0, -2), self.thinning)

    def split(self, count: int) -> tuple["Blocks", "Blocks"]:
        """The first `count` blocks of each episode, and the others."""
        first = Blocks(self.inputs[:, :count], self.valid[:, :count], self.thinning)
        return first, Blocks(self.inputs[:, count:], self.valid[:, count:], self.thinning)


def from_corner(xyz: Tensor) -> Tensor:
    return xyz - xyz.amin(-2, keepdim=True)


class Columns:
    """A cloud's voxels, by column. A column that overfills a chunk is split into several uniform samples."""

    def __init__(self, centroids: Tensor, width: float) -> None:
        """`centroids` and `width` are in voxels. Row 0 is the null voxel."""
        self.xyz = centroids / width
        x, y = from_corner(self.xyz[1:])[:, :2].long().unbind(1)
        shuffled = _scramble(centroids[1:].floor().long()).argsort(stable=True)
        keys, by_column = (x << 32 | y)[shuffled].sort(stable=True)
        self._order = shuffled[by_column] + 1
        sizes = keys.unique_consecutive(return_counts=True)[1].tolist()
        self._sizes = [(size + i) // parts for size in sizes for parts in [-(-size // CHUNK)] for i in range(parts)]

    def __len__(self) -> int:
        return len(self._sizes)

    def chunk_of_voxel(self) -> Tensor:
        sizes = self._order.new_tensor(self._sizes)
        return sizes.new_full((len(self.xyz),), -1).index_copy_(0, self._order, torch.repeat_interleave(sizes))

    def batches(
        self, rgb: Tensor | None = None, bytes_per_block: Callable[[int], int] = lambda points: 1
    ) -> Iterator[tuple[Tensor, Blocks]]:
        """Chunks of like length, with their (B, n) voxels.

        A CPU is fastest on what fits its cache, and a GPU on few batches. `bytes_per_block` says how much memory
        the caller will need for a block of so many points.
        """
        step, most = (CHUNK // 4, BATCH) if self.xyz.is_cuda else (CHUNK // 16, CHUNK)
        lengths = (step, CHUNK) if self.xyz.is_cuda else range(step, CHUNK + 1, step)
        sizes = self._order.new_tensor(self._sizes)
        starts = sizes.cumsum(0) - sizes
        by_size, done = sizes.argsort(stable=True), 0
        for length, alike in groupby(lengths[bisect_left(lengths, size)] for size in sorted(self._sizes)):
            count = len(list(alike))
            position = torch.arange(length, device=sizes.device)
            blocks = max(1, min(most // length, _MOST_BYTES // bytes_per_block(length)))
            for chunks in by_size[done : done + count, None].split(blocks):
                rows = self._order[starts[chunks] + position % sizes[chunks]]
                colour = None if rgb is None else rgb[rows]
                yield rows, Blocks.of(from_corner(self.xyz[rows]), colour, position < sizes[chunks])
            done += count


def _scramble(cells: Tensor) -> Tensor:
    """A hash of each cell. Sorting by it gives a repeatable order that looks as random as the order in training."""
    mixed = torch.zeros_like(cells[:, 0])
    for coordinate in cells.unbind(1):
        mixed = (mixed + coordinate) * 0x45D9F3B & 0xFFFFFFFF
        mixed = (mixed ^ mixed >> 16) * 0x45D9F3B & 0xFFFFFFFF
    return mixed
