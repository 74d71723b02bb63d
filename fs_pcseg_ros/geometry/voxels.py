"""Voxel downsampling. Only occupied voxels are kept, in Morton order.

Row 0 of every array is the null voxel. It takes the points that are invalid or beyond the grid, and gets no label.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from .floor import floor_height, top_height
from .points import Points
from .units import wrong_unit

BITS = 21  # for each axis; at 1 cm, the grid reaches 10 km each way
_HALF = 1 << (BITS - 1)
_REACH = _HALF - 2  # voxels from the grid's origin; this leaves room for every voxel's neighbours
_STEP_BITS = 8  # positions in a voxel are summed as integers, which gives the same sum in any order on any device
_STEPS = 1 << _STEP_BITS


class Grid(NamedTuple):
    """Where the voxels lie. A stream keeps one grid for several frames of a still scene."""

    size: float  # m
    rotation: Tensor  # (3, 3) from the cloud's frame to the grid's
    shift: Tensor  # (3,) where `middle` is on the grid, in voxels
    middle: Tensor  # (3,) of the cloud that it was laid for

    def shift_for(self, points: Points) -> Tensor:
        """(3,): where the middle of `points` is on the grid, in voxels."""
        if points.middle is self.middle:
            return self.shift
        return self.shift + self.rotation @ (points.middle - self.middle).float() / self.size

    def codes_of_sample(self, points: Points) -> Tensor:
        """The Morton code of each sample point's voxel, or -1 for a point beyond the grid."""
        cells = points.sample @ self.rotation.T / self.size + self.shift_for(points)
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
        return relative @ self.rotation.T / self.size + self.shift

    def mean(self, values: Tensor) -> Tensor:
        """(V,): the mean over each voxel of (N,) integers, one a point."""
        return torch.zeros_like(self.counts).scatter_add_(0, self.of_point, values) / self.counts.clamp_min(1)

    def share(self, mask: Tensor) -> Tensor:
        """(V,): how much of each voxel the (N,) `mask` covers."""
        covered = self.mean(mask.long())
        covered[0] = 0
        return covered


def lay_grid(points: Points, rotation: Tensor, size: float) -> Grid:
    """A grid around the cloud's middle that has the floor halfway up a layer of voxels."""
    floor = floor_height(points.sample, rotation[2]) / size
    return Grid(size, rotation, torch.nn.functional.pad(-floor[None], (2, 0)) + 0.5, points.middle)


def voxelise(points: Points, grid: Grid, coloured: bool) -> Voxels:
    """Gather the points into the grid's voxels.

    Raises:
        InputError: if every point is beyond the grid.
    """
    shift = grid.shift_for(points)
    top = top_height(points.sample, grid.rotation[2]) / grid.size + shift[2]
    limit = _REACH * _STEPS
    steps = points.transformed(grid.rotation * (_STEPS / grid.size), shift * _STEPS).nan_to_num_(limit)
    on_grid = (steps.clamp_(-limit, limit).abs().amax(0) < limit) & points.valid
    steps = steps.floor_().int()
    within = steps & _STEPS - 1
    x, y, z = steps.bitwise_right_shift_(_STEP_BITS).add_(_HALF)
    keys = x.long().bitwise_left_shift_(BITS).add_(y).bitwise_left_shift_(BITS).add_(z).mul_(on_grid)

    # Consecutive points of a sensor mostly share a voxel, so the sort is given one key a run.
    runs, run_of_point = torch.cat([keys.new_zeros(1), keys]).unique_consecutive(return_inverse=True)
    keys, voxel_of_run = runs.unique(return_inverse=True)
    if len(keys) == 1:
        raise wrong_unit(f"all of its points would be over {_REACH * grid.size:,.0f} m from its middle")
    cells = torch.stack([keys >> 2 * BITS, keys >> BITS, keys], 1) & (1 << BITS) - 1
    codes, order = _morton(cells).sort()
    rank = torch.empty_like(order).scatter_(0, order, torch.arange(len(order), device=order.device))
    of_point = rank[voxel_of_run].index_select(0, run_of_point[1:])
    cells = cells[order] - _HALF
    cells[0] = 0

    def total(values: Tensor) -> Tensor:
        """(V, C): the sum over each voxel of (C, N) integers."""
        values = values.to(torch.long, memory_format=torch.contiguous_format)
        return values.new_zeros(len(values), len(codes)).scatter_add_(1, of_point.expand_as(values), values).T

    counts = total(on_grid[None])[:, 0]
    per_point = (1 / counts.clamp_min(1) * (counts > 0))[:, None]
    centroids = cells + (total(within) * per_point + 0.5) / _STEPS
    rgb = total(points.rgb.T) * per_point / 255 if coloured and points.rgb is not None else None
    return Voxels(grid, shift, codes, cells, centroids, rgb, counts, of_point, top)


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
