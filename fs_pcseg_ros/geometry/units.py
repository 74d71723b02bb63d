"""Refuses clouds that cannot be in metres.

Size alone does not show a wrong unit: a room in millimetres is as wide as an aerial scan in metres. But terrain has
no walls that are hundreds of metres high, and no depth camera sees that far.
"""

import math

import torch

from ..errors import InputError
from .patches import fit_patches
from .points import SAMPLE, Points

_MAX_BUILT_RADIUS = 100.0  # m; a scan with a smaller radius is never refused
_MAX_WALL_SHARE = 0.06  # of the patches are flat and square to the main surface, even among high-rise buildings
_MAX_DISTRICT_RADIUS = 600.0  # m; beyond this, a patch is larger than any facade, so fewer and rougher walls tell
_MAX_CLIFF_SHARE = 0.04  # the same share in such a cloud
_CLIFF_ROUGHNESS = 2.0  # times a flat patch's thickness
_PARALLEL_COSINE = 0.95
_SQUARE_COSINE = 0.26  # planes that meet at more than 75 degrees are square to each other

_MAX_CAMERA_RANGE = 100.0  # m
_MIN_CAMERA_TILT = math.radians(20)  # terrain that lies high above its origin slopes by less than this

_MAX_SPACING = 100.0  # m between neighbouring points
_MAX_TERRAIN_RADIUS = 3000.0  # m; a wider cloud that is sparse too is a street or a building in millimetres
_MAX_TERRAIN_SPACING = 5.0  # m between the points of such a cloud

_PROBES = 128  # points at which the sample's density is measured
_NEIGHBOURS = 8
_MIN_GAP = 0.002  # cloud radii; a sample with closer neighbours is of separate clumps, which may be any distance apart


def wrong_unit(evidence: str) -> InputError:
    """The error for a cloud whose size, as `evidence` describes it, makes no sense."""
    return InputError(
        f"the cloud cannot be in metres: {evidence}. If it is in millimetres or centimetres, "
        "scale it to metres, or give --unit mm or --unit cm on the command line"
    )


def check_metres(points: Points, radius: float, camera_range: float) -> None:
    """Raise an `InputError` if the cloud cannot be in metres. A cloud of an ordinary size costs nothing.

    Args:
        radius: half of the points lie this close to the middle.
        camera_range: the median range if the points fill a camera's field of view along z, and otherwise 0.
    """
    if radius <= _MAX_BUILT_RADIUS and camera_range <= _MAX_CAMERA_RANGE:
        return
    gap = _gap_in_sample(points)
    if gap <= _MIN_GAP * radius:
        return
    sparseness = math.sqrt(SAMPLE / len(points.sample))  # a cloud of few points needs larger patches
    normals, flatness = fit_patches(points.sample, max(radius, 1.0) * min(sparseness, 2))
    cosines = (normals @ normals.T).abs()
    main = ((cosines > _PARALLEL_COSINE).float() @ flatness).argmax()

    is_tilted = flatness.any() and normals[main, 2].abs() < math.cos(_MIN_CAMERA_TILT)
    if camera_range > _MAX_CAMERA_RANGE and (points.is_organised or is_tilted):
        raise wrong_unit(f"it would be a depth camera's view from {camera_range:,.0f} m away")

    walls = flatness * (cosines[main] < _SQUARE_COSINE)
    has_walls = radius > _MAX_BUILT_RADIUS and walls.mean() > _MAX_WALL_SHARE
    has_cliffs = radius > _MAX_DISTRICT_RADIUS and walls.pow(_CLIFF_ROUGHNESS**-2).mean() > _MAX_CLIFF_SHARE
    if has_walls or has_cliffs:
        raise wrong_unit(f"it would have flat walls in a space over {2 * radius:,.0f} m wide")

    spacing = gap * math.sqrt(len(points.sample) / points.count / _NEIGHBOURS * math.pi)
    if spacing > (_MAX_TERRAIN_SPACING if radius > _MAX_TERRAIN_RADIUS else _MAX_SPACING):
        raise wrong_unit(f"it would be over {2 * radius:,.0f} m wide, with {spacing:,.0f} m between its points")


def _gap_in_sample(points: Points) -> float:
    """The radius of the disc around a usual sample point that holds its nearest neighbours."""
    sample = points.sample.double()
    distances = torch.cdist(sample[:_PROBES], sample)
    return float(distances.kthvalue(min(1 + _NEIGHBOURS, len(sample))).values.median())
