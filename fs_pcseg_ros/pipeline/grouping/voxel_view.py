"""A cloud's voxels on the host. Objects are few and differ in size, which suits NumPy better than a device."""

from functools import cached_property

import numpy as np

from ...geometry.prepare import Prepared
from ...geometry.scene import SceneKind
from ...runtime.transfers import download

_COLOUR_SAMPLE = 60_000  # points of the cloud that objects' colours are taken from


class VoxelView:
    """Positions are in metres, with z up. Row 0 is the null voxel."""

    def __init__(self, cloud: Prepared) -> None:
        voxels = cloud.voxels
        self.cloud = cloud
        self.size = voxels.size
        eye = voxels.to_grid(cloud.points.viewpoint) * voxels.size
        self.xyz, self.counts, self.eye = download(voxels.centroids * voxels.size, voxels.counts, eye)
        self.has_eye = cloud.scene.view_direction is not None or cloud.scene.kind is SceneKind.SWEEP

    def __len__(self) -> int:
        return len(self.xyz)

    def colours_of(self, rows: np.ndarray) -> np.ndarray | None:
        """(n, 3) uint8: the colours of some of the points in these voxels. A voxel's mean would blur a pattern."""
        if self.cloud.voxels.rgb is None:
            return None
        voxel, rgb = self._colour_sample
        inside = np.zeros(len(self), bool)
        inside[rows] = True
        colours = rgb[np.flatnonzero(inside[voxel])]
        return colours if len(colours) else None

    def seen_toward(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each place, the voxel on the sensor's ray nearest to it, and how many voxels past the place that lies."""
        directions, ranges = self._rays
        offsets = places - self.eye
        rays = (offsets @ directions.T).argmax(1)
        return rays + 1, (ranges[rays] - np.linalg.norm(offsets, axis=1)) / self.size

    def fill_of(self, rows: np.ndarray) -> float:
        """How many points these voxels hold, beside what the view's typical surface would put there at their range."""
        return float(self._fills[rows - 1].mean())

    @cached_property
    def _fills(self) -> np.ndarray:
        density = self.counts[1:] * self._rays[1] ** 2
        return density / np.median(density)

    @cached_property
    def _colour_sample(self) -> list[np.ndarray]:
        points = self.cloud.points
        assert points.rgb is not None
        step = 1 + len(points.rgb) // _COLOUR_SAMPLE | 1  # odd, so that it does not fall into step with the rows
        return download(self.cloud.voxels.of_point[::step].contiguous(), points.rgb[::step].contiguous())

    @cached_property
    def _rays(self) -> tuple[np.ndarray, np.ndarray]:
        offsets = (self.xyz[1:] - self.eye).astype(np.float64)
        ranges = np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
        return offsets / np.maximum(ranges, 1e-6)[:, None], ranges
