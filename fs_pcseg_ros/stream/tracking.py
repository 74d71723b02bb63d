"""Ids that stay with objects from frame to frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from ..segmentation import Object

_PATIENCE = 5  # frames for which an object may go unseen


@dataclass
class _Track:
    id: int
    class_id: int
    centre: np.ndarray
    reach: float
    step: np.ndarray  # its motion in a frame, smoothed
    missed: int = 0


class Tracker:
    def __init__(self, ids: Iterator[int] | None = None) -> None:
        """Trackers of several sensors can share their source of `ids`."""
        self._ids = ids or count(1)
        self._tracks: list[_Track] = []

    def follow(self, objects: Sequence[Object], pose: np.ndarray | None = None) -> list[int]:
        """An id for each object. With the cloud's `pose` in a fixed frame, the sensor's own motion does no harm."""
        pose = np.eye(4) if pose is None else pose
        centres = np.array([(pose @ thing.pose)[:3, 3] for thing in objects]).reshape(-1, 3)
        reaches = np.array([np.linalg.norm(thing.size) for thing in objects])
        matched = self._match(centres, reaches, np.array([thing.class_id for thing in objects]))
        for track in self._tracks:
            track.missed += 1
        for i, thing in enumerate(objects):
            if i not in matched:
                matched[i] = _Track(next(self._ids), thing.class_id, centres[i], 0, np.zeros(3), 1)
                self._tracks.append(matched[i])
            track = matched[i]
            track.step = (track.step + (centres[i] - track.centre) / track.missed) / 2
            track.centre, track.reach, track.missed = centres[i], reaches[i], 0
        self._tracks = [track for track in self._tracks if track.missed <= _PATIENCE]
        return [matched[i].id for i in range(len(objects))]

    def _match(self, centres: np.ndarray, reaches: np.ndarray, classes: np.ndarray) -> dict[int, _Track]:
        """The nearest pairs of one class first, as long as they are within the object's own size."""
        if not (self._tracks and len(centres)):
            return {}
        expected = np.array([track.centre + track.step * (track.missed + 1) for track in self._tracks])
        distance = np.linalg.norm(centres[:, None] - expected, axis=2)
        possible = distance < np.maximum(reaches[:, None], [track.reach for track in self._tracks])
        possible &= classes[:, None] == [track.class_id for track in self._tracks]
        matched, taken = {}, set()
        for i, j in np.argwhere(possible)[distance[possible].argsort(kind="stable")].tolist():
            if i not in matched and j not in taken:
                matched[i] = self._tracks[j]
                taken.add(j)
        return matched
