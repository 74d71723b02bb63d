"""What kind of cloud this is: how large, whether one camera saw it, and whether its colour says anything."""

from dataclasses import dataclass
from enum import Enum

import torch
from torch import Tensor
from torch.nn.functional import normalize

from .points import Points

OPTICAL_AXIS = 0.75  # a view whose direction has this much z is in an optical frame
_CAMERA_RANGE = 30.0  # m; beyond that, the origin is a map's and not a camera's
_CAMERA_CONE = 0.35  # cosine of the widest angle between a camera's axis and a pixel
_PROBES = 256


VOXEL_SIZES = (0.01, 0.02, 0.04, 0.08, 0.16)  # m; the sizes that are chosen automatically
ROOM_VOXEL_SIZE = 0.04  # m


class SceneKind(Enum):
    """What a cloud shows, and how it was taken. Every rule that depends on that asks this, and not the voxel size."""

    TABLETOP = "tabletop"  # small things, within arm's reach of each other
    DEPTH_VIEW = "depth_view"  # a room or more, as a depth camera sees it from one place
    SCAN = "scan"  # a room or a building, densely scanned from all sides
    SWEEP = "sweep"  # a hall or a street, as a lidar sees it: sparse, and in rings


@dataclass(frozen=True)
class SceneStats:
    radius: float  # m: half of the points lie this close to the middle
    view_direction: tuple[float, float, float] | None  # the direction of view, if the cloud is a single camera view
    coloured: bool
    voxel_size: float  # what suits a cloud of this size and density

    @property
    def kind(self) -> SceneKind:
        if self.voxel_size == VOXEL_SIZES[0]:
            return SceneKind.TABLETOP
        if self.view_direction:
            return SceneKind.DEPTH_VIEW
        return SceneKind.SCAN if self.voxel_size <= ROOM_VOXEL_SIZE else SceneKind.SWEEP


def measure_scene(points: Points) -> SceneStats:
    sample = points.sample
    radius = sample.norm(dim=1).median()
    ranges = (sample - points.viewpoint).norm(dim=1)
    directions = normalize(sample - points.viewpoint, dim=1)
    view_direction = normalize(directions.mean(0), dim=0)
    one_view = ((directions @ view_direction > _CAMERA_CONE).float().mean() > 0.98) & (ranges.median() < _CAMERA_RANGE)
    if len(points.shape) == 1 or min(points.shape) == 1:
        # A room seen from the corner that is its map's origin has few layers too, so other frames get less leeway.
        one_view &= _layered(directions - view_direction, ranges, radius) < 0.1 + 0.3 * (
            view_direction[2].abs() > OPTICAL_AXIS
        )
    colours = sample[:, :0] if points.rgb is None else points.rgb[points.sample_index]
    coloured = (colours != colours[:1]).any()

    size, viewed, varied, x, y, z = torch.stack([radius, one_view.float(), coloured.float(), *view_direction]).tolist()
    return SceneStats(size, (x, y, z) if viewed else None, bool(varied), _voxel_size(size, points.count))


def _layered(directions: Tensor, ranges: Tensor, radius: Tensor) -> Tensor:
    """The share of lines of sight that meet a second surface. One camera sees only the first."""
    beside = torch.cdist(directions[:_PROBES], directions).topk(min(5, len(ranges)), largest=False).indices
    return ((ranges[:_PROBES, None] - ranges[beside]).abs().amax(1) > 0.5 * radius).float().mean()


def _voxel_size(radius: float, count: int) -> float:
    """1 cm on a table, 4 cm in a room, 16 cm in a street. A large cloud stays at 4 cm if it is dense enough."""
    if radius < 0.4:
        return 0.01
    if radius < 0.6:
        return 0.02
    if radius < 4.5 or radius < 0.012 * count**0.5:
        return 0.04
    return 0.08 if radius < 6.5 else 0.16
