"""Stands a lone object on a floor."""

import numpy as np

from ...cloud import Cloud
from ...geometry.points import Points
from ...geometry.prepare import Prepared, prepare
from ...geometry.voxels import Voxels
from ...runtime.transfers import download

_MARGIN = 30  # voxels of floor around the object
_MOST = 400  # voxels along a side of the floor


def stand_on_floor(voxels: Voxels) -> Prepared:
    """A cloud whose first points are the voxels' centroids, the null one included, and whose others are the floor."""
    (centroids,) = download(voxels.centroids.clone())
    centroids[0] = np.nan
    middle = np.nanmedian(centroids[:, :2], 0)
    reach = np.minimum(np.nanmax(np.abs(centroids[:, :2] - middle), 0) + _MARGIN, _MOST / 2)
    x, y = np.meshgrid(*(np.arange(m - r, m + r, 0.8) for m, r in zip(middle, reach, strict=True)))
    floor = np.stack([x, y, np.full_like(x, 0.2)], -1).reshape(-1, 3)
    cloud = Cloud(np.vstack([centroids, floor]) * voxels.size)
    return prepare(Points.of(cloud, voxels.centroids.device), np.eye(4), voxels.size)
