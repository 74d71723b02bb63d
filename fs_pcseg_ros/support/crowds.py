"""Stands copies of a lidar's example beside it.

Shape is learned among its surroundings. In a sparse sweep, three people in a row would look like a hedge.
"""

import numpy as np
from numpy.typing import NDArray

from ..cloud import Cloud
from ..geometry.rigid import upright_pose
from ..pipeline.encoded import Encoded
from ..pipeline.grouping.examples import marked_objects
from ..pipeline.grouping.voxel_view import VoxelView
from ..runtime.transfers import download

_SPACING = 1.45  # between the copies' centres, in widths of the object
# Only things of about a person's build stand so close that they merge. A row of poles is a fence.
_LEAST_ASPECT = 2.0  # height over width
_MOST_ASPECT = 6.0
_MOST_HEIGHT = 2.5  # m
_MOST_OBJECTS = 8


def crowded(
    encoded: Encoded, mask: NDArray[np.bool_], voxel_size: float, exhaustive: bool
) -> tuple[Cloud, NDArray[np.bool_]] | None:
    """The cloud with a copy to the left and right of each slim marked object, and its mask. None if there is none."""
    cloud, up = encoded.cloud(), encoded.up
    assert up is not None
    xyz, mask = cloud.xyz.reshape(-1, 3), mask.ravel()
    eye = np.zeros(3) if cloud.viewpoint is None else cloud.viewpoint
    voxels = encoded.at(voxel_size)
    (of_point,) = download(voxels.voxels.of_point)
    copied, copies = [], []
    for rows in marked_objects(VoxelView(voxels), mask, exhaustive)[:_MOST_OBJECTS]:
        points = np.flatnonzero(mask & np.isin(of_point, rows))
        sideways = np.cross(xyz[points].mean(0) - eye, up)
        sideways /= max(np.linalg.norm(sideways), 1e-9)
        width, height = np.ptp(xyz[points] @ sideways), np.ptp(xyz[points] @ up)
        if height > _MOST_HEIGHT:
            return None
        if _LEAST_ASPECT * width < height < _MOST_ASPECT * width:
            copied += [points, points]
            copies += [xyz[points] + side * _SPACING * width * sideways for side in (-1, 1)]
    if not copies:
        return None
    index = np.concatenate([np.arange(len(xyz)), *copied])
    rgb = None if cloud.rgb is None else cloud.rgb.reshape(-1, 3)[index]
    intensity = None if cloud.intensity is None else cloud.intensity.ravel()[index]
    crowd = Cloud(np.concatenate([xyz, *copies]).astype(xyz.dtype), rgb, intensity, upright_pose(up), cloud.viewpoint)
    return crowd, mask[index]
