"""Pictures of a coloured cloud, and where each voxel is in them."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import interpolate, normalize

from .constants import axes
from .prepare import Prepared
from .render import Projection, nearest_depths, paint

CAMERA_PATCHES = 540  # the area of a camera's picture
FACE_PATCHES = 16  # the side of each of the six pictures taken from a station in a scan
STATIONS = 3
_ASPECTS = tuple((4 / 3) ** power for power in (-4, -2, -1, 0, 1, 2, 4, 8))
_MOST_POINTS = 400_000  # that are drawn
_DEPTH_SIDE = 128
_HIDDEN = 0.01  # the weight of a picture in which a voxel is behind something


class Views(NamedTuple):
    images: Tensor  # (B, 3, H, W), from 0 to 1; H and W are multiples of the patch size
    image: Tensor  # (V, K): each voxel is in K of the images,
    uv: Tensor  # (V, K, 2) at these places, from 0 to 1,
    weight: Tensor  # (V, K) and this clearly


def take_views(cloud: Prepared, patch: int) -> Views:
    shape = cloud.points.shape
    if len(shape) == 2 and min(shape) >= 2 * patch:
        return _own_image(cloud, patch)
    return _from_stations(cloud, patch) if cloud.survey.gaze is None else _from_viewpoint(cloud, patch)


def picture_shapes(patch: int) -> list[tuple[int, ...]]:
    """Every shape that `Views.images` can have."""
    side = FACE_PATCHES * patch
    return [(6 * STATIONS, 3, side, side), *((1, 3, *_picture_size(aspect, patch)) for aspect in _ASPECTS)]


def _picture_size(aspect: float, patch: int) -> tuple[int, int]:
    """Height and width for a camera's picture. Aspects are rounded so that a stream keeps to a few shapes."""
    aspect = min(_ASPECTS, key=lambda other: abs(math.log(other / aspect)))
    return patch * round((CAMERA_PATCHES / aspect) ** 0.5), patch * round((CAMERA_PATCHES * aspect) ** 0.5)


def _one_view(image: Tensor, uv: Tensor) -> Views:
    ones = torch.ones_like(uv[:, :1])
    return Views(image, torch.zeros_like(ones, dtype=torch.long), uv[:, None], ones)


def _own_image(cloud: Prepared, patch: int) -> Views:
    """An organised cloud is a picture already. It is cropped to the part that has depth."""
    points, voxels = cloud.points, cloud.voxels
    assert points.rgb is not None
    height, width = points.shape
    sampled = torch.stack([points.sample_index // width, points.sample_index % width])
    top, left, bottom, right = torch.cat([sampled.amin(1), sampled.amax(1) + 1]).tolist()
    top, left, bottom, right = max(0, top - 8), max(0, left - 8), min(height, bottom + 8), min(width, right + 8)
    image = points.rgb.view(1, height, width, 3)[:, top:bottom, left:right].permute(0, 3, 1, 2)
    size = _picture_size((right - left) / (bottom - top), patch)
    image = interpolate(image.float() if image.is_cuda else image, size, mode="bilinear", antialias=True)

    def mean(coordinate: Tensor) -> Tensor:
        sums = torch.zeros_like(voxels.counts).scatter_add_(0, voxels.of_point, coordinate.expand(height, width).flatten())
        return sums / voxels.counts.clamp_min(1) + 0.5

    columns, rows = torch.arange(width, device=image.device), torch.arange(height, device=image.device)[:, None]
    uv = torch.stack([(mean(columns) - left) / (right - left), (mean(rows) - top) / (bottom - top)], 1)
    return _one_view(image.contiguous() / 255, uv)


def _drawable(cloud: Prepared) -> tuple[Tensor, Tensor, Tensor]:
    """Grid coordinates (3, n), colours (3, n) and validity of the points that are drawn."""
    points, voxels = cloud.points, cloud.voxels
    assert points.rgb is not None
    step = slice(None, None, -(-len(points.valid) // _MOST_POINTS))
    xyz = voxels.to_grid((points.given[step] - points.middle).float()).T.contiguous()
    return xyz.nan_to_num_(0).clamp_(-1e7, 1e7), points.rgb[step].T, points.valid[step]


def _from_viewpoint(cloud: Prepared, patch: int) -> Views:
    """A camera's cloud that has lost its rows is drawn again from where the camera stood."""
    voxels = cloud.voxels
    eye, sample = voxels.to_grid(cloud.points.viewpoint), voxels.to_grid(cloud.points.sample)
    forward = normalize(normalize(sample - eye, dim=1).mean(0), dim=0)
    x, _, up = axes(eye.device)
    right = normalize(torch.linalg.cross(forward, up) + 1e-3 * x, dim=0)
    camera = torch.stack([right, torch.linalg.cross(forward, right), forward])

    def flatten(xyz: Tensor) -> Tensor:
        seen = camera @ (xyz - eye[:, None])
        return seen[:2] / seen[2].clamp_min(1e-3)

    spread = flatten(sample.T).sort().values
    low, high = spread[:, len(sample) // 500, None], spread[:, -1 - len(sample) // 500, None]
    extent = (high - low).clamp_min(1e-3) * 1.04
    low = (low + high - extent) / 2
    xyz, rgb, valid = _drawable(cloud)
    uv = (flatten(xyz) - low) / extent
    drawn = Projection(torch.zeros_like(valid, dtype=torch.long), uv, xyz[2])
    size = _picture_size(float(extent[0] / extent[1]), patch)
    image = paint(drawn, rgb, valid & ((uv - 0.5).abs().amax(0) < 0.5), (1, *size))
    return _one_view(image, ((flatten(voxels.centroids.T) - low) / extent).T)


def _from_stations(cloud: Prepared, patch: int) -> Views:
    """A scan has no single viewpoint. It is photographed in all directions from a few spots in its free space."""
    voxels, side = cloud.voxels, FACE_PATCHES * patch
    xyz, rgb, valid = _drawable(cloud)
    images, sightings = [], []
    for number, station in enumerate(_stations(cloud)):
        # Each station is turned differently, so that no object is cut by the edge of a picture in all of them.
        yaw = number * math.pi / 2 / STATIONS
        drawn, placed = _onto_cube(xyz - station[:, None], yaw), _onto_cube((voxels.centroids - station).T, yaw)
        depths = nearest_depths(placed, 0.6 / placed.depth, 6, _DEPTH_SIDE)
        limits = 1.08 * depths + 2.5
        shown = valid & (drawn.depth < limits[drawn.pixels(_DEPTH_SIDE, _DEPTH_SIDE)])
        images.append(interpolate(paint(drawn, rgb, shown, (6, side // 2, side // 2)), (side, side), mode="bilinear"))
        clear = (placed.depth < limits[placed.pixels(_DEPTH_SIDE, _DEPTH_SIDE)]) + _HIDDEN
        sightings.append((placed.image + 6 * number, placed.uv.T, clear))
    return Views(torch.cat(images), *(torch.stack(column, 1) for column in zip(*sightings, strict=True)))


def _stations(cloud: Prepared) -> Tensor:
    """(STATIONS, 3): spots at eye height, each in the clearest part of its share of the scene."""
    voxels = cloud.voxels
    sample = voxels.to_grid(cloud.points.sample)
    height = (0.6 * voxels.top).clamp(25, 1.5 / 0.04)
    centres = sample[torch.arange(STATIONS, device=sample.device) % len(sample), :2]
    for _ in range(8):  # k-means
        members = torch.nn.functional.one_hot(torch.cdist(sample[:, :2], centres).argmin(1), len(centres)).T.float()
        centres = members @ sample[:, :2] / members.sum(1, keepdim=True).clamp_min(1)
    spots = torch.cat([0.9 * sample[:512, :2] + 0.1 * sample[:, :2].mean(0), height.expand(len(sample[:512]), 1)], 1)
    clearance = torch.cdist(spots, sample).amin(1)
    return spots[(clearance.clamp_max(25) - 0.35 * torch.cdist(centres, spots[:, :2])).argmax(1)]


def _onto_cube(offsets: Tensor, yaw: float) -> Projection:
    """Project (3, n) offsets from a station onto four upright pictures, the one above and the one below."""
    x = math.cos(yaw) * offsets[0] + math.sin(yaw) * offsets[1]
    y = math.cos(yaw) * offsets[1] - math.sin(yaw) * offsets[0]
    z = offsets[2]
    along_x, level = x.abs() > y.abs(), torch.maximum(x.abs(), y.abs())
    upright = level > z.abs()
    ahead = torch.where(upright, torch.where(along_x, x, y), z)
    depth = ahead.abs().clamp_min(1e-3)
    across = torch.where(upright & along_x, -y, x) * ahead.sign()
    down = torch.where(upright, -z, y)
    image = torch.where(upright, 2 * along_x, 4) + (ahead > 0)
    return Projection(image, torch.stack([across, down]) / (2 * depth) + 0.5, depth)
