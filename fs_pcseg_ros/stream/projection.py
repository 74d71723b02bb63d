"""Camera models that sort a sensor's rays into the cells of an image.

A ray is a point relative to the sensor, with the axes of its cloud. Arrays of rays are (3, n) and float32, because
NumPy works several times faster on rows than on the columns of an (n, 3) array.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..cloud import Cloud

_POINTS_PER_CELL = 4  # With fewer, the cells and the sensor's own pixels would beat, and leave cells empty.
_CONE_COSINE = 0.3  # A pinhole camera sees no ray at a wider angle to its axis than this.
_AXIS_COSINE = 0.9  # A view that is this well aligned with an axis of its frame is taken to look along that axis.
_MIN_PITCH = 1e-3  # This is the smallest angle, in radians, between two cells.
_CHANNELS = np.arange(3)[:, None]
_NO_MOTION = np.eye(4)
_GOLDEN_RATIO = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Projection:
    """A pinhole camera's image, or a panorama of azimuths and elevations.

    The outermost cells are a border, which takes every ray that is out of view.
    """

    axes: np.ndarray | None  # Its rows are a pinhole camera's right, down and forward. A panorama has none.
    corner: tuple[float, float]  # The first cell starts at these tangents, or at these angles.
    pitch: float  # This is the width of a cell, in the same unit.
    shape: tuple[int, int]

    @classmethod
    def fit(cls, rays: np.ndarray, count: int) -> "Projection":
        """Return the image that suits `count` rays, of which `rays` is a sample that holds valid ones only."""
        axes = _camera_axes(rays)
        across, down, _ = _image_coordinates(rays, axes, _NO_MOTION)
        width, height = float(np.ptp(across)), float(np.ptp(down))
        cells = max(1.0, count / _POINTS_PER_CELL)
        pitch = max(math.sqrt(width * height / cells), max(width, height) / cells, _MIN_PITCH)
        corner = (float(across.min()) - 1.5 * pitch, float(down.min()) - 1.5 * pitch)
        return cls(axes, corner, pitch, shape=(int(height / pitch) + 4, int(width / pitch) + 4))

    @property
    def is_pinhole(self) -> bool:
        return self.axes is not None

    def cells_in(self, angle: float, least: int) -> int:
        """Return about how many cells span so many radians."""
        return max(least, round(angle / self.pitch))

    def project(self, rays: np.ndarray, motion: np.ndarray = _NO_MOTION) -> tuple[np.ndarray, np.ndarray]:
        """Return the flat index of each ray's cell, and its depth, after a 4x4 `motion`.

        A ray that is not finite falls into the border.
        """
        height, width = self.shape
        with np.errstate(all="ignore"):
            across, down, depth = _image_coordinates(rays, self.axes, motion)
            cell = self._whole_cells(down, self.corner[1], height)
            cell *= width
            cell += self._whole_cells(across, self.corner[0], width)
        return cell.astype(np.intp), depth

    def _whole_cells(self, coordinate: np.ndarray, start: float, length: int) -> np.ndarray:
        coordinate -= start
        coordinate *= 1 / self.pitch
        coordinate.clip(0, length - 1, out=coordinate)
        coordinate[np.isnan(coordinate)] = 0
        return coordinate.astype(np.int32)


def rays_of(cloud: Cloud, points: np.ndarray | slice) -> np.ndarray:
    """Return the rays to the points with these flat indices. Those of points that are no returns are NaN."""
    given = channels_of(cloud.xyz, points)
    with np.errstate(all="ignore"):
        reach = np.abs(given).sum(0)
        if cloud.viewpoint is not None:
            given = given - cloud.viewpoint[:, None]
        rays = given.astype(np.float32, copy=False)
        rays *= (reach / reach).astype(np.float32, copy=False)  # This is 1, or NaN for zero and for infinity.
    return rays


def valid_rays(cloud: Cloud, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Sample at most so many of a cloud's points. Return the flat indices of those that are returns, and their rays."""
    points = _even_sample(cloud.size, most)
    rays = rays_of(cloud, points if cloud.size > most else slice(None))
    with np.errstate(over="ignore"):
        squared_range = np.square(rays).sum(0)
    kept = np.flatnonzero((squared_range > 0) & (squared_range < np.inf))
    return points.take(kept), rays.take(kept, axis=1)


def channels_of(values: np.ndarray, points: np.ndarray | slice) -> np.ndarray:
    """Return a (3, n) copy of the coordinates or the colours of the points with these flat indices."""
    if isinstance(points, slice):
        return np.array(values.reshape(-1, 3)[points].T, order="C")
    return values.take(3 * points + _CHANNELS)  # Taking whole rows, and transposing them, is several times slower.


def move_rays(transform: np.ndarray, rays: np.ndarray) -> np.ndarray:
    """Apply a rigid transform, which is 4x4 or 3x4."""
    single = transform.astype(np.float32)
    # A matrix product would wake BLAS's threads, which then spin on the cores that the model needs.
    moved = np.einsum("ij,jn->in", single[:3, :3], rays)
    moved += single[:3, 3:]
    return moved


@lru_cache(maxsize=16)
def _even_sample(count: int, most: int) -> np.ndarray:
    """Return ascending indices. Golden-ratio steps, unlike a stride, never fall into step with a sensor's rows."""
    if count <= most:
        return np.arange(count)
    return ((np.arange(most) + np.arange(most) * _GOLDEN_RATIO % 1) * (count / most)).astype(np.intp)


def _camera_axes(rays: np.ndarray) -> np.ndarray | None:
    """Return the axes of a pinhole camera that sees all of the rays, or None if they spread too widely for one."""
    directions = rays / np.linalg.norm(rays, axis=0)
    forward = directions.mean(1)
    forward /= max(np.linalg.norm(forward), 1e-6)
    if np.abs(forward).max() > _AXIS_COSINE:
        forward = np.sign(forward) * (np.abs(forward) > _AXIS_COSINE)
    if (forward @ directions).min() < _CONE_COSINE:
        return None
    down = np.cross(forward, np.eye(3)[np.abs(forward).argmin()])
    down /= np.linalg.norm(down)
    return np.array([np.cross(down, forward), down, forward], np.float32)


def _image_coordinates(
    rays: np.ndarray, axes: np.ndarray | None, motion: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return two tangents and the depth along a pinhole camera's axis, or two angles and the range."""
    if axes is None:
        x, y, z = move_rays(motion, rays)
        level = np.sqrt(x * x + y * y)
        return np.arctan2(y, x), np.arctan2(z, level), np.sqrt(level * level + z * z)
    right, down, depth = move_rays(axes @ motion[:3], rays)
    inverse = 1 / np.maximum(depth, 0)  # What lies behind the camera goes to infinity, and so to the border.
    return right * inverse, down * inverse, depth
