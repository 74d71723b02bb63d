"""Ever coarser grids over the voxels, with each cell's relatives. Only occupied cells exist.

In every table, 0 means "no such cell": row 0 of each level is a null cell with no relatives.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from .chunks import in_batches, pad_rows
from .constants import around, octants, per_device
from .voxels import BITS, Voxels

DEPTH = 6  # cells of 1, 2, 4, ... 32 voxels


class Level(NamedTuple):
    """The occupied cells of one grid, whose cells are twice as wide as those of the level before."""

    cells: Tensor  # (n, 3) integer coordinates, in this level's cells
    neighbours: Tensor  # (n, 27) rows of this level, in the order of `around`
    children: Tensor  # (n, 8) rows of the finer level; a column of 0 at the finest
    parent: Tensor  # (n,) a row of the coarser level; 0 at the coarsest

    @classmethod
    def empty(cls, depth: int, device: torch.device) -> "Level":
        """A level with nothing but the null cell."""
        cells = torch.zeros(1, 3, dtype=torch.int64, device=device)
        return cls(
            cells=cells,
            neighbours=cells.new_zeros(1, 27, dtype=torch.int32),
            children=cells.new_zeros(1, 8 if depth else 1, dtype=torch.int32),
            parent=cells[:, 0],
        )


Pyramid = Sequence[Level]


def build_pyramid(voxels: Voxels) -> Pyramid:
    """The levels over these voxels, from the finest to the coarsest."""
    codes = voxels.codes
    cells = [voxels.cells]
    children = [codes.new_zeros(len(codes), 1, dtype=torch.int32)]
    parents = []
    slots = []  # each cell's place in its parent's table of children, flattened
    for _ in range(DEPTH - 1):
        coarse = codes >> 3
        coarse[:1] = -1  # the null cell stays alone
        coarse, parent = coarse.unique_consecutive(return_inverse=True)
        slot = parent * 8 + (codes & 7)
        rows = torch.arange(len(codes), dtype=torch.int32, device=codes.device)
        table = rows.new_zeros(len(coarse) * 8).scatter_(0, slot, rows).view(-1, 8)
        cells.append(cells[-1].index_select(0, table.amax(1)) >> 1)
        children.append(table)
        parents.append(parent)
        slots.append(slot)
        codes = coarse

    levels = [Level(cells[-1], _search_neighbours(cells[-1]), children[-1], torch.zeros_like(codes))]
    for depth in reversed(range(DEPTH - 1)):
        neighbours = _inherit_neighbours(levels[0], slots[depth])
        levels.insert(0, Level(cells[depth], neighbours, children[depth], parents[depth]))
    return levels


def pad_pyramid(pyramid: Pyramid, rows: Sequence[int]) -> Pyramid:
    """Lengthen each level with null cells. No real cell refers to them, so they change no result."""
    return [Level(*(pad_rows(table, n) for table in level)) for level, n in zip(pyramid, rows, strict=True)]


def gather(values: Tensor, table: Tensor) -> Tensor:
    """(n, k * C): the rows of (m, C) `values` that each row of the (n, k) `table` names, side by side."""
    # Copied as plain bytes: on the CPU, short float32 rows otherwise take a path that is five times slower.
    raw = values.view(torch.int32) if values.dtype == torch.float32 and not values.requires_grad else values
    rows = raw.index_select(0, table.flatten()).view(len(table), -1)
    return rows if raw is values else rows.view(torch.float32)


def _search_neighbours(cells: Tensor) -> Tensor:
    """The table of neighbours, by binary search."""

    def key(xyz: Tensor) -> Tensor:
        return (xyz[..., 0] << 2 * BITS) + (xyz[..., 1] << BITS) + xyz[..., 2]

    keys, order = key(cells[1:]).sort()
    wanted = key(cells[:, None] + around(cells.device))
    found = torch.searchsorted(keys, wanted).clamp_max(len(keys) - 1)
    neighbours = ((order[found] + 1) * (keys[found] == wanted)).int()
    neighbours[0] = 0
    return neighbours


def _inherit_neighbours(coarse: Level, slots: Tensor) -> Tensor:
    """A cell's neighbours are children of its parent's neighbours, so no search is needed below the top."""
    choice = _cousins(slots.device)

    def of_all_children(neighbours: Tensor) -> Tensor:
        return gather(coarse.children, neighbours).gather(1, choice.expand(len(neighbours), -1))

    return in_batches(of_all_children, coarse.neighbours).view(-1, 27).index_select(0, slots)


@per_device
def _cousins() -> Tensor:
    """(8 * 27,): for each octant and step, which of the 27 * 8 children around the parent lies there."""
    cpu = torch.device("cpu")
    target = (octants(cpu)[:, None] + around(cpu)).view(-1, 3)
    return ((target >> 1) + 1) @ torch.tensor([72, 24, 8]) + (target & 1) @ torch.tensor([4, 2, 1])
