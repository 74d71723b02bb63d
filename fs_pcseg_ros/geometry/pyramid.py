"""Ever coarser grids over the voxels, with each cell's relatives. Only occupied cells exist.

In every table, 0 means "no such cell": row 0 of each level is a null cell with no relatives.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ..runtime.graphs import NO_GRAPHS, Graphs, Padded
from .chunks import capacities, in_batches, pad_rows
from .constants import around, octants, per_device
from .voxels import BITS, DEPTH, Voxels

_WORD = 16  # The widest element that a tensor can have takes so many bytes.
_WIDE_ROW = 256  # A row of so many bytes keeps half of a warp busy.


class Level(NamedTuple):
    """The occupied cells of one grid, whose cells are twice as wide as those of the level before."""

    cells: Tensor  # (n, 3) integer coordinates, in this level's cells
    neighbours: Tensor  # (n, 27) rows of this level, in the order of `around`
    children: Tensor  # (n, 8) rows of the finer level; a column of 0 at the finest
    parent: Tensor  # (n,) a row of the coarser level; 0 at the coarsest


Pyramid = Sequence[Level]


def build_pyramid(voxels: Voxels, graphs: Graphs = NO_GRAPHS) -> Pyramid:
    """Build the levels over these voxels, from the finest to the coarsest, without waiting for the device."""
    sizes = voxels.level_sizes
    if not (graphs.is_active and (rows := capacities(sizes))):
        return _build(voxels.codes, voxels.cells, sizes)
    padded = graphs.run(_build, Padded(voxels.codes, rows[0]), Padded(voxels.cells, rows[0]), rows)
    return [Level(*(table[:size] for table in level)) for level, size in zip(padded, sizes, strict=True)]


def _build(codes: Tensor, finest: Tensor, rows: Sequence[int]) -> Pyramid:
    """Each level gets so many `rows`. Those that it does not need are null cells, as are voxels with the code 0."""
    exists = codes > 0
    cells = [finest]
    children = [codes.new_zeros(len(codes), 1, dtype=torch.int32)]
    parents = []
    slots = []  # each cell's place in its parent's table of children, flattened
    for length in rows[1:]:
        coarse = torch.where(exists, codes >> 3, -1)
        parent = (coarse != coarse.roll(1)).logical_and_(exists).cumsum(0).mul_(exists)
        slot = (parent * 8 + (codes & 7)).mul_(exists)
        own_rows = torch.arange(len(codes), dtype=torch.int32, device=codes.device).mul_(exists)
        table = own_rows.new_zeros(length * 8).scatter_(0, slot, own_rows).view(-1, 8)
        any_child = table.amax(1)
        cells.append(cells[-1].index_select(0, any_child) >> 1)
        children.append(table)
        parents.append(parent)
        slots.append(slot)
        codes, exists = coarse.index_select(0, any_child), any_child > 0

    levels = [Level(cells[-1], _search_neighbours(cells[-1], exists), children[-1], torch.zeros_like(codes))]
    for depth in reversed(range(DEPTH - 1)):
        neighbours = _inherit_neighbours(levels[0], slots[depth])
        levels.insert(0, Level(cells[depth], neighbours, children[depth], parents[depth]))
    return levels


def pad_pyramid(pyramid: Pyramid, rows: Sequence[int]) -> Pyramid:
    """Lengthen each level with null cells. No real cell refers to them, so they change no result."""
    return [Level(*(pad_rows(table, n) for table in level)) for level, n in zip(pyramid, rows, strict=True)]


def gather(values: Tensor, table: Tensor) -> Tensor:
    """(n, k * C): the rows of (m, C) `values` that each row of the (n, k) `table` names, side by side."""
    index, row_bytes = table.flatten(), values.shape[1] * values.element_size()
    if values.requires_grad:
        return values.index_select(0, index).view(len(table), -1)
    if row_bytes == _WORD or (values.is_cuda and row_bytes % _WORD == 0 and row_bytes < _WIDE_ROW):
        # Torch gives each row a call of its own on a CPU, and a thread block on a GPU. Single words are spared that.
        words = values.contiguous().view(torch.complex128)
        if (width := words.shape[1]) > 1:
            index = (index[:, None] * width + torch.arange(width, dtype=index.dtype, device=index.device)).flatten()
        return words.flatten().index_select(0, index).view(len(table), -1).view(values.dtype)
    # On a CPU, short float32 rows take a path that is five times slower than that of integers.
    raw = values.view(torch.int32) if values.dtype == torch.float32 else values
    return raw.index_select(0, index).view(len(table), -1).view(values.dtype)


def _search_neighbours(cells: Tensor, exists: Tensor) -> Tensor:
    """Find the table of neighbours by binary search."""

    def key(xyz: Tensor) -> Tensor:
        return (xyz[..., 0] << 2 * BITS) + (xyz[..., 1] << BITS) + xyz[..., 2]

    keys, order = key(cells).masked_fill_(~exists, torch.iinfo(torch.int64).max).sort()
    wanted = key(cells[:, None] + around(cells.device))
    found = torch.searchsorted(keys, wanted).clamp_max(len(keys) - 1)
    return (order[found] * (keys[found] == wanted) * exists[:, None]).int()


def _inherit_neighbours(coarse: Level, slots: Tensor) -> Tensor:
    """A cell's neighbours are children of its parent's neighbours, so no search is needed below the top."""
    uncles, cousins = _uncles(slots.device), _cousins(slots.device)

    def inherit(slot: Tensor) -> Tensor:
        parent, octant = slot[:, None] >> 3, slot[:, None] & 7
        beside = gather(coarse.neighbours, parent).gather(1, gather(uncles, octant))
        return gather(coarse.children, beside).gather(1, gather(cousins, octant))

    return in_batches(inherit, slots)


@per_device
def _uncles() -> Tensor:
    """(8, 8): for each octant, which of its parent's 27 neighbours hold its own."""
    corners = octants(torch.device("cpu"))
    return (corners[:, None] + corners) @ torch.tensor([9, 3, 1])


@per_device
def _cousins() -> Tensor:
    """(8, 27): for each octant and step, which of the 8 * 8 children of those lies there."""
    cpu = torch.device("cpu")
    target = octants(cpu)[:, None] + around(cpu)
    uncle = (target >> 1) + 1 - octants(cpu)[:, None]
    return (8 * uncle + (target & 1)) @ torch.tensor([4, 2, 1])
