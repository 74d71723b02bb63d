"""The voxel sizes that suit an example. At the size that suits a street, a pallet is part of the floor."""

import numpy as np
from numpy.typing import NDArray

from ..geometry.scene import ROOM_VOXEL_SIZE, VOXEL_SIZES, SceneKind
from ..pipeline.encoded import Encoded
from ..pipeline.matchers import finest_affordable
from ..runtime.device import download

_LEAST_VOXELS = 40  # that a thing must cover
_LEAST_COARSE_VOXELS = 100  # the same, for voxels that are larger than a room's
_LEAST_HEIGHT = 3  # such large voxels; a lower thing merges with the floor
_SURFACE_VOXELS = 1500  # what covers this many is a surface, and may be flat
_MOST_POINTS = 100_000  # that are looked at


def aligned_points(encoded: Encoded, mask: NDArray[np.bool_]) -> np.ndarray:
    """(n, 3): the marked valid points, with z up and the first of them at the origin."""
    assert encoded.aligned
    xyz, valid, rotation = download(encoded.points.given, encoded.points.valid, encoded.aligned.rotation)
    marked = xyz[np.flatnonzero(valid & mask.ravel())]
    return (marked - marked[:1]) @ rotation.T


def count_voxels(xyz: np.ndarray, size: float) -> int:
    """About how many voxels of this size the points fall into."""
    cells = np.floor(xyz[:: 1 + len(xyz) // _MOST_POINTS] / size).clip(-1e6, 1e6).astype(np.int64)
    return len(np.unique(cells @ (1 << 42, 1 << 21, 1)))


def teaching_voxel_size(encoded: Encoded, xyz: np.ndarray) -> float:
    """The scene's voxel size, or a finer one if the marked points `xyz` need that. A size that was fixed stays."""
    assert encoded.voxel_size
    if encoded.fixed_voxel_size:
        return encoded.fixed_voxel_size
    return _largest_that_shows(xyz, encoded.voxel_size, finest_affordable(encoded.voxel_size))


def coarsest_voxel_size(encoded: Encoded, xyz: np.ndarray, taught_at: float) -> float:
    """The largest voxel size at which to look for an example, in scenes that are larger than its own."""
    assert encoded.aligned
    scene = encoded.aligned.scene
    if taught_at < scene.voxel_size:
        return taught_at
    # A coloured scan's images are rendered anew for each size, which would make teaching several times slower.
    costly = scene.coloured and scene.kind is SceneKind.SCAN and len(xyz) < encoded.points.count
    return max(taught_at, _largest_that_shows(xyz, ROOM_VOXEL_SIZE if costly else VOXEL_SIZES[-1], taught_at))


def _largest_that_shows(xyz: np.ndarray, size: float, finest: float) -> float:
    while size > finest and not _shows(xyz, size):
        size /= 2
    return size


def _shows(xyz: np.ndarray, size: float) -> bool:
    voxels = count_voxels(xyz, size)
    if size <= ROOM_VOXEL_SIZE:
        return voxels >= _LEAST_VOXELS
    return voxels >= _SURFACE_VOXELS or (voxels >= _LEAST_COARSE_VOXELS and np.ptp(xyz[:, 2]) >= _LEAST_HEIGHT * size)
