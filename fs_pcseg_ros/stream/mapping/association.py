"""Decides which of the map's entries each detection is a view of."""

from itertools import chain, combinations

import numpy as np

from .entry import Detection, Entry

_SAME_OVERLAP = 0.3  # A detection is a view of an entry if this share of either lies on the other.
_TOUCHING_OVERLAP = 0.02  # With this share, it is another side of the entry, unless the entry has a view of its own.
_PART_AREA = 0.25  # An entry within the box of another is a part of it if it has at most this share of its area.
_MAX_TOGETHER = 5  # Joint and separate sightings are counted up to so many, so that the count can change its mind.


def associate(detections: list[Detection], nearby: list[Entry]) -> tuple[list[Entry], list[Entry]]:
    """Add the detections of one cloud to the entries that they show. Return the new entries, and the absorbed ones."""
    overlaps = _overlaps(detections, nearby)
    views = overlaps >= _SAME_OVERLAP
    touching = (overlaps >= _TOUCHING_OVERLAP) & ~views.any(0) & ~views.any(1, keepdims=True)
    groups = [[nearby[column] for column in np.flatnonzero(row)] for row in views | touching]

    for entry in {entry for group in groups for entry in group}:
        entry.sightings += 1
    _count_joint_sightings(groups)
    for detection, group in zip(detections, groups, strict=True):
        if group:
            _share_out(detection, group)
    new = [Entry.of(detection) for detection, group in zip(detections, groups, strict=True) if not group]
    absorbed = _merge(groups)
    seen = [entry for entry in dict.fromkeys(chain(*groups)) if entry not in absorbed]
    return new, absorbed + _absorb_parts(seen, [entry for entry in nearby if entry not in absorbed])


def count_known(detections: list[Detection], entries: list[Entry]) -> int:
    """Return how many of the detections are views of these entries."""
    return int((_overlaps(detections, entries) >= _SAME_OVERLAP).any(1).sum())


def _overlaps(detections: list[Detection], entries: list[Entry]) -> np.ndarray:
    """Return the overlap of each detection with each entry of its class."""
    overlaps = np.zeros((len(detections), len(entries)))
    if not entries:
        return overlaps
    low, high = np.array([entry.surface.bounds for entry in entries]).swapaxes(0, 1)
    spacings = np.array([entry.surface.spacing for entry in entries])
    for row, detection in enumerate(detections):
        surface = detection.surface
        gaps = np.maximum(low - surface.bounds[1], surface.bounds[0] - high).max(1)
        for column in np.flatnonzero(gaps < np.maximum(spacings, surface.spacing)):
            if entries[column].class_name == detection.class_name:
                overlaps[row, column] = surface.overlap(entries[column].surface)
    return overlaps


def _count_joint_sightings(groups: list[list[Entry]]) -> None:
    """Note which neighbouring entries were seen as one object, and which as two."""
    joint = {frozenset(pair) for group in groups for pair in combinations(group, 2)}
    seen = list(dict.fromkeys(entry for group in groups for entry in group))
    for first, second in combinations(seen, 2):
        is_joint = frozenset((first, second)) in joint
        if is_joint or (first.class_name == second.class_name and first.surface.is_beside(second.surface)):
            count = first.together[second] + (1 if is_joint else -1)
            first.together[second] = second.together[first] = int(np.clip(count, -_MAX_TOGETHER, _MAX_TOGETHER))


def _share_out(detection: Detection, group: list[Entry]) -> None:
    """Give each of the detection's points to the nearest of the entries."""
    points = detection.surface.points
    nearest = np.zeros(len(points), int)
    if len(group) > 1:
        nearest = np.argmin([detection.surface.squared_distances(entry.surface).min(1) for entry in group], axis=0)
    for index, entry in enumerate(group):
        entry.extend(detection, points[nearest == index])


def _merge(groups: list[list[Entry]]) -> list[Entry]:
    """Merge the entries that have been seen as one object more often than as two. Return those that are absorbed."""
    absorbed: list[Entry] = []
    for group in groups:
        oldest_first = sorted(group, key=lambda entry: (not entry.id, entry.id))
        for first, second in combinations(oldest_first, 2):
            if first.together[second] > 0 and first not in absorbed and second not in absorbed:
                first.absorb(second)
                absorbed.append(second)
    return absorbed


def _absorb_parts(seen: list[Entry], nearby: list[Entry]) -> list[Entry]:
    """Give each small entry that has been seen to a large one whose box it lies in, such as a drawer to its desk."""
    parts = []
    for part in seen:
        for whole in nearby:
            is_larger = whole.class_name == part.class_name and part.surface.area < _PART_AREA * whole.surface.area
            if is_larger and whole not in parts and whole.surface.is_beside(part.surface) and whole.holds(part):
                whole.absorb(part)
                parts.append(part)
                break
    return parts
