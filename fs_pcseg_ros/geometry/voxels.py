"""Voxel downsampling. Only occupied voxels are kept, in Morton order.

Row 0 of every array is the null voxel. It takes the points that are invalid or beyond the grid, and gets no label.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from ..runtime.device import exact_product
from ..runtime.transfers import to_host
from .floor import floor_height, top_height
from .points import Points, Sample
from .units import wrong_unit

BITS = 21  # for each axis; at 1 cm, the grid reaches 10 km each way
_HALF = 1 << (BITS - 1)
_REACH = _HALF - 2  # voxels from the grid's origin; this leaves room for every voxel's neighbours
_STEP_BITS = 8  # positions in a voxel are summed as integers, which gives the same sum in any order on any device
_STEPS = 1 << _STEP_BITS
_CPU_POINTS = 1 << 17  # A CPU works on so many at once, which keeps a large cloud's arrays in its cache.
_GRAPHED_VOXELS = 1 << 16  # A GPU makes room for so many before it knows their number.

DEPTH = 6  # The pyramid has cells of 1, 2, 4, ... 32 voxels.


class Grid(NamedTuple):
    """Where the voxels lie. A stream keeps one grid for several frames of a still scene."""

    size: float  # m
    rotation: Tensor  # (3, 3) from the cloud's frame to the grid's
    shift: Tensor  # (3,) where `middle` is on the grid, in voxels
    middle: Tensor  # (3,) of the cloud that it was laid for

    def shift_for(self, middle: Tensor) -> Tensor:
        """(3,): where another cloud's middle is on the grid, in voxels."""
        return self.shift + self.rotation @ (middle - self.middle).float() / self.size

    def codes_of(self, sample: Sample) -> Tensor:
        """The Morton code of each sample point's voxel, or -1 for a point beyond the grid."""
        cells = sample.offsets @ self.rotation.T / self.size + self.shift_for(sample.middle)
        on_grid = cells.abs().amax(1) < _REACH
        cells = torch.where(on_grid[:, None], cells, 0).floor_().long()
        return torch.where(on_grid, _morton(cells + _HALF), -1)


@dataclass(frozen=True)
class Voxels:
    """A cloud's occupied voxels, and the way back to its points."""

    grid: Grid
    shift: Tensor  # (3,) where this cloud's middle is on the grid, in voxels
    codes: Tensor  # (V,) Morton codes, ascending
    cells: Tensor  # (V, 3) integer coordinates
    centroids: Tensor  # (V, 3) grid coordinates, in voxels; the floor is at z = 1/2
    rgb: Tensor | None  # (V, 3) mean colour, 0 to 1
    counts: Tensor  # (V,) points in each
    of_point: Tensor  # (N,) each input point's voxel
    top: Tensor  # () the z of the cloud's highest surface
    level_sizes: tuple[int, ...]  # the rows of each level of the pyramid over them, from V on
    host_grid: Grid  # the same as `grid`, on the host

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def size(self) -> float:
        return self.grid.size

    @property
    def rotation(self) -> Tensor:
        return self.grid.rotation

    def to_grid(self, relative: Tensor) -> Tensor:
        """Grid coordinates of (..., 3) points that are given relative to the cloud's middle."""
        return exact_product(relative, self.rotation.T) / self.size + self.shift

    def mean(self, values: Tensor) -> Tensor:
        """(V,): the mean over each voxel of (N,) integers, one a point."""
        return torch.zeros_like(self.counts).scatter_add_(0, self.of_point, values) / self.counts.clamp_min(1)

    def share(self, mask: Tensor) -> Tensor:
        """(V,): how much of each voxel the (N,) `mask` covers."""
        covered = self.mean(mask.long())
        covered[0] = 0
        return covered


class _Binned(NamedTuple):
    """The tensors of `Voxels`. There may be unused rows at their ends."""

    shift: Tensor
    codes: Tensor
    cells: Tensor
    centroids: Tensor
    rgb: Tensor | None
    counts: Tensor
    of_point: Tensor
    top: Tensor
    level_sizes: Tensor


def lay_grid(points: Points, rotation: Tensor, size: float) -> Grid:
    """Lay a grid around the cloud's middle that has the floor halfway up a layer of voxels."""
    floor = points.graphs.run(floor_height, points.sample, rotation[2]) / size
    return Grid(size, rotation, torch.nn.functional.pad(-floor[None], (2, 0)) + 0.5, points.middle)


def voxelise(points: Points, grid: Grid, coloured: bool) -> Voxels:
    """Gather the points into the grid's voxels. A camera's frame waits for the device once.

    Raises:
        InputError: if every point is beyond the grid.
    """
    inputs = points.given, points.valid, points.rgb if coloured else None, points.sample, points.middle, grid
    has_room = points.graphs.is_active and points.is_organised
    if has_room:
        binned = points.graphs.run(_bin, *inputs, _GRAPHED_VOXELS)
        level_sizes, host_grid = to_host((binned.level_sizes, grid))
        has_room = int(level_sizes[0]) < _GRAPHED_VOXELS
    if not has_room:
        binned = _bin(*inputs, None)
        level_sizes, host_grid = to_host((binned.level_sizes, grid))
    count = int(level_sizes[0])
    if count == 1:
        raise wrong_unit(f"all of its points would be over {_REACH * grid.size:,.0f} m from its middle")
    return Voxels(
        grid=grid,
        shift=binned.shift,
        codes=binned.codes[:count],
        cells=binned.cells[:count],
        centroids=binned.centroids[:count],
        rgb=None if binned.rgb is None else binned.rgb[:count],
        counts=binned.counts[:count],
        of_point=binned.of_point,
        top=binned.top,
        level_sizes=tuple(level_sizes.tolist()),
        host_grid=host_grid,
    )


def _bin(
    given: Tensor, valid: Tensor, rgb: Tensor | None, sample: Tensor, middle: Tensor, grid: Grid, rows: int | None
) -> _Binned:
    """Without a fixed number of `rows`, this waits for the number of voxels. With too few, all of them are filled."""
    shift = grid.shift_for(middle)
    top = top_height(sample, grid.rotation[2]) / grid.size + shift[2]
    batch = _CPU_POINTS if given.is_cpu else len(given)
    located = [_locate(*part, middle, grid, shift) for part in zip(given.split(batch), valid.split(batch), strict=True)]

    # Consecutive points of a sensor mostly share a voxel, so where it can, the sort is given one key a run.
    keys, run_of_point = torch.cat([valid.new_zeros(1, dtype=torch.long), *(keys for keys, _ in located)]), None
    if rows is None:
        keys, run_of_point = keys.unique_consecutive(return_inverse=True)
    keys, key_of_run = keys.unique(return_inverse=True) if rows is None else _unique_in_rows(keys, rows)
    cells = torch.stack([keys >> 2 * BITS, keys >> BITS, keys], 1) & (1 << BITS) - 1
    codes, order = _morton(cells).sort()
    rank = torch.empty_like(order).scatter_(0, order, torch.arange(len(order), device=order.device))
    of_run = rank.index_select(0, key_of_run)
    of_point = of_run[1:] if run_of_point is None else of_run.index_select(0, run_of_point[1:])
    cells = cells[order] - _HALF
    cells[:1] = 0

    # Each voxel sums its points' positions within it, their number, and their colours.
    sums = codes.new_zeros(4 if rgb is None else 7, len(codes))
    for number, (voxel, (_, within)) in enumerate(zip(of_point.split(batch), located, strict=True)):
        values = codes.new_ones(len(sums), len(voxel))
        values[:3] = within
        if rgb is not None:
            values[4:] = rgb[number * batch : (number + 1) * batch].T
        sums.scatter_add_(1, voxel.expand_as(values), values)
    sums[:, :1] = 0
    counts = sums[3].clone()
    means = (sums * (1 / counts.clamp_min(1))).T
    centroids = cells + (means[:, :3] + 0.5) / _STEPS
    colours = None if rgb is None else means[:, 4:] / 255
    return _Binned(shift, codes, cells, centroids, colours, counts, of_point, top, _level_sizes(codes, counts))


def _locate(given: Tensor, valid: Tensor, middle: Tensor, grid: Grid, shift: Tensor) -> tuple[Tensor, Tensor]:
    """Return each point's voxel as a key, which is 0 for the null voxel, and its (3, n) steps within that voxel."""
    limit = _REACH * _STEPS
    by_axis = torch.sub(given.T, middle[:, None], out=shift.new_empty(3, len(given)))  # The product is faster so.
    steps = exact_product(grid.rotation * (_STEPS / grid.size), by_axis).add_(shift[:, None] * _STEPS)
    on_grid = (steps.nan_to_num_(limit).clamp_(-limit, limit).abs().amax(0) < limit) & valid
    steps = steps.floor_().int()
    within = steps.to(torch.uint8)  # This keeps the lowest `_STEP_BITS`.
    x, y, z = steps.bitwise_right_shift_(_STEP_BITS).add_(_HALF)
    return x.long().bitwise_left_shift_(BITS).add_(y).bitwise_left_shift_(BITS).add_(z).mul_(on_grid), within


def _unique_in_rows(keys: Tensor, rows: int) -> tuple[Tensor, Tensor]:
    """The same as `unique` with its inverse, but in a fixed number of rows. Unused ones hold the largest key."""
    ascending, order = keys.sort()
    row = (ascending.diff(prepend=ascending[:1]) != 0).cumsum(0).clamp_max_(rows - 1)
    distinct = keys.new_full((rows,), torch.iinfo(keys.dtype).max).scatter_(0, row, ascending)
    return distinct, torch.empty_like(row).scatter_(0, order, row)


def _level_sizes(codes: Tensor, counts: Tensor) -> Tensor:
    """(DEPTH,): the cells of each level, with the null cell. Two codes share a cell if only their low bits differ."""
    differences = (codes[2:] ^ codes[1:-1]) * (counts[2:] > 0)
    low_bits = 3 * torch.arange(DEPTH, device=codes.device)[:, None]
    return 1 + (counts[1:2] > 0).sum() + (differences >> low_bits > 0).sum(1)


def _morton(cells: Tensor) -> Tensor:
    """Interleave the bits of (n, 3) coordinates. Cells that are near in this order are near in space."""
    for shift, mask in (
        (32, 0x001F00000000FFFF),
        (16, 0x001F0000FF0000FF),
        (8, 0x100F00F00F00F00F),
        (4, 0x10C30C30C30C30C3),
        (2, 0x1249249249249249),
    ):
        cells = (cells | cells << shift) & mask
    return cells[:, 0] << 2 | cells[:, 1] << 1 | cells[:, 2]
