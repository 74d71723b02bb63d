"""Joins the pieces of one object.

What decides is whether the sensor saw through the gap. Between a lidar's rings, or in a pole's shadow, it did not.
"""

from collections.abc import Callable, Sequence

import numpy as np

from ...models.config import GroupingConfig
from .traits import Bounds, Traits
from .voxel_view import VoxelView

MOST_PIECES = 96  # of a class in one cloud, that are considered for joining
_MOST_VOXELS = 200  # of a piece, among which the nearest to another piece is sought
_BLIND_GAP = 3.0  # voxels; a scan has no line of sight, so only gaps this small are bridged
_SLACK = 2.0  # voxels by which a ray must end before a gap to hide it, or after it to show it empty
_VOTES = 5  # places in a gap that are looked at


def join(
    view: VoxelView, pieces: list[np.ndarray], examples: Sequence[Traits], config: GroupingConfig, ratio: float = 1
) -> list[np.ndarray]:
    """Join pieces across gaps that the sensor could not see through, for as long as they fit the examples' size.

    Only a piece that has at most `ratio` times the voxels of another is joined to it.
    """
    length = config.size_tolerance * max(example.length for example in examples)
    height = config.size_tolerance * max(example.height for example in examples)
    reach = config.widest_gap * max(length, height) if view.has_eye else _BLIND_GAP * view.size

    def fits(first: Bounds, second: Bounds) -> bool:
        # A piece whose label has spilled onto the ground is too long already. What lies above it adds nothing.
        stacked = first.low[-1] > second.high[-1] or second.low[-1] > first.high[-1]
        allowed = max(length, first.length + view.size, second.length + view.size) if stacked else length
        union = first | second
        return union.length < allowed and union.height < height

    return join_across_gaps(view, pieces, reach, fits, ratio)


def join_across_gaps(
    view: VoxelView, pieces: list[np.ndarray], reach: float, fits: Callable[[Bounds, Bounds], bool], ratio: float = 1
) -> list[np.ndarray]:
    """Join pieces within `reach` that fit together, nearest first. `pieces` and the result are largest first."""
    considered = pieces[:MOST_PIECES]
    if len(considered) < 2:
        return pieces
    bounds = [Bounds.of(view.xyz[rows]) for rows in considered]
    low, high = (np.array(side) for side in zip(*bounds, strict=True))
    gaps = (low[:, None] - high).max(2)
    gaps = np.maximum(gaps, gaps.T)
    sizes = np.array([len(rows) for rows in considered])
    pairs = np.argwhere(np.triu((gaps < reach) & (sizes <= ratio * sizes[:, None]), 1))
    owner = np.arange(len(considered))
    for i, j in pairs[gaps[tuple(pairs.T)].argsort(kind="stable")].tolist():
        first, second = sorted((owner[i], owner[j]))
        if first == second or not fits(bounds[first], bounds[second]):
            continue
        if _is_bridged(view, considered[i], considered[j], reach):
            owner[owner == second] = first
            bounds[first] |= bounds[second]
    joined = [np.concatenate([considered[i] for i in np.flatnonzero(owner == each)]) for each in np.unique(owner)]
    return sorted(joined + pieces[MOST_PIECES:], key=len, reverse=True)


def _is_bridged(view: VoxelView, first: np.ndarray, second: np.ndarray, reach: float) -> bool:
    a, b = (view.xyz[rows[:: 1 + len(rows) // _MOST_VOXELS]] for rows in (first, second))
    a, b = a - b[0], b - b[0]
    squared = (a * a).sum(1)[:, None] + (b * b).sum(1) - 2 * a @ b.T
    gap = np.sqrt(max(0, squared.min()))
    if gap > reach:
        return False
    if not view.has_eye or gap < _SLACK * view.size / 2:
        return True
    # Several places along the gap vote, since a ray beside the outline may be the nearest to any one of them.
    i, j = np.nonzero(squared <= (gap + view.size / 2) ** 2)
    places = ((a[i] + b[j]) / 2 + view.xyz[second[0]])[:: 1 + len(i) // _VOTES]
    seen, beyond = view.seen_toward(places)
    hidden = beyond < -_SLACK
    between_rays = (beyond < _SLACK) & (seen[:, None] == np.concatenate([first, second])).any(1)
    return bool(np.mean(hidden | between_rays) >= 0.5)
