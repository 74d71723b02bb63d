"""A cloud on the device, with the voxels and features that have been computed for it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ..cloud import Cloud
from ..geometry.chunks import count_chunks
from ..geometry.points import Points
from ..geometry.prepare import Aligned, Prepared
from ..geometry.tiles import needs_tiles
from ..geometry.voxels import Grid
from ..models.interface import Features
from ..runtime.transfers import download


@dataclass(frozen=True, eq=False, repr=False)
class Encoded:
    """The result of `Segmenter.encode`. It owns a copy of the points, and outlives any change of supports.

    Classes are looked for at voxel sizes of their own, so it also keeps each further size once that has been needed.
    """

    points: Points
    pose: np.ndarray | None
    viewpoint: np.ndarray | None
    intensity: np.ndarray | None
    stamp: float | None
    last_up: np.ndarray | None  # the hint that gravity alignment was given
    made_by: str  # the model and the device
    aligned: Aligned | None  # None if the cloud has no valid point
    fixed_voxel_size: float | None  # if the caller chose one
    grids: Mapping[float, Grid] = field(default_factory=dict)  # to use in place of the cloud's own, by voxel size
    voxelised: dict[float, Prepared] = field(default_factory=dict, init=False)  # by voxel size
    features: dict[float, Features] = field(default_factory=dict, init=False)  # by voxel size

    @property
    def shape(self) -> tuple[int, ...]:
        return self.points.shape

    @property
    def valid(self) -> np.ndarray:
        return download(self.points.valid.clone())[0].reshape(self.shape)

    @property
    def voxel_size(self) -> float | None:
        """The scene's voxel size in metres, or None if the cloud has no valid point."""
        return (self.fixed_voxel_size or self.aligned.scene.voxel_size) if self.aligned else None

    @property
    def up(self) -> np.ndarray | None:
        """The direction that was taken as up, in the cloud's frame."""
        return self.aligned.host_gravity.result().rotation[2].numpy().copy() if self.aligned else None

    @property
    def up_in_doubt(self) -> bool:
        """Whether the scene suggests that `up` is wrong, as for a sensor on its side. A `Cloud.pose` settles it."""
        return bool(self.aligned and self.aligned.up_in_doubt)

    @property
    def one_view(self) -> bool:
        """Whether the cloud is what a depth camera saw from one place."""
        return bool(self.aligned and self.aligned.scene.view_direction)

    @property
    def chunks(self) -> int:
        """How many chunks of 2048 voxels have been encoded, at all voxel sizes together."""
        if self.features:
            return sum(features.chunks for features in list(self.features.values()))
        return sum(count_chunks(len(cloud.voxels)) for cloud in list(self.voxelised.values()))

    def at(self, voxel_size: float | None = None) -> Prepared:
        """The cloud's voxels at this size, or at the scene's. The cloud must have a valid point."""
        size = voxel_size or self.voxel_size
        assert self.aligned and size
        if size not in self.voxelised:
            self.voxelised[size] = self.aligned.on(self.grids.get(size) or self.aligned.grid(size))
        return self.voxelised[size]

    def is_tiled(self, voxel_size: float | None = None) -> bool:
        """Whether the cloud has so many voxels of this size that its tiles are encoded one by one, and not kept."""
        return self.aligned is not None and needs_tiles(self.at(voxel_size).voxels)

    def cloud(self) -> Cloud:
        """The cloud as it was when it was encoded."""
        tensors = [self.points.given] if self.points.rgb is None else [self.points.given, self.points.rgb]
        xyz, *rgb = (array.reshape(*self.shape, 3) for array in download(*tensors))
        return Cloud(xyz, rgb[0] if rgb else None, self.intensity, self.pose, self.viewpoint, self.stamp)

    def __repr__(self) -> str:
        return f"Encoded(shape={self.shape}, voxel_size={self.voxel_size}, chunks={self.chunks})"
