"""What kind of cloud this is: its size, the sensor that took it, its colour, and the voxel size that suits it."""

import math
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

from ..runtime.transfers import to_host
from .points import Points
from .units import check_metres

VOXEL_SIZES = (0.01, 0.02, 0.04, 0.08, 0.16)  # m; the sizes that are chosen automatically
ROOM_VOXEL_SIZE = 0.04  # m
_MAX_RADII = (0.4, 0.6, 4.5, 6.5, math.inf)  # m; each of VOXEL_SIZES suits a cloud with a smaller radius than this
_DENSE_SPACING = 0.012  # m, as the radius over the root of the point count; a denser cloud keeps a room's voxels

DARK_LEVEL = 12  # of 255; where every channel is below this, a camera shows its own noise
_MIN_LIT_SHARE = 0.02  # of the points, for a cloud's colour to be used

AXIS_COSINE = 0.75  # a sensor looks along an axis if its view direction has a larger component on it than this
_MAX_CAMERA_RANGE = 30.0  # m; if most points are farther from the origin, it is a map's and not a camera's
_CAMERA_CONE_COSINE = 0.35  # of the widest angle between a camera's view direction and a pixel
_MIN_SHARE_IN_CONE = 0.98
_MIN_FULL_VIEW = math.radians(14)  # the usual angle between a ray and the view direction; a cut-out's is smaller

_OCCLUSION_PROBES = 256  # rays that are tested for a second surface
_NEARBY_RAYS = 5
_SECOND_SURFACE_GAP = 0.5  # cloud radii
_MAX_OCCLUDED_OPTICAL = 0.4  # the share of rays with a second surface, for a view along z
_MAX_OCCLUDED = 0.1  # the same for other views; a room, seen from a map's origin in its corner, has little more

_MAX_SWEEP_BIAS = 0.7  # the length of the mean ray, which is 0 if the points surround the sensor evenly
_MAX_SWEEP_ELEVATION = 0.07  # the mean squared sine of the rays' elevation; a spinning lidar sees no poles
_LOW_RAY_SINE = -0.3  # a dome lidar looks up and around, and has almost no rays that point down more steeply
_MAX_LOW_RAYS = 0.01

_MIN_LARGE_RADIUS = 4.0  # m
_MIN_LARGE_POINTS = 30_000
_OUTER_SHARE = 0.1  # of the points
_MIN_SWEEP_TAIL = 1.9  # radii, beyond which those outer points lie in a large sweep, and not in an even scan
_MAX_SWEEP_POINTS = 500_000


class SceneKind(Enum):
    """What a cloud shows, and how it was taken. Every rule that depends on that asks this, and not the voxel size."""

    TABLETOP = "tabletop"  # small things, within arm's reach of each other
    DEPTH_VIEW = "depth_view"  # a room or more, as a depth camera sees it from one place
    SCAN = "scan"  # a room or a building, densely scanned from all sides
    SWEEP = "sweep"  # a hall or a street, as a lidar sees it: sparse, and in rings


@dataclass(frozen=True)
class SceneStats:
    """What `measure_scene` finds out about a cloud."""

    radius: float  # m; half of the points lie this close to the middle
    view_direction: tuple[float, float, float] | None  # in the cloud's frame; None unless it is one camera's view
    coloured: bool
    voxel_size: float  # m; the size that suits a cloud of this extent and density
    has_intensity: bool = False  # it has no colour, but its points differ in intensity
    fills_view: bool = False  # the rays from the viewpoint spread as widely as a whole camera frame's, or more
    is_belt: bool = False  # the points lie in a belt around the viewpoint, as a spinning lidar's do
    is_dome: bool = False  # they lie around and above it, as those of a lidar that looks up do
    is_large_scan: bool = False  # many rooms or a site, sampled evenly and not from one place

    @property
    def kind(self) -> SceneKind:
        if self.voxel_size < ROOM_VOXEL_SIZE:
            return SceneKind.TABLETOP
        if self.view_direction:
            return SceneKind.DEPTH_VIEW
        return SceneKind.SCAN if self.voxel_size <= ROOM_VOXEL_SIZE else SceneKind.SWEEP


class _Measures(NamedTuple):
    """What is measured of a cloud's sample on the device. All but the first are single numbers."""

    direction: Tensor  # (3,) of the mean ray from the viewpoint
    radius: Tensor
    outer_share: Tensor
    range: Tensor
    bias: Tensor
    elevation: Tensor
    low_rays: Tensor
    one_view: Tensor
    coloured: Tensor
    has_intensity: Tensor


def measure_scene(points: Points) -> SceneStats:
    """Measure a cloud that has a valid point, waiting for the device once.

    Raises:
        InputError: if the cloud cannot be in metres.
    """
    looks = (None if values is None else values[points.sample_index] for values in (points.rgb, points.intensity))
    measured = to_host(points.graphs.run(_measure, points.sample, points.viewpoint, *looks, points.is_organised))
    x, y, z = measured.direction.tolist()

    radius = float(measured.radius)
    fills_view = float(measured.bias) < math.cos(_MIN_FULL_VIEW)
    is_optical_frame = bool(measured.one_view) and fills_view and abs(z) > AXIS_COSINE
    check_metres(points, radius, camera_range=float(measured.range) if is_optical_frame else 0)

    is_view = bool(measured.one_view) and float(measured.range) < _MAX_CAMERA_RANGE
    is_even = float(measured.outer_share) < _OUTER_SHARE and not points.is_organised
    is_large = radius > _MIN_LARGE_RADIUS and points.count > _MIN_LARGE_POINTS
    is_large_scan = is_large and not is_view and (is_even or points.count > _MAX_SWEEP_POINTS)
    is_around = float(measured.bias) < _MAX_SWEEP_BIAS and not is_view and not is_large_scan
    in_belt = float(measured.elevation) < _MAX_SWEEP_ELEVATION
    return SceneStats(
        radius=radius,
        view_direction=(x, y, z) if is_view else None,
        coloured=bool(measured.coloured),
        voxel_size=_auto_voxel_size(radius, points.count),
        has_intensity=bool(measured.has_intensity),
        fills_view=fills_view,
        is_belt=is_around and in_belt,
        is_dome=is_around and not in_belt and float(measured.low_rays) < _MAX_LOW_RAYS,
        is_large_scan=is_large_scan,
    )


def _measure(
    sample: Tensor, viewpoint: Tensor, colours: Tensor | None, intensity: Tensor | None, is_organised: bool
) -> _Measures:
    distances = sample.norm(dim=1)
    radius = distances.median()
    offsets = sample - viewpoint
    ranges = offsets.norm(dim=1)
    rays = normalize(offsets, dim=1)
    mean_ray = rays.mean(0)
    direction = normalize(mean_ray, dim=0)
    return _Measures(
        direction=direction,
        radius=radius,
        outer_share=(distances > _MIN_SWEEP_TAIL * radius).float().mean(),
        range=ranges.median(),
        bias=mean_ray.norm(),
        elevation=rays.square().mean(0).amin(),
        low_rays=(rays[:, 2] < _LOW_RAY_SINE).float().mean(),
        one_view=_is_one_view(rays, direction, ranges, radius, is_organised),
        coloured=radius.new_zeros(()) if colours is None else _is_coloured(colours),
        has_intensity=radius.new_zeros(()) if intensity is None else (intensity != intensity[:1]).any(),
    )


def _is_coloured(colours: Tensor) -> Tensor:
    """(): whether the points differ in colour, by more than an unlit camera's noise."""
    lit_share = (colours.amax(1) >= DARK_LEVEL).float().mean()
    return (colours != colours[:1]).any() & (lit_share >= _MIN_LIT_SHARE)


def _is_one_view(rays: Tensor, direction: Tensor, ranges: Tensor, radius: Tensor, is_organised: bool) -> Tensor:
    """(): whether a camera at the viewpoint could have seen the points: they lie in a cone, and none hides another."""
    in_cone = (rays @ direction > _CAMERA_CONE_COSINE).float().mean() > _MIN_SHARE_IN_CONE
    if is_organised or (rays.is_cpu and not in_cone):  # A GPU would have to be waited for.
        return in_cone
    rays = rays - direction  # float32 resolves the small differences better
    nearby = torch.cdist(rays[:_OCCLUSION_PROBES], rays).topk(min(_NEARBY_RAYS, len(rays)), largest=False).indices
    gaps = (ranges[:_OCCLUSION_PROBES, None] - ranges[nearby]).abs().amax(1)
    occluded = (gaps > _SECOND_SURFACE_GAP * radius).float().mean()
    return in_cone & (occluded < torch.where(direction[2].abs() > AXIS_COSINE, _MAX_OCCLUDED_OPTICAL, _MAX_OCCLUDED))


def _auto_voxel_size(radius: float, count: int) -> float:
    """1 cm on a table, 4 cm in a room, 16 cm in a street. A large cloud stays at 4 cm if it is dense enough."""
    size = next(size for size, limit in zip(VOXEL_SIZES, _MAX_RADII, strict=True) if radius < limit)
    return min(size, ROOM_VOXEL_SIZE) if radius < _DENSE_SPACING * math.sqrt(count) else size
