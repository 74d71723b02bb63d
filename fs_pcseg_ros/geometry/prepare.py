"""From a cloud's points to gravity-aligned voxels. Training and inference both take this path."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from ..runtime.timing import stage
from ..runtime.transfers import Download
from .gravity import Gravity, find_gravity
from .points import Points
from .pyramid import Pyramid, build_pyramid
from .scene import SceneStats, measure_scene
from .voxels import Grid, Voxels, lay_grid, voxelise


@dataclass(frozen=True)
class Prepared:
    """A cloud at one voxel size. This is what a model encodes."""

    points: Points
    scene: SceneStats
    voxels: Voxels

    @cached_property
    def pyramid(self) -> Pyramid:
        with stage("pyramid"):
            return build_pyramid(self.voxels, self.points.graphs)

    @property
    def host(self) -> "Prepared":
        """The same cloud on the host, for work that is made of many small steps which depend on each other."""
        return self._host_copy if self.points.given.is_cuda else self

    @cached_property
    def _host_copy(self) -> "Prepared":
        tables = Download((self.voxels, self.pyramid))
        points = self.points.host
        voxels, pyramid = tables.result()
        copy = Prepared(points, self.scene, voxels)
        vars(copy)["pyramid"] = pyramid
        return copy

    @cached_property
    def first_points(self) -> Tensor:
        """(V,): the index of each voxel's first point. The null voxel's is arbitrary."""
        of_point = self.voxels.of_point
        index = torch.arange(len(of_point), device=of_point.device)
        return of_point.new_zeros(len(self.voxels)).scatter_reduce_(0, of_point, index, "amin", include_self=False)


@dataclass(frozen=True)
class Aligned:
    """A cloud with all that is known about it before a voxel size is chosen."""

    points: Points
    scene: SceneStats
    rotation: Tensor  # (3, 3) from the cloud's frame to one whose z is up
    host_gravity: Download[Gravity]

    @property
    def up_in_doubt(self) -> bool:
        """Whether the scene suggests that up is another way."""
        return bool(self.host_gravity.result().in_doubt)

    def grid(self, voxel_size: float) -> Grid:
        with stage("gravity"):
            return lay_grid(self.points, self.rotation, voxel_size)

    def on(self, grid: Grid) -> Prepared:
        with stage("voxels"):
            return Prepared(self.points, self.scene, voxelise(self.points, grid, self.scene.coloured))


def align(points: Points, pose: np.ndarray | None, last_up: np.ndarray | None = None) -> Aligned:
    """Measure the scene and find which way is up. `points` must hold a valid point."""
    with stage("gravity"):
        scene = measure_scene(points)
        gravity = find_gravity(points, scene, pose, last_up)
        return Aligned(points, scene, rotation=gravity.rotation, host_gravity=Download(gravity))


def prepare(
    points: Points, pose: np.ndarray | None, voxel_size: float | None, last_up: np.ndarray | None = None
) -> Prepared:
    """Align and voxelise a cloud. Without a `voxel_size`, the one that suits the scene is taken."""
    aligned = align(points, pose, last_up)
    return aligned.on(aligned.grid(voxel_size or aligned.scene.voxel_size))
