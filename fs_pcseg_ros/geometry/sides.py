"""Evidence for which of a scene's six sides is its floor.

Planes alone cannot tell a floor from a wall or a ceiling. What stands on it can, and so can the sensor's place.
Each cue is a number for each side, and their weighted sum is that side's log-odds, up to a constant. The weights are
rounded coefficients of a multinomial logistic regression on generated scenes, apart from `askew` and `table`, which
are chosen. docs/geometry.md has their results on real scenes.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from ..runtime.device import exact_product
from .constants import per_device
from .floor import height_entropy
from .scene import SceneStats

_POINTS = 2048  # of the sample are used
_OUTLIER_SHARE = 0.03  # of the points lie outside each side
_RARE = 0.01  # is added to a share before its logarithm is taken, so that a few points decide nothing

# These are shares of the cloud's radius.
_THIN_LAYER = 0.015
_THICK_LAYER = 0.05
_OFF_THE_WALL = 0.1  # from all four walls
_IN_THE_OPEN = 0.2  # from all four walls

# These are shares of the scene's height.
_LOW_PART = (0.05, 0.4)
_HIGH_PART = (0.5, 0.8)
_UNDER_THE_TOP = 0.9

# These are metres.
_DESK_HEIGHTS = (0.65, 0.85)
_LOWEST_ROOM = 2.2
_USUAL_ROOM = 2.75
_HIGHEST_STOREY = 4.2
_HIGH_SENSOR = 1.5  # a sensor is less and less likely to be higher than this
_HEIGHTS_OVER_A_TABLE = (0.2, 1.0)  # of a camera

_ROOM_SPREAD = 0.25  # of the logarithm of rooms' heights
_MIN_SLAB_TO_FLOOR = 1.5  # a ceiling and the floor above it have this many times the lowest floor's points
_MIN_SLAB_SHARE = 0.005  # of the points are on that lowest floor
_MIN_FLOOR_SHARE = 0.02  # of the points are on a floor, in the open
_MIN_THINGS_SHARE = 0.01  # of the points are on things that stand on it
_MIN_FLOOR_TO_THINGS = 0.15  # the ratio of those two shares; a tree or a shelf has less


class Weights(NamedTuple):
    """The weight of each cue. A cue is measured as if the side in question were the floor."""

    flat_floor: float = 0  # the log share of points in a thin layer at the bottom
    entropy: float = 0  # of the heights, which is low where there are many level surfaces
    low_things: float = 0  # the log share of points in the open in the low part of the scene
    high_things: float = 0  # the same for the high part
    desks: float = 0  # the log share of points off the walls at the height of desks
    too_low: float = 0  # by how much the scene is lower than any room
    odd_ceiling: float = 0  # how much of a ceiling there is at a height that few rooms have, in one storey
    askew: float = 0  # how far up is from every axis of the cloud's frame, apart from a camera's pitch
    table: float = 0  # the share of points at the bottom, if the sensor is as near to that as to a table
    high_sensor: float = 0  # by how much the sensor is higher than usual
    overhead: float = 0  # the share of points above the sensor
    looking_up: float = 0  # the sine of the view's elevation, if that is positive
    steep_view: float = 0  # the square of that sine, whether the view is up or down


_VIEW = Weights(
    entropy=-0.5,
    desks=1.5,
    askew=-20.0,
    table=6.0,
    high_sensor=-7.0,
    looking_up=-13.5,
    steep_view=-1.5,
)
_SWEEP = Weights(
    flat_floor=0.5,
    entropy=-2.5,
    low_things=0.5,
    high_things=-0.5,
    desks=1.0,
    odd_ceiling=-6.0,
    askew=-8.0,
    high_sensor=-4.5,
    overhead=-15.0,
)
_SCAN = Weights(
    flat_floor=4.0,
    entropy=-2.5,
    low_things=1.5,
    high_things=-1.0,
    desks=4.0,
    too_low=-10.5,
    odd_ceiling=-10.5,
    askew=-8.0,
)


class Sides(NamedTuple):
    """What `measure_sides` finds for each of six sides."""

    cues: Tensor  # (6, cues) in the order of `Weights`
    has_surface: Tensor  # (6,) whether there is a surface on that side that could be a floor
    bears_things: Tensor  # (6,) whether something stands on it too
    has_storeys: Tensor  # (6,) whether there is another floor one storey above that side
    extent: Tensor  # (6,) m from that side to the opposite one
    sensor_height: Tensor  # (6,) m from that side to the viewpoint


def cue_weights(scene: SceneStats, device: torch.device) -> Tensor:
    """The weights for this kind of cloud. Only a view's or a sweep's viewpoint is taken to be a sensor's."""
    view, sweep, scan = _weights(device)
    if scene.view_direction:
        return view
    return sweep if scene.is_belt else scan


def measure_sides(sample: Tensor, ups: Tensor, radius: Tensor, viewpoint: Tensor, view_direction: Tensor) -> Sides:
    """Measure the scene as if each of `ups` were up.

    Args:
        ups: (6, 3) three perpendicular directions, and then their opposites.
        view_direction: (3,), which is zeros if the cloud is not a view.
    """
    along = exact_product(ups, sample[:_POINTS].T)
    ascending = along[:3].sort().values
    outliers = int(_OUTLIER_SHARE * along.shape[1])
    bottom = torch.cat([ascending[:, outliers], -ascending[:, -1 - outliers]])
    heights = along - bottom[:, None]
    extent = (-_opposite(bottom) - bottom).clamp_min(_THIN_LAYER * radius)
    relative = heights / extent[:, None]

    off_the_wall = _clear_of_walls(heights, _OFF_THE_WALL * radius)
    in_the_open = _clear_of_walls(heights, _IN_THE_OPEN * radius)
    at_bottom = heights < _THICK_LAYER * radius
    under_the_top = relative < _UNDER_THE_TOP
    floor = _share(in_the_open & at_bottom)
    things = _share(in_the_open & ~at_bottom & ~_opposite(at_bottom))

    sensor_height = ups @ viewpoint - bottom
    elevation = ups @ view_direction
    has_usual_height = torch.exp(-(((extent / _USUAL_ROOM).log() / _ROOM_SPREAD) ** 2))
    slab = _share(in_the_open & under_the_top & _between(heights, _LOWEST_ROOM, _HIGHEST_STOREY))
    has_storeys = (slab > _MIN_SLAB_TO_FLOOR * floor) & (floor > _MIN_SLAB_SHARE) & (extent > 2 * _LOWEST_ROOM)
    # A camera may be pitched by any angle, so the axis that it looks along is left out.
    squares = ups.square() * (view_direction.square() < 0.5)
    cues = {
        "flat_floor": _log_share(heights.abs() < _THIN_LAYER * radius),
        "entropy": height_entropy(ascending / radius).repeat(2),
        "low_things": _log_share(in_the_open & _between(relative, *_LOW_PART)),
        "high_things": _log_share(in_the_open & _between(relative, *_HIGH_PART)),
        "desks": _log_share(off_the_wall & under_the_top & _between(heights, *_DESK_HEIGHTS)),
        "too_low": (_LOWEST_ROOM / extent).log().clamp(0, 1),
        "odd_ceiling": _opposite(floor).sqrt() * (1 - has_usual_height) * ~has_storeys,
        "askew": (squares * squares.roll(1, 1)).sum(1),
        "table": _share(at_bottom) * _between(sensor_height, *_HEIGHTS_OVER_A_TABLE),
        "high_sensor": (sensor_height / _HIGH_SENSOR).clamp(1, 3).log(),
        "overhead": _share(heights > sensor_height[:, None]),
        "looking_up": elevation.clamp_min(0),
        "steep_view": elevation.square(),
    }
    has_surface = floor > (_MIN_FLOOR_TO_THINGS * things).clamp_min(_MIN_FLOOR_SHARE)
    return Sides(
        cues=torch.stack([cues[name] for name in Weights._fields], 1),
        has_surface=has_surface,
        bears_things=has_surface & (things > _MIN_THINGS_SHARE),
        has_storeys=has_storeys,
        extent=extent,
        sensor_height=sensor_height,
    )


def _clear_of_walls(heights: Tensor, distance: Tensor) -> Tensor:
    """(6, n): for each side as the floor, which points are farther than `distance` from the four sides around it."""
    clear = heights > distance
    clear = clear & _opposite(clear)
    return clear.roll(1, 0) & clear.roll(2, 0)


def _opposite(by_side: Tensor) -> Tensor:
    return by_side.roll(3, 0)


def _between(values: Tensor, low: float, high: float) -> Tensor:
    return (values > low) & (values < high)


def _share(mask: Tensor) -> Tensor:
    return mask.float().mean(1)


def _log_share(mask: Tensor) -> Tensor:
    return (_share(mask) + _RARE).log()


@per_device
def _weights() -> Tensor:
    return torch.tensor([_VIEW, _SWEEP, _SCAN], dtype=torch.float32)
