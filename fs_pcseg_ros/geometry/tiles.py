"""A building is too large to encode at once. It is divided into tiles, each of which is treated as a cloud."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..runtime.device import download
from .points import SAMPLE
from .sampling import spread
from .voxels import Voxels

MOST_VOXELS = 500_000  # in one piece
_OWN, _WITH_MARGIN = 0.7, 0.95  # of those, at most
_MARGIN = 24  # voxels around a tile that are encoded with it, so that no seam shows
_NEAR = 16  # points of a sample, in order of height, whose spread measures its density
_STOREY, _THINNEST_SLAB, _THICKEST_SLAB = 2.0, 0.1, 1.2  # m


class Tile(NamedTuple):
    points: np.ndarray  # flat indices into the cloud: first the tile's own, then its margin's from the inside out
    own: int


def needs_tiles(voxels: Voxels) -> bool:
    return len(voxels) > MOST_VOXELS


def tiles(voxels: Voxels) -> Iterator[Tile]:
    """Each valid point is one tile's own."""
    by_voxel = voxels.of_point.argsort(stable=True)
    starts = len(by_voxel) - voxels.counts.flip(0).cumsum(0).flip(0)  # the null voxel's points come first
    rows = torch.arange(1, len(voxels), device=by_voxel.device)
    heights = _heights(voxels.centroids[1:])
    storey = torch.bucketize(heights, heights.new_tensor(_slabs(heights, voxels.size)))
    for number in storey.unique():
        for own, margin in _divide(voxels.cells, rows[storey == number], rows[:0]):
            chosen = torch.cat([own, margin])
            counts = voxels.counts[chosen]
            offsets = (starts[chosen] - counts.cumsum(0) + counts).repeat_interleave(counts)
            points = by_voxel[offsets + torch.arange(len(offsets), device=offsets.device)]
            yield Tile(download(points)[0], int(counts[: len(own)].sum()))


def _heights(centroids: Tensor) -> Tensor:
    """In whole voxels, along the direction that makes floors thinnest. Over a building, half a degree is a slab."""
    sample, slope = spread(centroids, SAMPLE), centroids.new_zeros(2)
    sample = sample - sample.median(0).values
    for step in (0.006, 0.0015, 0.0004):
        slopes = slope + step * torch.cartesian_prod(*[torch.arange(-6, 7, device=slope.device)] * 2)
        heights = (sample[:, 2] + slopes @ sample[:, :2].T).sort().values
        gaps = heights[:, _NEAR:] - heights[:, :-_NEAR]
        slope = slopes[(gaps + 0.5).log().sum(1).argmin()]  # the least entropy
    return (centroids[:, 2] + centroids[:, :2] @ slope).floor().long()


def _slabs(heights: Tensor, size: float) -> list[int]:
    """The heights at which one storey ends and the next begins. Models measure from the floor.

    Rooms' ceilings differ in height, so the slab is the emptiest layer between one of them and a floor above it.
    """
    levels, counts = heights.unique(return_counts=True)
    flat = levels[(counts > 0.2 * counts.max()) & (counts > 3 * counts.median())].tolist()
    count_at, cuts = Counter(dict(zip(levels.tolist(), counts.tolist(), strict=True))), flat[:1]
    for ceiling in flat:
        floor = max(level for level in flat if (level - ceiling) * size <= _THICKEST_SLAB)
        if (
            min(ceiling - cuts[-1], max(count_at) - floor) * size >= _STOREY
            and (floor - ceiling) * size >= _THINNEST_SLAB
        ):
            cuts.append(min(range(ceiling, floor), key=count_at.__getitem__))
    return cuts[1:]


def _divide(cells: Tensor, own: Tensor, others: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    """Split `own` across the longer side of its floor plan, until it is small enough. Each part gets its margin."""
    plan, beside = cells[own, :2], cells[others, :2]
    distance = torch.maximum(plan.amin(0) - beside, beside - plan.amax(0)).amax(1)
    near = distance <= _MARGIN
    if (parts := -(-len(own) // int(_OWN * MOST_VOXELS))) == 1:
        yield own, others[near][distance[near].argsort(stable=True)[: int(_WITH_MARGIN * MOST_VOXELS) - len(own)]]
        return
    along, order = plan[:, plan.float().std(0).argmax()].sort(stable=True)
    # The cut goes where there is least. By count alone it would mostly run down the length of a wall.
    unit, even = len(own) // 100, len(own) * (parts // 2) // parts
    ranks = torch.arange(even - 10 * unit, even + 10 * unit + 1, device=own.device)
    first, second = own[order].tensor_split([int(ranks[(along[ranks + unit] - along[ranks - unit]).argmax()])])
    yield from _divide(cells, first, torch.cat([second, others[near]]))
    yield from _divide(cells, second, torch.cat([first, others[near]]))
