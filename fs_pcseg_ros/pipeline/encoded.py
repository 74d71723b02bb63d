"""A cloud that has been through the encoder."""

from dataclasses import dataclass

import numpy as np

from ..cloud import Cloud
from ..geometry.chunks import count_chunks
from ..geometry.points import Points
from ..geometry.prepare import Prepared
from ..models.interface import Features
from ..runtime.device import download


@dataclass(frozen=True, eq=False, repr=False)
class Encoded:
    """From `Segmenter.encode`. It owns a copy of the points, and outlives any change of supports."""

    points: Points
    pose: np.ndarray | None
    viewpoint: np.ndarray | None
    intensity: np.ndarray | None
    last_up: np.ndarray | None
    made_by: str  # the model and the device
    prepared: Prepared | None  # None if the cloud has no valid point
    features: Features | None  # None too if it is tiled: a building's would not fit in memory

    @property
    def shape(self) -> tuple[int, ...]:
        return self.points.shape

    @property
    def valid(self) -> np.ndarray:
        return download(self.points.valid.clone())[0].reshape(self.shape)

    @property
    def voxel_size(self) -> float | None:
        """In metres."""
        return self.prepared.voxels.size if self.prepared else None

    @property
    def suited_voxel_size(self) -> float:
        """What the cloud's extent and density call for; 0 if it has no valid point."""
        return self.prepared.scene.voxel_size if self.prepared else 0

    @property
    def up(self) -> np.ndarray | None:
        """The direction that was taken as up, in the cloud's frame."""
        return download(self.prepared.voxels.rotation[2].clone())[0] if self.prepared else None

    @property
    def one_view(self) -> bool:
        """Whether the cloud is what a camera saw from one place."""
        return bool(self.prepared and self.prepared.scene.view_direction)

    @property
    def chunks(self) -> int:
        if self.features is None:
            return count_chunks(len(self.prepared.voxels)) if self.prepared else 0
        return self.features.chunks

    @property
    def tiled(self) -> bool:
        """Whether it is so large that its parts are encoded one by one, each time that they are needed."""
        return self.prepared is not None and self.features is None

    def cloud(self) -> Cloud:
        """The cloud as it was when it was encoded."""
        tensors = [self.points.given] if self.points.rgb is None else [self.points.given, self.points.rgb]
        xyz, *rgb = (array.reshape(*self.shape, 3) for array in download(*tensors))
        return Cloud(xyz, rgb[0] if rgb else None, self.intensity, self.pose, self.viewpoint)

    def __repr__(self) -> str:
        return f"Encoded(shape={self.shape}, voxel_size={self.voxel_size}, chunks={self.chunks})"
