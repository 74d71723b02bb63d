"""All that the map knows about one object."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from ...geometry.rigid import moved
from ...pipeline.boxes import fit_box
from ...segmentation import Object
from .surface import Surface

MIN_SIGHTINGS = 2  # An object enters the map once it has been found in so many key frames.
_MIN_CREDENCE = 0.4  # Its mean score, times the share of looks at which it had its label, must also reach this.
_MAX_LOOKS = 20.0  # Evidence fades beyond so many looks, so that a long past does not outweigh the present.
_GONE_SHARE = 0.6  # An object is absent if a sensor sees through this share of its points.
_MAX_ABSENCES = 2  # It is forgotten after so many absences in a row. After fewer, it comes back under its id.


@dataclass(frozen=True, eq=False, kw_only=True)
class MappedObject(Object):
    """An object in the map's frame, with a box around all that has been seen of it."""

    last_seen: float | None  # This is the stamp of the latest cloud that showed it.
    sightings: int  # So many key frames have shown it.


@dataclass(frozen=True, eq=False)
class Detection:
    """An object in one cloud."""

    class_id: int
    class_name: str
    score: float
    num_points: int
    surface: Surface
    stamp: float | None


@dataclass(eq=False)
class Entry:
    """A sample of an object's surface, with how often each of its points has had the object's label, and not had it."""

    class_id: int
    class_name: str
    surface: Surface
    votes: np.ndarray  # (points, 2): the looks that agreed, and those that did not
    score: float
    num_points: int
    last_seen: float | None
    id: int = 0  # It is 0 until the object enters the map.
    sightings: int = 1
    absences: int = 0
    together: Counter["Entry"] = field(default_factory=Counter)  # It counts joint sightings, less separate ones.
    _object: MappedObject | None = None

    @classmethod
    def of(cls, detection: Detection) -> "Entry":
        return cls(
            class_id=detection.class_id,
            class_name=detection.class_name,
            surface=detection.surface,
            votes=_first_votes(len(detection.surface)),
            score=detection.score,
            num_points=detection.num_points,
            last_seen=detection.stamp,
        )

    @property
    def is_credible(self) -> bool:
        """Whether the object belongs in the map now."""
        return not self.absences and self.sightings >= MIN_SIGHTINGS and self.score * self.agreement >= _MIN_CREDENCE

    @property
    def agreement(self) -> float:
        """The share of looks at which a point had the label."""
        agreed, disagreed = self.votes.sum(0)
        return float(agreed / max(agreed + disagreed, 1))

    @property
    def is_forgotten(self) -> bool:
        return self.absences >= _MAX_ABSENCES or not len(self.surface)

    def look(self, agrees: np.ndarray, disagrees: np.ndarray, is_empty: np.ndarray) -> None:
        """Take what a sensor saw at each of the points: the object's label, another label, or empty space."""
        self._object = None
        if is_empty.mean() >= _GONE_SHARE:
            self.absences += 1
            return
        self.votes += np.column_stack([agrees, disagrees])
        self.votes *= np.minimum(1, _MAX_LOOKS / self.votes.sum(1, keepdims=True))
        if is_empty.any():
            self.surface = Surface(self.surface.points[~is_empty])
            self.votes = self.votes[~is_empty]

    def extend(self, detection: Detection, points: np.ndarray) -> None:
        """Take a new view of the object, of which `points` are the object's own."""
        weight = 1 / min(self.sightings, _MAX_LOOKS)
        self.score += weight * (detection.score - self.score)
        self.class_id = detection.class_id
        self.num_points = max(self.num_points, detection.num_points)
        self.last_seen = detection.stamp
        self.absences = 0
        self._add_points(points, _first_votes(len(points)))

    def absorb(self, other: "Entry") -> None:
        """Take over another entry, which has turned out to be a part of the same object."""
        self.score = float(np.average([self.score, other.score], weights=[self.sightings, other.sightings]))
        self.sightings = max(self.sightings, other.sightings)
        self.num_points = max(self.num_points, other.num_points)
        self._add_points(other.surface.points, other.votes)

    def holds(self, other: "Entry") -> bool:
        """Return whether this is an object of the map whose box holds the middle of another entry."""
        if not self.is_credible:
            return False
        box = self.as_object()
        reach = (box.size + self.surface.spacing) / 2  # A piece of one of its faces lies on the box, and not in it.
        return bool((np.abs(moved(np.linalg.inv(box.pose), other.surface.centre)) < reach).all())

    def move(self, transform: np.ndarray) -> None:
        self.surface = Surface(moved(transform, self.surface.points))
        self._object = None

    def as_object(self) -> MappedObject:
        """Return the object, with a box around those of its points that have mostly had its label."""
        if self._object is None:
            support = self.votes[:, 0] - self.votes[:, 1]
            points = self.surface.points[support >= min(1, np.median(support))]
            box = fit_box(points - self.surface.centre)
            pose = np.eye(4)
            pose[:3, :3] = box.axes
            pose[:3, 3] = box.centre + self.surface.centre
            self._object = MappedObject(
                id=self.id,
                class_id=self.class_id,
                class_name=self.class_name,
                score=self.score,
                num_points=self.num_points,
                pose=pose,
                size=box.size,
                last_seen=self.last_seen,
                sightings=self.sightings,
            )
        return self._object

    def _add_points(self, points: np.ndarray, votes: np.ndarray) -> None:
        self.surface, kept = Surface.thinned(np.concatenate([self.surface.points, points]))
        self.votes = np.concatenate([self.votes, votes])[kept]
        self._object = None


def _first_votes(count: int) -> np.ndarray:
    return np.tile(np.array([1, 0], np.float32), (count, 1))
