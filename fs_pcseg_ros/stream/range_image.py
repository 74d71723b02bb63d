"""What a sensor saw in each direction, for comparing other points with."""

from dataclasses import dataclass

import numpy as np

from ..cloud import Cloud
from .projection import Projection, valid_rays

_MIN_POINTS = 50
_FIT_POINTS = 4000
_NOISE = 0.008  # Depths on one surface may differ by so many metres, whatever their range.
_NOISE_PER_METRE = 0.012  # They may differ by this share of the range on top of that.
_FILL_STEPS = (1, 1, 2, 4, 8, 16)  # Empty cells are filled from so many cells away, round by round.
_NORMAL_RADIUS = 0.015  # A normal is taken from the points so many radians to each side.


@dataclass(frozen=True, eq=False)
class RangeImage:
    """One of a cloud's points for each cell of an image. All arrays have the cells in one flat axis.

    A cell into which no point fell repeats a nearby cell's point, and is not `seen`.
    """

    projection: Projection
    points: np.ndarray  # Each is a flat index into the cloud.
    rays: np.ndarray  # (3, cells)
    depth: np.ndarray  # It is NaN in cells that are far from any point.
    seen: np.ndarray

    @classmethod
    def of(cls, cloud: Cloud, most_points: int) -> "RangeImage | None":
        """Draw at most so many of a cloud's points. Return None if too few of them are returns."""
        points, rays = valid_rays(cloud, most_points)
        if len(points) < _MIN_POINTS:
            return None
        projection = Projection.fit(rays[:, :: 1 + len(points) // _FIT_POINTS], len(points))
        cells, depth = projection.project(rays)
        drawn = np.full(projection.shape, -1, np.int32)
        drawn.reshape(-1)[cells] = np.arange(len(points), dtype=np.int32)
        drawn[[0, -1]] = drawn[:, [0, -1]] = -1
        _fill(drawn, _FILL_STEPS[:1])  # A gap of one cell is the sensor's own spacing, and no hole.
        seen = drawn >= 0
        seen[[0, -1]] = seen[:, [0, -1]] = False
        _fill(drawn, _FILL_STEPS[1:])
        rows = drawn.ravel().astype(np.intp)
        return cls(
            projection=projection,
            points=points.take(rows),
            rays=rays.take(rows, axis=1),
            depth=np.where(rows < 0, np.nan, depth.take(rows)),
            seen=seen.ravel(),
        )

    def shifted(self, cells: np.ndarray, rows: int | np.ndarray, columns: int | np.ndarray) -> np.ndarray:
        """Return the cells that lie so many rows and columns from these."""
        return (cells + (rows * self.projection.shape[1] + columns)).clip(0, len(self.depth) - 1)

    def normals(self, cells: np.ndarray) -> np.ndarray:
        """Return the (3, n) unit normals of the surface in these cells. They are zero at edges and in holes."""
        steps = np.array([[1], [-1]]) * self.projection.cells_in(_NORMAL_RADIUS, least=2)
        below, above = self.rays.take(self.shifted(cells, steps, 0), axis=1).swapaxes(0, 1)
        right, left = self.rays.take(self.shifted(cells, 0, steps), axis=1).swapaxes(0, 1)
        normals = np.cross(below - above, right - left, axis=0)
        normals /= np.maximum(np.linalg.norm(normals, axis=0), 1e-12)
        centre = self.rays.take(cells, axis=1)
        bend = np.maximum(*(np.linalg.norm(ends / 2 - centre, axis=0) for ends in (below + above, right + left)))
        return normals * (bend < depth_tolerance(self.depth[cells]))

    def sees_past(self, rays: np.ndarray, margin: float | np.ndarray) -> np.ndarray:
        """Return which of these points lie in free space, `margin` or more before all that was seen around them."""
        cells, depth = self.projection.project(rays)
        around = self.shifted(cells, np.array([[0], [1], [-1], [0], [0]]), np.array([[0], [0], [0], [1], [-1]]))
        return self.seen[cells] & (self.depth[around].min(0) > depth + depth_tolerance(depth) + margin)


def depth_tolerance(depth: np.ndarray) -> np.ndarray:
    """Return by how many metres two measurements of one surface may differ at these depths."""
    return _NOISE + _NOISE_PER_METRE * np.abs(depth)


def _fill(image: np.ndarray, steps: tuple[int, ...]) -> None:
    """Replace negative entries by those that lie each of `steps` to the left, the right, above or below."""
    for step in steps:
        for view in (image, image[:, ::-1], image.T, image.T[:, ::-1]):
            target = view[:, step:]
            np.copyto(target, view[:, :-step], where=target < 0)
