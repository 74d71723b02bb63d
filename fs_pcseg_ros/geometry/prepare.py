"""The path from a cloud's points to voxels, which every model starts from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..runtime.timing import stage
from .gravity import align_with_gravity
from .points import Points
from .pyramid import Pyramid, build_pyramid
from .scene import SceneStats, measure_scene
from .voxels import Grid, Voxels, lay_grid, voxelise


@dataclass(frozen=True)
class Prepared:
    points: Points
    scene: SceneStats
    voxels: Voxels

    @cached_property
    def pyramid(self) -> Pyramid:
        with stage("pyramid"):
            return build_pyramid(self.voxels)


def prepare(
    points: Points,
    pose: np.ndarray | None,
    voxel_size: float | None,
    last_up: np.ndarray | None = None,
    steady: Callable[[Points, Grid], Grid] | None = None,
) -> Prepared:
    """`points` must hold a valid point. Without a `voxel_size`, the one that suits the cloud is taken.

    `steady` may choose another grid than the cloud's own.
    """
    with stage("level"):
        found = measure_scene(points)
        grid = lay_grid(points, align_with_gravity(points, found, pose, last_up), voxel_size or found.voxel_size)
    with stage("voxels"):
        return Prepared(points, found, voxelise(points, steady(points, grid) if steady else grid, found.coloured))
