"""Gravity alignment: the rotation that puts up along z, and a cloud's walls along x and y.

A pose says where up is. Without one, it is estimated in three steps:

1. Among the directions that are usual for the cloud's frame, take the one that most patches are level or plumb to.
2. With the walls, that gives the scene six sides. If another of them is clearly the floor, take that one.
3. If the cloud is a scan that is level as it stands, take its own axis exactly.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from ..runtime.device import exact_product
from ..runtime.graphs import NO_GRAPHS
from ..runtime.transfers import upload
from .constants import axes
from .conventions import Convention
from .floor import height_entropy
from .patches import Patches, fit_patches
from .points import SAMPLE, Points
from .scene import SceneStats
from .sides import Sides, cue_weights, measure_sides

_LARGE_SAMPLE = 8 * SAMPLE  # for a large scan, whose patches would otherwise span whole rooms
_MIN_RADIUS = 1e-6  # m
_ROOM_RADIUS = 3.0  # m; a larger scan is measured at this scale, so that its furniture stays apart from its floor

# A tolerance is the squared sine of the angle at which a patch's weight has fallen to 1/e.
_VOTE_TOLERANCE = 0.02
_REFINE_TOLERANCES = (0.03, 0.02, 0.01, 0.005, 0.005)
_WALL_VOTE = 0.5  # of a level patch's vote
_BASE_VOTES = 3  # for every direction, so that plausibility decides where there are few flat patches
_WALL_STIFFNESS = 0.7  # a wall resists tilting about one axis, where a floor resists about both
_DAMPING = 0.5  # patches
_YAW_DAMPING = 0.05  # patches; without walls, the yaw stays that of the cloud's frame

_HINT_COSINE = 0.87  # the hint counts the same within 30 degrees, so that it chooses between peaks and shifts none
_HINT_GAIN = 1.5  # times the votes, which are added for a direction near the hint

# These are log-odds.
_SENSOR_CONVENTION_ODDS = 5.0  # for the usual direction against each other side, in a sensor's frame
_SCAN_CONVENTION_ODDS = 3.5  # the same for a scan, since files follow several conventions
_HINT_ODDS = 1.0  # for the side that the hint names, beyond those that the usual direction has
_DOUBT_ODDS = 1.0  # by which the cues must favour another side for up to be in doubt

# These are metres. Outside these limits, the usual direction stands.
_MIN_SCAN_RADIUS = 1.0  # a smaller scan may be a cut-out, and a table alone looks like a floor upside down
_MIN_SCAN_EXTENTS = (1.0, 2.0)  # along its shortest axis and the next; a shelf or a car is thinner
_MAX_TOWER_WIDTH = 10.0
_MAX_SCAN_RADIUS = 50.0  # a larger scan is terrain, which has no floor
_MIN_SENSOR_HEIGHT = 0.35

_LEVEL_COSINE = math.cos(math.radians(2))  # a scan that seems tilted by less than this may be level
_LEVEL_POINTS = 2048
_LEVEL_ENTROPY = 0.02  # nats by which the estimate must make the scan's layers sharper than its own axis does
_TERRAIN_COSINE = math.cos(math.radians(35))  # the same angle for terrain, whose hillsides pass for tilted floors
_TERRAIN_ENTROPY = 1.0  # the same margin for terrain


class Gravity(NamedTuple):
    """How a cloud is turned upright."""

    rotation: Tensor  # (3, 3) from the cloud's frame to the aligned one; its last row is up
    in_doubt: Tensor  # () whether the scene suggests that up is another way


class _Clues(NamedTuple):
    """What is known about a cloud besides its sample. They are tensors, so that one CUDA graph serves all frames."""

    radius: Tensor  # () m
    view_direction: Tensor  # (3,) zeros unless the cloud is a view
    hint: Tensor  # (3,) zeros if there is none
    convention_odds: Tensor  # ()
    is_whole: Tensor  # () whether it is a scene that may show its floor, and not a cut-out
    is_scan: Tensor  # () whether it is neither a view nor a sweep
    is_optical: Tensor  # () whether the sensor looks along z, which only happens in a camera's own frame

    @staticmethod
    def pack(scene: SceneStats, convention: Convention, last_up: np.ndarray | None) -> np.ndarray:
        """The clues as one array, which needs one upload."""
        is_scan = not (scene.view_direction or scene.is_belt or scene.is_dome)
        if is_scan:
            is_whole = _MIN_SCAN_RADIUS <= scene.radius <= _MAX_SCAN_RADIUS
        elif scene.view_direction:
            is_whole = scene.fills_view and convention is not Convention.Z_UP
        else:
            is_whole = scene.is_belt  # under a dome, a ceiling looks just as a floor would to a lidar that hangs
        parts = [
            max(scene.radius, _MIN_RADIUS),
            scene.view_direction or np.zeros(3),
            np.zeros(3) if last_up is None else last_up,
            _SCAN_CONVENTION_ODDS if is_scan else _SENSOR_CONVENTION_ODDS,
            is_whole,
            is_scan,
            convention in (Convention.OPTICAL, Convention.OPENGL),
        ]
        return np.hstack(parts).astype(np.float32)

    @classmethod
    def unpack(cls, packed: Tensor) -> "_Clues":
        radius, view_direction, hint, convention_odds, flags = packed.split([1, 3, 3, 1, 3])
        is_whole, is_scan, is_optical = flags > 0
        return cls(
            radius=radius[0],
            view_direction=view_direction,
            hint=normalize(hint, dim=0),
            convention_odds=convention_odds[0],
            is_whole=is_whole,
            is_scan=is_scan,
            is_optical=is_optical,
        )


def find_gravity(
    points: Points, scene: SceneStats, pose: np.ndarray | None, last_up: np.ndarray | None = None
) -> Gravity:
    """Align a cloud. `last_up` is a hint from the frame before, and is used only if there is no `pose`."""
    sample = points.larger_sample(_LARGE_SAMPLE) if scene.is_large_scan else points.sample
    device = sample.device
    graphs = NO_GRAPHS if scene.is_large_scan else points.graphs
    if pose is not None:
        known = upload(np.array([max(scene.radius, _MIN_RADIUS), *pose[2, :3]], np.float32), device)
        return Gravity(graphs.run(_align_walls, sample, known), in_doubt=torch.tensor(False))

    convention = Convention.of(scene)
    clues = upload(_Clues.pack(scene, convention, last_up), device)
    inputs = (sample, points.viewpoint, convention.usual_ups(device), cue_weights(scene, device), clues)
    return Gravity(*graphs.run(_estimate, *inputs))


def _align_walls(sample: Tensor, known: Tensor) -> Tensor:
    """The rotation for a cloud whose radius and up are `known`, as four numbers."""
    return _wall_frame(fit_patches(sample, known[0]), normalize(known[1:], dim=0))


def _estimate(
    sample: Tensor, viewpoint: Tensor, usual: Tensor, weights: Tensor, packed: Tensor
) -> tuple[Tensor, Tensor]:
    """The fields of `Gravity` for a cloud without a pose. `packed` holds the `_Clues`."""
    clues = _Clues.unpack(packed)
    patches = fit_patches(sample, clues.radius)
    usual_up = _refine(patches, _vote(patches, usual, clues.hint))

    frame = _wall_frame(patches, usual_up).flip(0)
    ups = torch.cat([frame, -frame])  # the usual direction comes first
    scale = torch.where(clues.is_scan, clues.radius.clamp_max(_ROOM_RADIUS), clues.radius)
    sides = measure_sides(sample, ups, scale, viewpoint, clues.view_direction)
    chosen, in_doubt = _choose_side(ups, sides, weights, clues)
    up = torch.where(chosen == 0, usual_up, _refine(patches, ups.index_select(0, chosen)[0]))

    up = torch.where(clues.is_scan, _snap_to_axis(sample[:_LEVEL_POINTS], up, clues.radius), up)
    return _wall_frame(patches, up), in_doubt


def _vote(patches: Patches, usual: Tensor, hint: Tensor) -> Tensor:
    """The direction of the `usual` table that most patches are square to, whether as floors or as walls."""
    directions = usual[:, :3]
    plausibility = usual[:, 3]
    squared_cosines = exact_product(directions, patches.normals.T) ** 2
    level = torch.exp((squared_cosines - 1) / _VOTE_TOLERANCE)
    plumb = torch.exp(-squared_cosines / _VOTE_TOLERANCE)
    votes = (level + _WALL_VOTE * plumb) @ patches.flatness + _BASE_VOTES
    merit = votes * plausibility * (1 + _HINT_GAIN * (directions @ hint > _HINT_COSINE))
    return directions.index_select(0, merit.argmax()[None])[0]


def _refine(patches: Patches, up: Tensor) -> Tensor:
    """Tilt `up` toward the normals of nearly level patches, and away from those of nearly plumb ones."""
    for tolerance in _REFINE_TOLERANCES:
        cosines = patches.normals @ up
        level = patches.flatness * torch.exp((cosines**2 - 1) / tolerance)
        plumb = patches.flatness * torch.exp(-(cosines**2) / tolerance)
        pull = patches.normals.T @ (cosines * (level - plumb))
        stiffness = level.sum() + _WALL_STIFFNESS * plumb.sum() + _DAMPING
        up = normalize(up + (pull - (pull @ up) * up) / stiffness, dim=0)
    return up


def _wall_frame(patches: Patches, up: Tensor) -> Tensor:
    """The rotation whose rows are two directions along the walls, and `up`."""
    own_x, own_y, _ = axes(up.device)
    start = torch.where(up[0].abs() < 0.9, own_x, own_y)
    x = normalize(start - (start @ up) * up, dim=0)
    y = torch.linalg.cross(up, x)

    # Walls repeat every quarter turn, so their directions are averaged at four times the angle.
    along_x = patches.normals @ x
    along_y = patches.normals @ y
    angles = 4 * torch.atan2(along_y, along_x)
    weights = patches.flatness * (along_x**2 + along_y**2) ** 2
    yaw = torch.atan2(weights @ angles.sin(), weights @ angles.cos() + _YAW_DAMPING) / 4
    x = yaw.cos() * x + yaw.sin() * y
    return torch.stack([x, torch.linalg.cross(up, x), up])


def _choose_side(ups: Tensor, sides: Sides, weights: Tensor, clues: _Clues) -> tuple[Tensor, Tensor]:
    """The row (1,) of `ups` that is up, and whether that is in doubt. Row 0 is the usual direction."""
    # A sensor cannot be in or under its floor. Such an origin is a robot's or a map's, where z is up by convention.
    # A spinning lidar that is upside down may see nothing under itself, so for a sweep that floor has to show.
    has_floor = sides.has_surface[0] | clues.view_direction.any()
    is_body_frame = ~clues.is_optical & has_floor & (sides.sensor_height[0] < _MIN_SENSOR_HEIGHT)
    shortest, middle, _ = sides.extent[:3].sort().values
    is_room_sized = (shortest > _MIN_SCAN_EXTENTS[0]) & (middle > _MIN_SCAN_EXTENTS[1])
    # A few rooms on top of each other look much like the same rooms side by side.
    is_tower = sides.has_storeys[0] & (middle < _MAX_TOWER_WIDTH)
    can_judge = torch.where(clues.is_scan, is_room_sized & ~is_tower, ~is_body_frame)
    evidence = sides.cues @ weights * (can_judge & clues.is_whole)

    is_usual = torch.arange(len(ups), device=ups.device) == 0
    is_hinted = ups @ clues.hint > _HINT_COSINE
    is_favoured = is_usual | is_hinted
    odds = evidence + clues.convention_odds * is_favoured + _HINT_ODDS * is_hinted
    chosen = odds.masked_fill(~(is_favoured | sides.bears_things), -torch.inf).argmax()[None]

    best, second = evidence.topk(2).values
    is_contradicted = best - evidence.index_select(0, chosen)[0] > _DOUBT_ODDS
    is_close_call = ~is_favoured.index_select(0, chosen)[0] & (best - second < _DOUBT_ODDS)
    return chosen, is_contradicted | is_close_call


def _snap_to_axis(sample: Tensor, up: Tensor, radius: Tensor) -> Tensor:
    """The axis of the cloud's frame that is next to `up`, unless `up` makes the scan's floors thinner."""
    is_terrain = radius > _MAX_SCAN_RADIUS
    axis = torch.where(up.abs() > torch.where(is_terrain, _TERRAIN_COSINE, _LEVEL_COSINE), up.sign(), 0)
    margin = torch.where(is_terrain, _TERRAIN_ENTROPY, _LEVEL_ENTROPY)
    heights = exact_product(torch.stack([axis, up]), sample.T) / radius
    of_axis, of_estimate = height_entropy(heights.sort().values)
    return torch.where(axis.any() & (of_axis < of_estimate + margin), axis, up)
