"""The one image of a cloud that one camera saw."""

import math

import torch
from torch import Tensor
from torch.nn.functional import interpolate, normalize

from ....geometry.constants import axes
from ....geometry.points import Sample
from ....geometry.prepare import Prepared
from ....geometry.scene import SceneKind, SceneStats
from ....runtime.device import exact_product
from .render import Projection, Views, drawable, paint

PATCHES = 336  # the area of an image of a table, on which a thing may cover only two of them
_AREA_OF_A_ROOM = 0.7  # times that
_AREA_IN_DETAIL = 1.67
ASPECTS = tuple((4 / 3) ** power for power in (-4, -2, -1, 0, 1, 2, 4, 8))  # few, so that shapes repeat
_LEAST_VIEW = 0.6  # of a frame's side, or as a tangent: a small thing is not magnified more than that allows
_GAP = 3  # point spacings


def image_area(scene: SceneStats, detailed: bool) -> float:
    """In patches."""
    if detailed:
        return PATCHES * _AREA_IN_DETAIL
    return PATCHES if scene.kind is SceneKind.TABLETOP else PATCHES * _AREA_OF_A_ROOM


def image_size(aspect: float, patch: int, area: float) -> tuple[int, int]:
    """The height and width, in pixels, of an image of about `area` patches."""
    aspect = min(ASPECTS, key=lambda other: abs(math.log(other / aspect)))
    return patch * round((area / aspect) ** 0.5), patch * round((area * aspect) ** 0.5)


def own_image(cloud: Prepared, patch: int, area: float) -> Views:
    """An organised cloud is an image already. It is cropped to the part that has depth, and set upright."""
    points, voxels = cloud.points, cloud.voxels
    assert points.rgb is not None
    height, width = points.shape
    sample = points.host_sample.result()
    sampled = torch.stack([sample.places // width, sample.places % width])
    top, left, bottom, right = torch.cat([sampled.amin(1), sampled.amax(1) + 1]).tolist()
    turns = _turns_to_upright(sample, sampled, voxels.host_grid.rotation[2]) if cloud.scene.view_direction else 0
    (top, bottom), (left, right) = _widen(top, bottom, height), _widen(left, right, width)

    image = points.rgb.view(1, height, width, 3)[:, top:bottom, left:right].permute(0, 3, 1, 2)
    aspect = (right - left) / (bottom - top)
    size = image_size(1 / aspect, patch, area)[::-1] if turns % 2 else image_size(aspect, patch, area)
    image = interpolate(image.float() if image.is_cuda else image, size, mode="bilinear", antialias=True)

    columns, rows = torch.arange(width, device=image.device), torch.arange(height, device=image.device)[:, None]
    column, row = (voxels.mean(pixel.expand(height, width).flatten()) + 0.5 for pixel in (columns, rows))
    u, v = (column - left) / (right - left), (row - top) / (bottom - top)
    for _ in range(turns):
        u, v = v, 1 - u
    return _one_view(image.rot90(turns, (2, 3)).contiguous() / 255, torch.stack([u, v]))


def from_viewpoint(cloud: Prepared, patch: int, area: float) -> Views:
    """A camera's cloud that has lost its rows is drawn again from where the camera stood."""
    voxels = cloud.voxels
    eye, sample = voxels.to_grid(cloud.points.viewpoint), voxels.to_grid(cloud.points.sample)
    forward = normalize(normalize(sample - eye, dim=1).mean(0), dim=0)
    x, _, up = axes(eye.device)
    right = normalize(torch.linalg.cross(forward, up) + 1e-3 * x, dim=0)
    camera = torch.stack([right, torch.linalg.cross(forward, right), forward])

    def tangents(xyz: Tensor) -> Tensor:
        seen = exact_product(camera, xyz - eye[:, None])
        return seen[:2] / seen[2].clamp_min(1e-3)

    ordered, strays = tangents(sample.T).sort().values, len(sample) // 500
    low, high = ordered[:, strays, None], ordered[:, -1 - strays, None]
    extent = ((high - low) * 1.04).clamp_min(_LEAST_VIEW)
    corner = (low + high - extent) / 2
    aspect, filled = torch.cat([extent[0] / extent[1], ((high - low) / extent).prod(0)]).tolist()
    height, width = image_size(aspect, patch, area)
    spacing = (filled * height * width / cloud.points.count) ** 0.5

    xyz, rgb = drawable(cloud, cloud.points.valid)
    drawn = Projection(torch.zeros_like(xyz[2], dtype=torch.long), (tangents(xyz) - corner) / extent, xyz[2])
    shown = (drawn.uv - 0.5).abs().amax(0) < 0.5
    image = paint(drawn, rgb, shown, (1, height, width), _GAP * max(1, spacing))
    return _one_view(image, (tangents(voxels.centroids.T) - corner) / extent)


def _one_view(image: Tensor, uv: Tensor) -> Views:
    ones = torch.ones_like(uv[0, :, None])
    return Views(image, torch.zeros_like(ones, dtype=torch.long), uv.T[:, None], ones)


def _widen(start: int, end: int, length: int) -> tuple[int, int]:
    span = min(length, max(end - start + 16, round(_LEAST_VIEW * length)))
    start = max(0, min(length - span, (start + end - span) // 2))
    return start, start + span


def _turns_to_upright(sample: Sample, pixels: Tensor, up: Tensor) -> int:
    """The quarter turns that undo a camera's mounting: those that bring "up" nearest to the top of the image."""
    rise = normalize(sample.offsets - sample.viewpoint, dim=1) @ up
    pixels = pixels - pixels.float().mean(1, keepdim=True)
    down, right = (pixels * rise).sum(1) / pixels.square().sum(1).clamp_min(1)
    slopes = torch.stack([-down, right, down, -right])
    clear = slopes.max() * pixels.abs().max() > 0.1  # a camera that looks straight down has no top
    return int(slopes.argmax()) if clear else 0
