"""A small, even sample of an object's surface, whose size does not grow with the number of views."""

from functools import cached_property
from itertools import product

import numpy as np

MAX_POINTS = 400
_CELLS_ACROSS = 12  # The sample's spacing is the object's longest extent over this.
_MIN_SPACING = 0.005  # It is at least so many metres.
_OUTWARD = np.array([direction for direction in product((-1, 0, 1), repeat=3) if any(direction)], float)
_COARSER = 1.25  # The spacing grows by this factor until the sample is small enough.


class Surface:
    """(n, 3) points in the map's frame."""

    def __init__(self, points: np.ndarray) -> None:
        self.points = points

    def __len__(self) -> int:
        return len(self.points)

    @classmethod
    def thinned(cls, points: np.ndarray) -> tuple["Surface", np.ndarray]:
        """Keep the first of the points in each cell of a grid, and the outermost ones. Also return their positions."""
        whole = cls(points)
        outermost = ((points - whole.centre) @ _OUTWARD.T).argmax(0)
        spacing = whole.spacing
        while True:
            cells = ((points - whole.bounds[0]) / spacing).astype(np.int64)
            _, kept = np.unique(np.ravel_multi_index(tuple(cells.T), (_CELLS_ACROSS + 1,) * 3), return_index=True)
            kept = np.union1d(kept, outermost)
            if len(kept) <= MAX_POINTS:
                return cls(points[kept]), kept
            spacing *= _COARSER

    @cached_property
    def bounds(self) -> np.ndarray:
        """The lowest and the highest corner."""
        return np.array([self.points.min(0), self.points.max(0)])

    @property
    def centre(self) -> np.ndarray:
        return self.bounds.mean(0)

    @cached_property
    def spacing(self) -> float:
        return max(float(np.ptp(self.bounds, axis=0).max()) / _CELLS_ACROSS, _MIN_SPACING)

    @property
    def area(self) -> float:
        """A rough figure, in square metres."""
        return len(self) * self.spacing**2

    def squared_distances(self, other: "Surface") -> np.ndarray:
        """Return the (n, m) squared distances from these points to the other's."""
        these, those = ((surface.points - self.centre).T.astype(np.float32, order="C") for surface in (self, other))
        return np.square(these[:, :, None] - those[:, None], order="C").sum(0)

    def is_beside(self, other: "Surface") -> bool:
        """Return whether the gap between the two is smaller than the larger of them."""
        gap = np.maximum(self.bounds[0] - other.bounds[1], other.bounds[0] - self.bounds[1]).max()
        return bool(gap < _CELLS_ACROSS * max(self.spacing, other.spacing))

    def overlap(self, other: "Surface") -> float:
        """Return the share of either surface that lies on the other, whichever is larger."""
        distances = self.squared_distances(other)
        these_on_other = (distances.min(1) < other.spacing**2).mean()
        others_on_these = (distances.min(0) < self.spacing**2).mean()
        return float(max(these_on_other, others_on_these))
