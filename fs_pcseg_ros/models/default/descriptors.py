"""Local geometry of every cell of the pyramid: what the shape network reads instead of coordinates."""

from itertools import accumulate

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from ...geometry.chunks import in_batches
from ...geometry.constants import around, octants, per_device
from ...geometry.planes import Planes, apply, fit_planes, moments
from ...geometry.prepare import Prepared
from ...geometry.pyramid import Level, Pyramid, gather
from ...runtime.dense import exact_dense

CHANNELS = 32
FACING = slice(12, 18)  # the channels that hold n n^T, for the normal n


def describe(pyramid: Pyramid, centroids: Tensor, top: Tensor, voxel_size: Tensor, dtype: torch.dtype) -> list[Tensor]:
    """(n, CHANNELS) for each level, from the 3x3x3 cells around each cell. Every voxel weighs the same.

    All levels are laid end to end and described at once, since most of them are too small to keep a device busy.
    """
    device, sizes = centroids.device, [len(level.cells) for level in pyramid]
    own = [_own_moments(centroids, pyramid[0])]
    for level in pyramid[1:]:
        own.append(_sum_moments(own[-1], level.children, _from_children(device)).mul_(_halving(device)))
    boxes = [_sum_moments(m, level.neighbours, _from_around(device)) for m, level in zip(own, pyramid, strict=True)]
    box, offset = torch.cat([b.T for b in boxes], 1), _centroid(torch.cat([m[:, :4].T for m in own], 1))

    starts = [0, *accumulate(sizes)]
    coarsest = torch.arange(starts[-2], starts[-1], device=device)  # these are their own parents
    parent = torch.cat([*(level.parent + start for level, start in zip(pyramid, starts[1:-1], strict=False)), coarsest])
    span = torch.cat([top.new_full((size,), 2.0**depth) for depth, size in enumerate(sizes)])  # voxels across a cell
    centre = torch.cat([level.cells.T for level in pyramid], 1) + 0.5
    fit = fit_planes(box, blur=1e-4 / span)
    position, middle = (centre + offset) * span, (centre + fit.mean) * span

    # A scan doesn't say which side of a surface is the air. The side with more of the scene around it is.
    root = grandparent = parent.index_select(0, parent)
    for _ in range(len(pyramid) - 3):
        root = parent.index_select(0, root)
    normal = apply(fit.facing, apply(fit.facing, _columns(middle, root) - position))
    normal = normal * (normal.square().sum(0) + 1).rsqrt()

    # A cell is compared with its own plane, its parent's and its grandparent's.
    planes = torch.cat([middle, normal])
    above = torch.stack([planes, _columns(planes, parent), _columns(planes, grandparent)])
    relief = ((position - above[:, :3]) * above[:, 3:]).sum(1)
    height = position[2] - 0.5
    heights = _squash(torch.stack([height * voxel_size, height / 2, (top - position[2]) / 6]))
    scalars = [
        (box[0] / (9 * span**2) + 0.02).log(),
        (fit.thickness + 0.02 / span).log() + 2,
        8 * fit.breadth - 1.5,
        *_squash(6 * relief) / 2,
        heights[0] * 2 - 1,
        heights[1] / 2 - 1,
        heights[2] - 1,
        (voxel_size / 0.04).log().expand_as(height),
        torch.ones_like(height),
    ]
    parts = [3 * offset, 3 * (offset - fit.mean), 3 * fit.scatter, 2 * fit.facing, normal, torch.stack(scalars)]
    exists = torch.cat([level.neighbours[:, 13] for level in pyramid]) > 0

    def side_by_side(shown: Tensor, *columns: Tensor) -> Tensor:
        return torch.cat(columns, 1).mul_(shown).to(dtype)

    return list(in_batches(side_by_side, exists.float()[:, None], *(part.T for part in parts)).split(sizes))


def voxel_planes(cloud: Prepared) -> Planes:
    """A plane through the 3x3x3 voxels around each voxel."""
    fine = cloud.pyramid[0]
    sums = _sum_moments(_own_moments(cloud.voxels.centroids, fine), fine.neighbours, _from_around(fine.cells.device))
    return fit_planes(sums.T.contiguous(), blur=1e-3)


def _own_moments(centroids: Tensor, fine: Level) -> Tensor:
    """(n, 10): the moments of each voxel's centroid about its centre."""
    return moments((centroids - fine.cells - 0.5).T.contiguous()).mul_((fine.parent > 0).float()).T.contiguous()


def _columns(values: Tensor, index: Tensor) -> Tensor:
    return values.gather(1, index.expand(len(values), -1))


def _squash(values: Tensor) -> Tensor:
    """Linear near zero and logarithmic beyond, like asinh but several times faster."""
    return (values.abs() + 1).log().copysign(values)


def _centroid(sums: Tensor) -> Tensor:
    return sums[1:4] / sums[:1].clamp_min(1)


def _sum_moments(rows: Tensor, table: Tensor, shifts: Tensor) -> Tensor:
    """(n, 10): the moments of the cells that each row of `table` names, about that row's own centre.

    Moments are kept about each cell's centre, where float32 resolves them. Moving them to another centre adds a
    linear function of their first four.
    """
    leading = rows[:, :4].contiguous()

    def total(cells: Tensor) -> Tensor:
        return exact_dense(gather(leading, cells), shifts).add_(embedding_bag(cells, rows, mode="sum"))

    return in_batches(total, table)


def _shifts(offsets: Tensor) -> Tensor:
    """(10, k * 4): what moving k cells by `offsets` adds to their moments, given each one's count and sum."""
    moved = moments(offsets.T)
    by_count = torch.cat([0 * moved[:1], moved[1:]])
    by_sum = [moments((offsets + axis).T) - moments(axis[:, None]) - by_count for axis in torch.eye(3)]
    return torch.stack([by_count, *by_sum], 2).flatten(1)


@per_device
def _from_children() -> Tensor:
    return _shifts(octants(torch.device("cpu")) - 0.5)


@per_device
def _from_around() -> Tensor:
    return _shifts(around(torch.device("cpu")).float())


@per_device
def _halving() -> Tensor:
    return moments(torch.full((3, 1), 0.5)).T
