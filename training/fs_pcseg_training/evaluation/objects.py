"""Scores of whole objects: how many are found, and how well their boxes fit."""

from typing import NamedTuple

import numpy as np

from fs_pcseg_ros import Encoded, Object, Segmentation, find_objects

LEAST_POINTS = 100  # of a true object. One with fewer need not be found, and finding it costs nothing
_GRID = (np.indices((24, 24, 24)).reshape(3, -1).T + 0.5) / 24 - 0.5  # fills a unit box


class ObjectCounts(NamedTuple):
    """For one class in one scene."""

    matched: int
    predicted: int
    true: int
    box_iou: float  # summed over the matched objects


def match(found: np.ndarray, true: np.ndarray) -> tuple[list[tuple[int, int]], int, int]:
    """Pair predicted and true objects whose points have an IoU above a half.

    Both arrays hold each point's object, or 0. Returns the pairs of ids, and how many objects of each kind count.
    """
    inside = (found > 0) | (true > 0)
    found_ids, row = np.unique(found[inside], return_inverse=True)
    true_ids, column = np.unique(true[inside], return_inverse=True)
    shared = np.zeros((len(found_ids), len(true_ids)))
    np.add.at(shared, (row, column), 1)
    found_sizes = shared.sum(1)
    true_sizes = shared.sum(0)
    wanted = (true_ids > 0) & (true_sizes >= LEAST_POINTS)
    glimpsed = (true_ids > 0) & ~wanted
    predicted = (found_ids > 0) & (shared[:, glimpsed].sum(1) <= found_sizes / 2)
    paired = (shared > (found_sizes[:, None] + true_sizes - shared) / 2) & predicted[:, None] & wanted
    pairs = [(int(found_ids[i]), int(true_ids[j])) for i, j in np.argwhere(paired)]
    return pairs, int(predicted.sum()), int(wanted.sum())


def count_objects(encoded: Encoded, found: np.ndarray, true: np.ndarray, scored: np.ndarray) -> ObjectCounts:
    """`found` and `true` hold each point's object of one class, or 0. Only the `scored` points decide a match."""
    pairs, predicted, wanted = match(found * scored, true * scored)
    if not pairs:
        return ObjectCounts(0, predicted, wanted, 0.0)
    assert encoded.voxel_size
    found_boxes = _boxes(encoded, found)
    true_boxes = _boxes(encoded, true)
    total = sum(box_iou(found_boxes[i], true_boxes[j], encoded.voxel_size) for i, j in pairs)
    return ObjectCounts(len(pairs), predicted, wanted, total)


def box_iou(first: Object, second: Object, least_side: float) -> float:
    """By volume, on a grid within the smaller box. No side is shorter than `least_side`, so a door has a volume."""
    small, large = sorted((first, second), key=lambda box: np.prod(box.size.clip(least_side)))
    small_size = small.size.clip(least_side)
    large_size = large.size.clip(least_side)
    into_large = np.linalg.solve(large.pose, small.pose)
    grid = (_GRID * small_size) @ into_large[:3, :3].T + into_large[:3, 3]
    shared = (np.abs(grid) <= large_size / 2).all(1).mean() * small_size.prod()
    return float(shared / (small_size.prod() + large_size.prod() - shared))


def _boxes(encoded: Encoded, instances: np.ndarray) -> dict[int, Object]:
    labels = (instances > 0).astype(np.int32)
    result = Segmentation(labels, labels.astype(np.float32), {1: "object"}, instances)
    return {thing.id: thing for thing in find_objects(encoded, result)}
