"""Local geometry of every cell of the pyramid: what the shape network reads instead of coordinates."""

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from ...geometry.chunks import in_batches
from ...geometry.constants import around, octants, per_device
from ...geometry.planes import Planes, apply, fit_planes, moments
from ...geometry.pyramid import Level, Pyramid, gather

CHANNELS = 32
_ANCESTORS = 3  # a cell is compared with its own plane, its parent's and its grandparent's


def describe(pyramid: Pyramid, centroids: Tensor, top: Tensor, voxel_size: Tensor, dtype: torch.dtype) -> list[Tensor]:
    """(n, CHANNELS) for each level, from the 3x3x3 cells around each cell. Every voxel weighs the same."""
    device = centroids.device
    occupied = pyramid[0].parent > 0
    own = [moments((centroids - pyramid[0].cells - 0.5).T.contiguous()) * occupied.float()]
    for level in pyramid[1:]:
        own.append(_sum_moments(own[-1], level.children, _from_children(device)) * _halving(device))

    boxes = [_sum_moments(m, level.neighbours, _from_around(device)) for m, level in zip(own, pyramid, strict=True)]

    inward = _centroid(boxes[-1]) + pyramid[-1].cells.T + 0.5
    planes: list[Tensor] = []
    described: list[Tensor] = []
    for depth in reversed(range(len(pyramid))):
        level, span = pyramid[depth], 2**depth
        if planes:
            inward = inward.gather(1, level.parent.expand(3, -1)) * 2
            planes = [plane.gather(1, level.parent.expand(6, -1)) for plane in planes[: _ANCESTORS - 1]]
        box = boxes[depth]
        fit = fit_planes(box, blur=1e-4 / span)
        offset = _centroid(own[depth])
        centre = level.cells.T.contiguous() + 0.5
        position = centre + offset

        # A scan doesn't say which side of a surface is the air. The side with more of the scene around it is.
        normal = apply(fit.facing, apply(fit.facing, inward - position))
        normal = normal / (normal.square().sum(0) + (1 / span) ** 2).sqrt()
        planes.insert(0, torch.cat([(centre + fit.mean) * span, normal]))
        position = position * span
        relief = [((position - plane[:3]) * plane[3:]).sum(0) for plane in planes]
        relief += relief[-1:] * (_ANCESTORS - len(relief))
        height = position[2] - 0.5
        scalars = [
            (box[0] / (9 * span**2) + 0.02).log(),
            (fit.thickness + 0.02 / span).log() + 2,
            8 * fit.breadth - 1.5,
            *(_squash(6 * distance) / 2 for distance in relief),
            _squash(height * voxel_size) * 2 - 1,
            _squash(height / 2) / 2 - 1,
            _squash((top - position[2]) / 6) - 1,
            (voxel_size / 0.04).log().expand_as(height),
            torch.ones_like(height),
        ]
        described.insert(0, _stack(level, fit, offset, normal, scalars).to(dtype).T.contiguous())
    return described


def _stack(level: Level, fit: Planes, offset: Tensor, normal: Tensor, scalars: list[Tensor]) -> Tensor:
    parts = [3 * offset, 3 * (offset - fit.mean), 3 * fit.scatter, 2 * fit.facing, normal, torch.stack(scalars)]
    return torch.cat(parts).mul_((level.neighbours[:, 13] > 0).float())


def _squash(values: Tensor) -> Tensor:
    """Linear near zero and logarithmic beyond, like asinh but several times faster."""
    return (values.abs() + 1).log().copysign(values)


def _centroid(sums: Tensor) -> Tensor:
    return sums[1:4] / sums[:1].clamp_min(1)


def _sum_moments(sums: Tensor, table: Tensor, shifts: Tensor) -> Tensor:
    """(10, n): the moments of the cells that each row of `table` names, about that row's own centre.

    Moments are kept about each cell's centre, where float32 resolves them. Moving them to another centre adds a
    linear function of their first four.
    """
    rows, leading = sums.T.contiguous(), sums[:4].T.contiguous()

    def total(cells: Tensor) -> Tensor:
        return torch.addmm(embedding_bag(cells, rows, mode="sum").T, shifts, gather(leading, cells).T).T

    return in_batches(total, table).T.contiguous()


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
    return moments(torch.full((3, 1), 0.5))
