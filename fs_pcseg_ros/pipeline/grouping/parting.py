"""Parts neighbours that were taken for one object. Only a piece that is too long for its class is looked at."""

from collections.abc import Sequence

import numpy as np

from ...models.config import GroupingConfig
from .connected import split_by, touching
from .joining import MOST_PIECES, join_across_gaps
from .traits import Bounds, Traits
from .voxel_view import VoxelView

_FOOT = 1.5  # voxels
_BODY = 0.25  # of the largest part's voxels; a smaller part belongs to the nearest larger one
_WHOLE = 0.5  # of an example's surface or length; a part with as much may be an object of its own
_TOUCHING_GAP = 4.0  # voxels that `touching` may have bridged
_WAIST = 0.72  # of the width on either side, seen from above


def part_at_gaps(
    view: VoxelView, rows: np.ndarray, examples: Sequence[Traits], config: GroupingConfig
) -> list[np.ndarray]:
    """Cut a piece that is too long for one object wherever the sensor saw through it."""
    longest = max(example.length for example in examples)
    if not view.has_eye or Bounds.of(view.xyz[rows]).length < config.crowd_length * longest:
        return [rows]
    # Labels spill onto the ground, which would link every two things that stand on it.
    heights = view.xyz[rows, 2]
    inside = np.zeros(len(view), bool)
    inside[rows[heights > heights.min() + _FOOT * view.size]] = True
    pieces = touching(view.cloud, inside, closely=True)
    if not 1 < len(pieces) <= MOST_PIECES:
        return [rows]
    pieces = join_across_gaps(view, pieces, _TOUCHING_GAP * view.size, lambda *_: True)
    return _shared_out(view, rows, [piece for piece in pieces if len(piece) >= _BODY * len(pieces[0])])


def part_region(
    view: VoxelView, rows: np.ndarray, parts: np.ndarray, examples: Sequence[Traits], config: GroupingConfig
) -> list[np.ndarray]:
    """Cut a close view's region at its waists, or else between its `parts` if several are of the examples' size."""
    longest = max(example.length for example in examples)
    if Bounds.of(view.xyz[rows]).length < config.crowd_length * longest:
        return [rows]
    beyond = _beyond_waist(view, rows, _WHOLE * longest)
    if beyond is not None:
        return [
            each for side in (rows[beyond], rows[~beyond]) for each in part_region(view, side, parts, examples, config)
        ]
    least = _WHOLE * min(example.area for example in examples) / view.size**2
    bodies = [piece for piece in split_by(parts[rows], rows) if len(piece) >= least]
    return _shared_out(view, rows, bodies) if len(bodies) > 1 else [rows]


def _beyond_waist(view: VoxelView, rows: np.ndarray, least_length: float) -> np.ndarray | None:
    """Which rows lie past the narrowest waist, if there is one. Round things in a row meet in waists."""
    xyz = view.xyz[rows]
    upper = xyz[:, 2] >= np.median(xyz[:, 2])  # labels spill onto the table, which fills a waist in
    offsets = xyz[:, :2] - xyz[upper, :2].mean(0)
    across, along = (offsets @ np.linalg.eigh(offsets[upper].T @ offsets[upper])[1]).T
    cuts = np.arange(along.min() + least_length, along.max() - least_length, view.size / 3)
    if not len(cuts):
        return None
    distance = along[upper] - cuts[:, None]

    def width(inside: np.ndarray) -> np.ndarray:
        high = np.where(inside, across[upper], -np.inf).max(1)
        low = np.where(inside, across[upper], np.inf).min(1)
        return (high - low).clip(0) + view.size

    before = width((distance < 0) & (distance > -least_length))
    after = width((distance > 0) & (distance < least_length))
    narrowing = width(np.abs(distance) < view.size / 2) / np.minimum(before, after)
    return along > cuts[narrowing.argmin()] if narrowing.min() < _WAIST else None


def _shared_out(view: VoxelView, rows: np.ndarray, bodies: list[np.ndarray]) -> list[np.ndarray]:
    """Give each of the rows that is in no body to the one whose middle is nearest, seen from above."""
    centres = np.array([view.xyz[body].mean(0) for body in bodies])
    owner = np.zeros(len(view), int)
    offsets = view.xyz[rows, None, :2] - centres[:, :2]
    owner[rows] = np.linalg.norm(offsets, axis=2).argmin(1)
    for number, body in enumerate(bodies):
        owner[body] = number
    return split_by(owner[rows], rows)
