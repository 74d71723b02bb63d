"""A scan has no single viewpoint. It is photographed all around from a few spots in its free space."""

import math

import torch
from torch import Tensor
from torch.nn.functional import interpolate, one_hot, pad

from ....geometry.points import SAMPLE
from ....geometry.prepare import Prepared
from ....geometry.sampling import spread
from ....runtime.device import exact_product
from .render import Projection, Views, drawable, nearest_depths, paint

AREA = 50_000  # voxels, at most
STATIONS = 3  # in each area
SIDES = 4  # upright images from each station. What is right above or below one, another sees at a slant
PATCHES = 15  # along a side of each image
_SURROUNDINGS = 50  # voxels around an area that are in its images too
_DEPTH_SIDE = 128  # pixels
_GAP = 16  # pixels
_HIDDEN = 0.01  # the weight of an image in which a voxel is behind something, or beyond its upper or lower edge
_LONE_RADIUS = 0.9  # m; a smaller scan is of one object, and is photographed from outside
_EYE_HEIGHT = 25, 38  # voxels, at least and at most: 1 to 1.5 m in a room


def from_stations(cloud: Prepared, patch: int) -> Views:
    """A large scan is divided into areas of about a room, each with stations of its own."""
    voxels = cloud.voxels
    most = int(AREA * max(1, cloud.scene.voxel_size / voxels.size) ** 2)  # finer voxels need no more images
    areas = _areas(voxels.centroids, torch.arange(1, len(voxels), device=voxels.codes.device), most)
    parts = [_photograph(cloud, rows, PATCHES * patch, SIDES * STATIONS * number) for number, rows in enumerate(areas)]
    images, *sightings = (torch.cat(column) for column in zip(*parts, strict=True))
    order = pad(torch.cat(areas).argsort(), (1, 0))
    return Views(images, *(column[order] for column in sightings))


def _areas(centroids: Tensor, rows: Tensor, most: int) -> list[Tensor]:
    """Divide `rows` across the longer side of their floor plan, until the parts are small enough."""
    if (parts := -(-len(rows) // most)) == 1:
        return [rows]
    plan = centroids[rows, :2]
    ordered = rows[plan[:, plan.std(0).argmax()].argsort(stable=True)]
    cut = len(rows) * (parts // 2) // parts
    return _areas(centroids, ordered[:cut], most) + _areas(centroids, ordered[cut:], most)


def _photograph(cloud: Prepared, rows: Tensor, side: int, first_image: int) -> Views:
    centroids = cloud.voxels.centroids
    own = centroids[rows]
    near = ((centroids > own.amin(0) - _SURROUNDINGS) & (centroids < own.amax(0) + _SURROUNDINGS)).all(1)
    near[:1] = False
    obstacles, (xyz, rgb) = centroids[near], drawable(cloud, near[cloud.voxels.of_point])
    stations = _around(cloud) if cloud.scene.radius < _LONE_RADIUS else _within(spread(own, SAMPLE), cloud.voxels.top)
    images, sightings = [], []
    for number, station in enumerate(stations):
        # Each station is turned differently, so that no object is cut by the edge of an image in all of them.
        yaw = number * math.pi / 2 / STATIONS
        drawn, solid, placed = (_onto_sides(p - station[:, None], yaw) for p in (xyz, obstacles.T, own.T))
        # A slanted surface spans a range of depths within one pixel, and must not hide itself.
        limits = 1.08 * nearest_depths(solid, 0.6 / solid.depth, SIDES, _DEPTH_SIDE) + 2.5
        shown, clear = (p.depth < limits[p.pixels(_DEPTH_SIDE, _DEPTH_SIDE)] for p in (drawn, placed))
        small = paint(drawn, rgb, shown, (SIDES, side // 2, side // 2), _GAP)
        images.append(interpolate(small, (side, side), mode="bilinear"))
        sightings.append((placed.image + first_image + SIDES * number, placed.uv.T, clear + _HIDDEN))
    return Views(torch.cat(images), *(torch.stack(column, 1) for column in zip(*sightings, strict=True)))


def _within(sample: Tensor, top: Tensor) -> Tensor:
    """(STATIONS, 3): spots at eye height, each in the clearest part of its share of the floor plan."""
    plan = sample[:, :2]
    centres = plan[torch.arange(STATIONS, device=plan.device) % len(plan)]
    for _ in range(8):  # k-means
        members = one_hot(torch.cdist(plan, centres).argmin(1), STATIONS).T.float()
        centres = exact_product(members, plan) / members.sum(1, keepdim=True).clamp_min(1)
    spots = pad(0.9 * plan[:512] + 0.1 * plan.mean(0), (0, 1))
    spots[:, 2] += (0.6 * top).clamp(*_EYE_HEIGHT)
    clearance = torch.cdist(spots, sample).amin(1).clamp_max(_EYE_HEIGHT[0])
    return spots[(clearance - 0.35 * torch.cdist(centres, spots[:, :2])).argmax(1)]


def _around(cloud: Prepared) -> Tensor:
    """(STATIONS, 3): a ring of spots, each of which has the object in the middle of one of its images."""
    voxels = cloud.voxels
    angles = torch.arange(STATIONS, device=voxels.shift.device) * (math.pi / 2 + math.pi / 2 / STATIONS)
    ring = torch.stack([angles.cos(), angles.sin(), torch.full_like(angles, 0.5)], 1)
    return voxels.shift + ring * max(4 * cloud.scene.radius / voxels.size, 10)


def _onto_sides(offsets: Tensor, yaw: float) -> Projection:
    """Project (3, n) offsets from a station onto its images. What lies above or below them is infinitely far."""
    x = math.cos(yaw) * offsets[0] + math.sin(yaw) * offsets[1]
    y = math.cos(yaw) * offsets[1] - math.sin(yaw) * offsets[0]
    z = offsets[2]
    along_x = x.abs() > y.abs()
    ahead = torch.where(along_x, x, y)
    depth = ahead.abs().clamp_min(1e-3)
    across = torch.where(along_x, -y, x) * ahead.sign()
    uv = torch.stack([across, -z]) / (2 * depth) + 0.5
    return Projection(2 * along_x + (ahead > 0), uv, depth.masked_fill_(z.abs() > depth, torch.inf))
