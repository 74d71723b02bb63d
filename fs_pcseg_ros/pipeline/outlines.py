"""Outlines objects at the points' own resolution. A voxel at an object's edge holds points from both sides."""

import torch
from torch import Tensor

from ..geometry.chunks import in_batches
from ..geometry.colour import chromaticity_and_brightness
from ..geometry.constants import octants, per_device
from ..geometry.prepare import Prepared
from ..geometry.pyramid import gather

_HUE, _BRIGHTNESS = 24.0, 5.0  # a change of 1 in chromaticity, or in log brightness, counts as this many voxels
_MOST_POINTS = 60_000  # at edges. Beyond that, objects are so large or so many that a voxel's width matters little


def voxels_of_points(cloud: Prepared, instance: Tensor) -> Tensor:
    """(N,): the voxel whose label each point takes. At an edge, that is the nearby one which it is most like."""
    voxels, neighbours = cloud.voxels, cloud.pyramid[0].neighbours
    inside = instance.nonzero()[:, 0]
    around = neighbours[inside]
    differs = (instance[around] != instance[inside, None]) & (around > 0)
    at_edge = torch.zeros_like(instance, dtype=torch.bool)
    at_edge[inside] = differs.any(1)
    at_edge[around[differs]] = True
    points = at_edge.index_select(0, voxels.of_point).nonzero()[:, 0]
    if not 0 < len(points) <= _MOST_POINTS:
        return voxels.of_point

    own = voxels.of_point.index_select(0, points)
    traits = voxels.to_grid((cloud.points.given.index_select(0, points) - cloud.points.middle).float())
    octant = (traits - voxels.cells.index_select(0, own) > 0.5).long()
    taps = _taps(own.device).index_select(0, 4 * octant[:, 0] + 2 * octant[:, 1] + octant[:, 2])
    nearby = neighbours.index_select(0, own).gather(1, taps)
    table = voxels.centroids.clone()
    table[:1] = 1e9  # so that no point takes a missing neighbour
    if voxels.rgb is not None and cloud.points.rgb is not None:
        traits = torch.cat([traits, _colour(cloud.points.rgb.index_select(0, points) / 255)], 1)
        table = torch.cat([table, _colour(voxels.rgb)], 1)

    def nearest(point: Tensor, choices: Tensor) -> Tensor:
        distance = gather(table, choices).view(*choices.shape, -1).sub_(point[:, None]).square_().sum(2)
        return choices.gather(1, distance.argmin(1, keepdim=True))[:, 0]

    return voxels.of_point.index_copy(0, points, in_batches(nearest, traits, nearby).long())


def _colour(rgb: Tensor) -> Tensor:
    chromaticity, brightness = chromaticity_and_brightness(rgb)
    return torch.cat([chromaticity * _HUE, brightness * _BRIGHTNESS], 1)


@per_device
def _taps() -> Tensor:
    """(8, 8): for each octant of a voxel, which of its 27 neighbours share that corner."""
    corners = octants(torch.device("cpu"))
    return (corners[:, None] + corners) @ torch.tensor([9, 3, 1])
