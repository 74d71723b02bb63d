"""The voxel sizes that suit an example. At the size that suits a street, a pallet is part of the floor."""

import numpy as np
from numpy.typing import NDArray

from ..geometry.cells import cell_keys
from ..geometry.scene import ROOM_VOXEL_SIZE, VOXEL_SIZES, SceneKind
from ..pipeline.encoded import Encoded
from ..pipeline.grouping.examples import marked_objects
from ..pipeline.grouping.voxel_view import VoxelView
from ..pipeline.matchers import finest_affordable
from ..pipeline.mixed_pixels import without_trails
from ..runtime.transfers import download
from .example import MESH, SupportInfo

_LEAST_VOXELS = 100  # that a thing must cover
_LEAST_ROOM_VOXELS = 40  # in a room, where a second voxel size makes each frame much slower
_LEAST_HEIGHT = 3  # in voxels that are larger than a room's; a lower thing merges with the floor
_SURFACE_VOXELS = 1500  # what covers this many is a surface, and may be flat
_POLE_HEIGHT = 16  # such voxels; what is this tall shows, however thin it is
_MOST_POINTS = 100_000  # that are looked at


def aligned_points(encoded: Encoded, mask: NDArray[np.bool_]) -> np.ndarray:
    """(n, 3): the marked valid points, with z up and the first of them at the origin."""
    assert encoded.aligned
    xyz, valid, rotation = download(encoded.points.given, encoded.points.valid, encoded.aligned.rotation)
    marked = xyz[np.flatnonzero(valid & mask.ravel())]
    return (marked - marked[:1]) @ rotation.T


def count_voxels(xyz: np.ndarray, size: float) -> int:
    """About how many voxels of this size the points fall into."""
    return len(np.unique(cell_keys(xyz[:: 1 + len(xyz) // _MOST_POINTS], size)))


def teaching_voxel_size(encoded: Encoded, mask: NDArray[np.bool_], exhaustive: bool) -> float:
    """The scene's voxel size, or a finer one if the marked objects need that. A size that was fixed stays."""
    assert encoded.aligned
    if encoded.fixed_voxel_size:
        return encoded.fixed_voxel_size
    size = encoded.aligned.scene.voxel_size
    largest = _largest_object(encoded, without_trails(encoded, mask), exhaustive)
    return _largest_that_shows(largest, size, finest_affordable(size))


def coarsest_voxel_size(encoded: Encoded, mask: NDArray[np.bool_], info: SupportInfo) -> float:
    """The largest voxel size at which to look for an example, in scenes that are larger than its own."""
    assert encoded.aligned
    scene = encoded.aligned.scene
    if info.voxel_size < scene.voxel_size or info.medium == MESH:  # a mesh is told by the details of its shape
        return info.voxel_size
    # A coloured scan's images are rendered anew for each size, which would make teaching several times slower.
    costly = scene.coloured and scene.kind is SceneKind.SCAN and not info.cut_out
    largest = ROOM_VOXEL_SIZE if costly else VOXEL_SIZES[-1]
    xyz = _largest_object(encoded, mask, info.exhaustive, max(info.voxel_size, scene.voxel_size))
    return max(info.voxel_size, _largest_that_shows(xyz, largest, info.voxel_size))


def _largest_object(
    encoded: Encoded, mask: NDArray[np.bool_], exhaustive: bool, voxel_size: float | None = None
) -> np.ndarray:
    """Ten people cover many voxels, at a size that shows none of them."""
    if not exhaustive:
        return aligned_points(encoded, mask)
    cloud = encoded.at(voxel_size)
    inside = np.zeros(len(cloud.voxels), bool)
    inside[marked_objects(VoxelView(cloud), mask, exhaustive)[0]] = True
    return aligned_points(encoded, mask.ravel() & inside[download(cloud.voxels.of_point)[0]])


def _largest_that_shows(xyz: np.ndarray, size: float, finest: float) -> float:
    while size > finest and not _shows(xyz, size):
        size /= 2
    return size


def _shows(xyz: np.ndarray, size: float) -> bool:
    voxels = count_voxels(xyz, size)
    if size <= ROOM_VOXEL_SIZE:
        return voxels >= (_LEAST_ROOM_VOXELS if size == ROOM_VOXEL_SIZE else _LEAST_VOXELS)
    height = np.ptp(xyz[:, 2]) / size
    return voxels >= _SURFACE_VOXELS or height >= _POLE_HEIGHT or (voxels >= _LEAST_VOXELS and height >= _LEAST_HEIGHT)
