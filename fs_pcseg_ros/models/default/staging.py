"""Other clouds that show an example's voxels: on a floor, or mirrored and stretched.

The first points of each are the voxels' centroids, the null one included.
"""

import numpy as np

from ...cloud import Cloud
from ...geometry.points import Points
from ...geometry.prepare import Prepared, prepare
from ...geometry.voxels import Voxels
from ...runtime.transfers import download

_MARGIN = 30  # voxels of floor around the object
_MOST = 400  # voxels along a side of the floor

# Each is a linear map of the grid's coordinates. Walls stay along the axes, where gravity alignment puts them.
_WARPS = np.array(
    [
        [[-0.88, 0, 0], [0, 0.88, 0], [0, 0, 0.94]],
        [[0, 1.13, 0], [1.13, 0, 0], [0, 0, 1.06]],
        [[0, -1, 0], [1, 0, 0], [0, 0, 1]],
    ]
)


def on_a_floor(voxels: Voxels) -> Prepared:
    centroids = _centroids(voxels)
    middle = np.nanmedian(centroids[:, :2], 0)
    distances = np.abs(centroids[:, :2] - middle)
    reach = np.minimum(np.nanmax(distances, 0) + _MARGIN, _MOST / 2)
    x, y = np.meshgrid(*(np.arange(m - r, m + r, 0.8) for m, r in zip(middle, reach, strict=True)))
    floor = np.stack([x, y, np.full_like(x, 0.2)], -1).reshape(-1, 3)
    return _prepared(np.vstack([centroids, floor]), voxels)


def warped(voxels: Voxels) -> list[Prepared]:
    centroids = _centroids(voxels)
    return [_prepared(centroids @ warp.T, voxels) for warp in _WARPS]


def _centroids(voxels: Voxels) -> np.ndarray:
    (centroids,) = download(voxels.centroids.clone())
    centroids[0] = np.nan
    return centroids


def _prepared(on_grid: np.ndarray, like: Voxels) -> Prepared:
    return prepare(Points.of(Cloud(on_grid * like.size), like.centroids.device), np.eye(4), like.size)
