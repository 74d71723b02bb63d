"""The objects that an example marks."""

from typing import NamedTuple

import numpy as np

from ...geometry.prepare import Prepared
from ...runtime.transfers import download, upload
from .connected import LEAST_VOXELS, touching
from .point_pairs import point_pairs
from .traits import Bounds, Traits
from .voxel_view import VoxelView

_MOST_OBJECTS = 8  # that are kept of one example
_MOST_PIECES = 64
_SPARSE = np.array([2.0, 1.2])  # points for each voxel
_OWN_GAP = 0.4  # of a piece's extent; a fragment that is nearer to it than this is a part of it
_FRAGMENT = 0.25  # of a piece's voxels

_SURFACE_LENGTH = 1.0  # m; a floor is at least this long
_LONGEST_THING = 15.0  # m
_NEAR = 0.3  # m from the floor, or from the cloud's top
_SLOPE = 0.05
_LOWEST_CEILING = 2.0  # m
_WALL_LENGTH = 1.7  # m; a door or a fridge is shorter
_WALL_HEIGHT = 1.2  # m; a bed or a counter is lower
_WALL_LAYERS = 8  # each half a voxel thick: two for each of a room's walls
_IN_WALLS = 0.6  # the share of a wall's voxels that lie in those
_FLAT = 0.02  # m; around most places, a wall is no thicker than this. A curtain's folds are
_PATCH = 0.25  # m; the radius in which that is measured
_PATCHES = 64


class Exemplars(NamedTuple):
    objects: list[Traits]  # largest first
    surface: bool  # the example is a floor, a ceiling or a wall, and has no objects to count


def exemplars_of(cloud: Prepared, mask: np.ndarray, exhaustive: bool, of_mesh: bool = False) -> Exemplars:
    """Describe the objects that a mask of the cloud's points marks."""
    view = VoxelView(cloud)
    objects = marked_objects(view, mask, exhaustive)
    traits = [Traits.of(view, rows, with_colour=True) for rows in objects[:_MOST_OBJECTS]]
    if of_mesh:
        pairs = [point_pairs(view, rows).round(4).tolist() for rows in objects[:_MOST_OBJECTS]]
        traits = [each._replace(pairs=own) for each, own in zip(traits, pairs, strict=True)]
    return Exemplars(traits, _is_surface(view, objects[0], traits[0]))


def marked_objects(view: VoxelView, mask: np.ndarray, exhaustive: bool) -> list[np.ndarray]:
    """Each object's voxels, largest first. Unless the mask is `exhaustive`, pieces that lie close are one object."""
    cloud = view.cloud
    share = cloud.voxels.share(upload(mask.ravel(), cloud.voxels.counts.device))
    (marked,) = download(share >= share.max() / 2)
    marked[0] = False
    objects: list[tuple[np.ndarray, Bounds]] = []
    # Where a voxel holds hardly more than one point, the points lie farther apart than voxels reach.
    sparsity = int(np.count_nonzero(view.counts[marked].mean() < _SPARSE))
    for rows in touching(cloud, marked, coarser=sparsity)[:_MOST_PIECES]:
        bounds = Bounds.of(view.xyz[rows])
        for i, (larger, around) in enumerate(objects):
            close = bounds.gap_to(around) < _OWN_GAP * max(around.length, around.height)
            if close and (not exhaustive or len(rows) < _FRAGMENT * len(larger)):
                objects[i] = np.concatenate([larger, rows]), around | bounds
                break
        else:
            if not objects or len(rows) >= 2 * LEAST_VOXELS:
                objects.append((rows, bounds))
    return [rows for rows, _ in objects]


def _is_surface(view: VoxelView, rows: np.ndarray, traits: Traits) -> bool:
    """A surface bounds the scene: it is long and flat, and lies lowest, lies highest, or rises to the top."""
    if traits.length < _SURFACE_LENGTH:
        return False
    heights = view.xyz[rows, 2]
    low, high = np.quantile(heights, (0.03, 0.97))
    reaches_top = heights.max() > float(view.cloud.voxels.top) * view.size - _NEAR
    if traits.length > _LONGEST_THING:
        return True
    if high - low < _SLOPE * traits.length + view.size:
        return bool(low < _NEAR or (reaches_top and low > _LOWEST_CEILING))
    # Gravity alignment has turned the walls to run along x and y.
    layers = [np.unique(np.rint(2 * view.xyz[rows, axis] / view.size), return_counts=True)[1] for axis in (0, 1)]
    in_walls = np.sort(np.concatenate(layers))[-_WALL_LAYERS:].sum() / len(rows)
    from_floor = view.has_eye or heights.min() < _NEAR  # a single view may not show a wall's foot
    large = traits.length > _WALL_LENGTH and traits.height > _WALL_HEIGHT
    return bool(large and reaches_top and from_floor and in_walls > _IN_WALLS and _is_flat(view, rows))


def _is_flat(view: VoxelView, rows: np.ndarray) -> bool:
    xyz = view.xyz[rows]
    radius = max(_PATCH, 2 * view.size)
    patches = (xyz[np.linalg.norm(xyz - centre, axis=1) < radius] for centre in xyz[:: 1 + len(xyz) // _PATCHES])
    variances = [np.linalg.eigvalsh(np.cov(patch.T, bias=True))[0] for patch in patches]
    return bool(np.median(variances) < max(_FLAT, view.size / 4) ** 2)
