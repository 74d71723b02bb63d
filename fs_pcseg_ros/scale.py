"""Small things in large scenes. At the scale that suits a street, a pallet is part of the floor."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import InputError
from .pipeline.encoded import Encoded
from .runtime.device import upload
from .segmenter import Segmenter
from .support.selection import check_mask

_ROOM = 0.04  # m
_LEAST_VOXELS = {True: 100, False: 40}  # on a thing, at scales coarser than a room's and at the others
_LEAST_HEIGHT = 3  # voxels, unless the thing is a surface of more than
_SURFACE = 1500  # voxels
_CLICK = 0.08  # m; any finer, and a lidar's rings fall apart
_COMPACT, _LOW = 2.5, 0.4  # m across, and high


def finest(suited: float) -> float:
    """How far a scene that suits one voxel size may be refined. A room at 1 cm would be far too slow."""
    return _ROOM if suited > _ROOM else max(suited / 2, 0.01)


def fitted_to(segmenter: Segmenter, encoded: Encoded, mask: ArrayLike) -> Encoded:
    """`encoded` at a scale that shows the marked thing."""
    if segmenter.voxel_size or encoded.prepared is None:
        return encoded
    grid, mask = encoded.prepared.voxels, check_mask(mask, encoded.shape)
    if grid.share(upload(mask, grid.counts.device).flatten()).count_nonzero() >= _SURFACE:
        return encoded
    xyz, size = _levelled(encoded, mask), grid.size
    while len(xyz) and size > finest(encoded.suited_voxel_size):
        voxels = len(np.unique(np.floor(xyz / size).astype(np.int64) @ (1 << 42, 1 << 21, 1)))
        low = size > _ROOM and voxels < _SURFACE and np.ptp(xyz[:, 2]) < _LEAST_HEIGHT * size
        if voxels >= _LEAST_VOXELS[size > _ROOM] and not low:
            break
        size /= 2
    return _at(segmenter, encoded, size)


def select_any_size(segmenter: Segmenter, encoded: Encoded, clicks: ArrayLike) -> NDArray[np.bool_]:
    """As `Segmenter.select`. In a large scene a click on a low thing would select the floor, so look closer."""
    mask = segmenter.select(encoded, clicks)
    if segmenter.voxel_size or encoded.suited_voxel_size <= _ROOM:
        return mask
    close = _at(segmenter, encoded, _CLICK)
    try:
        thing = mask if close is encoded else segmenter.select(close, clicks)
    except InputError:  # a click's reach shrinks with the voxels
        return mask
    xyz = _levelled(encoded, thing)
    above = xyz[:, 2] - np.quantile(xyz[:, 2], 0.05)
    if np.ptp(xyz, axis=0).max() > _COMPACT or not _CLICK < np.quantile(above, 0.9) < _LOW:
        return mask
    thing[thing] = above > _ROOM  # the voxels at its foot hold floor too
    return thing


def _at(segmenter: Segmenter, encoded: Encoded, size: float) -> Encoded:
    if size == encoded.voxel_size:
        return encoded
    return segmenter.encode(encoded.cloud(), voxel_size=size, last_up=encoded.last_up)


def _levelled(encoded: Encoded, mask: np.ndarray) -> np.ndarray:
    assert encoded.prepared
    cloud = encoded.cloud()
    xyz = cloud.xyz[cloud.valid & mask]
    return (xyz - xyz[:1]) @ encoded.prepared.voxels.rotation.cpu().numpy().T
