"""A camera sees a mug as two surfaces: the outside of its near wall, and the inside of its far wall."""

import numpy as np

from .traits import Bounds
from .voxel_view import VoxelView

_MOST_PIECES = 24  # that are paired
_GROWTH = 1.3  # two halves of a vessel are together at most this many times as long as the longer one
_ROUND = 0.6  # a vessel's width, at least, as a share of its length
_MOUTH = 0.22  # of its length: the radius around its axis in which its upper half has nothing
_GAP = 3.0  # voxels between the halves, at most


def join_vessels(view: VoxelView, pieces: list[np.ndarray]) -> list[np.ndarray]:
    """Join the pieces that together enclose an open hollow. `pieces` are largest first, and so is the result."""
    joined: list[tuple[np.ndarray, Bounds]] = []
    for rows in pieces[:_MOST_PIECES]:
        bounds = Bounds.of(view.xyz[rows])
        for i, (larger, around) in enumerate(joined):
            if _are_halves(view, larger, around, rows, bounds):
                joined[i] = np.concatenate([larger, rows]), around | bounds
                break
        else:
            joined.append((rows, bounds))
    return sorted([rows for rows, _ in joined] + pieces[_MOST_PIECES:], key=len, reverse=True)


def _are_halves(view: VoxelView, first: np.ndarray, a: Bounds, second: np.ndarray, b: Bounds) -> bool:
    union = a | b
    same_rim = abs(a.high[-1] - b.high[-1]) < _GAP * view.size
    if a.gap_to(b) > _GAP * view.size or not same_rim or union.length > _GROWTH * max(a.length, b.length):
        return False
    xyz = view.xyz[np.concatenate([first, second])]
    upper = xyz[xyz[:, 2] >= union.high[-1] - union.height / 2, :2]
    axis = (upper.min(0) + upper.max(0)) / 2
    hollow = np.linalg.norm(upper - axis, axis=1).min() > _MOUTH * union.length
    return bool(hollow and union.width > _ROUND * union.length)
