"""The path from a cloud's points to voxels, which every model starts from."""

from dataclasses import dataclass

import numpy as np

from .level import level
from .points import Points
from .survey import Survey, survey
from .voxels import Voxels, voxelise


@dataclass(frozen=True)
class Prepared:
    points: Points
    survey: Survey
    voxels: Voxels


def prepare(
    points: Points, pose: np.ndarray | None, voxel_size: float | None, last_up: np.ndarray | None = None
) -> Prepared:
    """`points` must hold a valid point. Without a `voxel_size`, the one that suits the cloud is taken."""
    found = survey(points)
    rotation = level(points, found, pose, last_up)
    return Prepared(points, found, voxelise(points, rotation, voxel_size or found.voxel_size, found.coloured))
