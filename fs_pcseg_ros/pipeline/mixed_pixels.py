"""A depth camera blends depths across an edge, which leaves points in the air behind an object."""

import numpy as np
from numpy.typing import NDArray

from ..geometry.cells import cell_keys
from ..geometry.scene import SceneKind
from .encoded import Encoded

_STEP = 0.012  # of the range; a pixel that is nearer than this to its neighbour lies on one surface with it
_SPARSE = 0.15  # of the points in an object's typical voxel. Mixed pixels trail through voxels with fewer


def without_mixed_pixels(encoded: Encoded, xyz: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Those of an object's `points` that lie on its surface. They are indices into the cloud's flat `xyz`."""
    if not (encoded.one_view and encoded.voxel_size):
        return points
    points = _attached(encoded, xyz, points)
    cells = cell_keys(xyz[points] - xyz[points[0]], encoded.voxel_size)
    _, cell, counts = np.unique(cells, return_inverse=True, return_counts=True)
    return points[counts[cell] >= _SPARSE * np.median(counts[cell])]


def without_trails(encoded: Encoded, mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """On a table, the mixed pixels behind a thing can fill more voxels than it does, and would be learned as it."""
    assert encoded.aligned
    if encoded.aligned.scene.kind is not SceneKind.TABLETOP or not encoded.one_view:
        return mask
    solid = np.zeros(mask.size, bool)
    solid[_attached(encoded, encoded.cloud().xyz.reshape(-1, 3), np.flatnonzero(mask))] = True
    return solid.reshape(mask.shape)


def _attached(encoded: Encoded, xyz: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Those of the `points` that have a neighbour at about their own range, both in their row and in their column."""
    if len(encoded.shape) != 2:
        return points
    width = encoded.shape[1]
    pixels = (points + np.array([0, -1, 1, -width, width])[:, None]).clip(0, len(xyz) - 1)
    with np.errstate(invalid="ignore", over="ignore"):
        ranges = np.linalg.norm(xyz[pixels] - (0 if encoded.viewpoint is None else encoded.viewpoint), axis=2)
        left, right, above, below = np.abs(ranges[1:] - ranges[0]) < _STEP * ranges[0]
    attached = (left | right) & (above | below)
    return points[attached] if attached.mean() > 0.5 else points  # or else all pixels lie that far apart
