"""A building is too large to encode at once. It is divided into tiles, each of which is treated as a cloud."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..runtime.transfers import download
from .floor import height_entropy
from .points import SAMPLE
from .sampling import spread
from .voxels import Voxels

MOST_VOXELS = 500_000  # that are encoded at once
_OWN_SHARE = 0.7  # of those are a tile's own, at most
_SHARE_WITH_MARGIN = 0.95  # the same with its margin
_MARGIN = 24  # voxels around a tile that are encoded with it, so that no seam shows
_CUT_LEEWAY = 10  # per cent of a part's voxels, by which a cut may stray from an even split

_SLOPE_STEPS = (0.006, 0.0015, 0.0004)  # from coarse to fine
_SLOPES_EACH_WAY = 6
_LEVEL_SHARE = 0.2  # a floor or ceiling has this share of the fullest layer's voxels
_LEVEL_CONTRAST = 3  # it also has this many times those of the median layer
_LOWEST_STOREY = 2.0  # m
_THINNEST_SLAB = 0.1  # m from a ceiling to the floor above it
_THICKEST_SLAB = 1.2  # m


class Tile(NamedTuple):
    """A part of one storey, with a margin around it."""

    points: np.ndarray  # flat indices into the cloud: first the tile's own, then its margin's from the inside out
    own: int  # how many of them are the tile's own


def needs_tiles(voxels: Voxels) -> bool:
    return len(voxels) > MOST_VOXELS


def tiles(voxels: Voxels) -> Iterator[Tile]:
    """Divide a cloud into tiles. Each point on the grid is one tile's own."""
    by_voxel = voxels.of_point.argsort(stable=True)
    starts = len(by_voxel) - voxels.counts.flip(0).cumsum(0).flip(0)  # the null voxel's points come first
    rows = torch.arange(1, len(voxels), device=by_voxel.device)
    heights = _level_heights(voxels.centroids[1:])
    storey = torch.bucketize(heights, heights.new_tensor(_storey_boundaries(heights, voxels.size)))
    for number in storey.unique():
        for own, margin in _divide(voxels.cells, rows[storey == number], rows[:0]):
            chosen = torch.cat([own, margin])
            counts = voxels.counts[chosen]
            offsets = (starts[chosen] - counts.cumsum(0) + counts).repeat_interleave(counts)
            points = by_voxel[offsets + torch.arange(len(offsets), device=offsets.device)]
            yield Tile(download(points)[0], own=int(counts[: len(own)].sum()))


def _level_heights(centroids: Tensor) -> Tensor:
    """Heights in whole voxels, along the direction that makes floors thinnest.

    Over the length of a building, a pose that is off by half a degree would blur a slab into its rooms.
    """
    sample = spread(centroids, SAMPLE)
    sample = sample - sample.median(0).values
    each_way = torch.arange(-_SLOPES_EACH_WAY, _SLOPES_EACH_WAY + 1, device=sample.device)
    slope = centroids.new_zeros(2)
    for step in _SLOPE_STEPS:
        slopes = slope + step * torch.cartesian_prod(each_way, each_way)
        heights = sample[:, 2] + slopes @ sample[:, :2].T
        slope = slopes[height_entropy(heights.sort().values, resolution=0.5).argmin()]
    return (centroids[:, 2] + centroids[:, :2] @ slope).floor().long()


def _storey_boundaries(heights: Tensor, voxel_size: float) -> list[int]:
    """The heights at which one storey ends and the next begins. They matter because models measure from the floor.

    Rooms' ceilings differ in height, so a boundary is the emptiest layer between one of them and a floor above it.
    """
    layers, counts = heights.unique(return_counts=True)
    is_level = (counts > _LEVEL_SHARE * counts.max()) & (counts > _LEVEL_CONTRAST * counts.median())
    surfaces = layers[is_level].tolist()
    count_at = Counter(dict(zip(layers.tolist(), counts.tolist(), strict=True)))
    top = max(count_at)
    boundaries = surfaces[:1]  # the lowest floor, which is dropped at the end
    for ceiling in surfaces:
        floor = max(layer for layer in surfaces if (layer - ceiling) * voxel_size <= _THICKEST_SLAB)
        is_between_storeys = min(ceiling - boundaries[-1], top - floor) * voxel_size >= _LOWEST_STOREY
        if is_between_storeys and (floor - ceiling) * voxel_size >= _THINNEST_SLAB:
            boundaries.append(min(range(ceiling, floor), key=count_at.__getitem__))
    return boundaries[1:]


def _divide(cells: Tensor, own: Tensor, others: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    """Split the rows `own` across the longer side of their floor plan, until each part is small enough.

    Yields each part's rows and those of its margin, which comes from the other parts and from `others`.
    """
    plan = cells[own, :2]
    beside = cells[others, :2]
    distance = torch.maximum(plan.amin(0) - beside, beside - plan.amax(0)).amax(1)
    near = distance <= _MARGIN
    parts = -(-len(own) // int(_OWN_SHARE * MOST_VOXELS))
    if parts == 1:
        margin = others[near][distance[near].argsort(stable=True)]
        yield own, margin[: int(_SHARE_WITH_MARGIN * MOST_VOXELS) - len(own)]
        return

    # The cut goes where the voxels are sparsest. By count alone, it would mostly run down the length of a wall.
    along, order = plan[:, plan.float().std(0).argmax()].sort(stable=True)
    per_cent = len(own) // 100
    even = len(own) * (parts // 2) // parts
    ranks = torch.arange(even - _CUT_LEEWAY * per_cent, even + _CUT_LEEWAY * per_cent + 1, device=own.device)
    cut = int(ranks[(along[ranks + per_cent] - along[ranks - per_cent]).argmax()])
    first, second = own[order].tensor_split([cut])
    yield from _divide(cells, first, torch.cat([second, others[near]]))
    yield from _divide(cells, second, torch.cat([first, others[near]]))
