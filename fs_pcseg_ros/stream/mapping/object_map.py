"""The map itself."""

import math
from collections.abc import Mapping
from copy import copy
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ...cloud import Cloud
from ...errors import InputError
from ...segmentation import Segmentation
from ..odometry import View, from_rays
from ..range_image import RangeImage, depth_tolerance
from ..tracked import Tracked
from .association import associate, count_known
from .detections import detections_in
from .entry import Detection, Entry, MappedObject
from .jumps import find_jump

_VIEW_POINTS = 80_000  # So many of a cloud's points are compared with the map.
_POSE_ERROR = 0.02  # A point of the map may be so many metres from where a sensor sees it.
_MAX_CANDIDATES = 500  # So many entries that have not entered the map are kept, the latest ones.
_MAX_SENSORS = 16  # The latest views of so many sensors are kept.
_CONSECUTIVE = 1.5  # A sensor has not been carried elsewhere between clouds that are at most so many seconds apart.


class ObjectMap:
    """Every object that has been seen, in the frame that the clouds' poses lead to. Use it from one thread at a time.

    Args:
        frame: that frame's name, which is saved with the map.
    """

    def __init__(self, frame: str = "") -> None:
        self.frame = frame
        self._entries: list[Entry] = []
        self._last_id = 0
        self._views: dict[str | None, tuple[View, float | None]] = {}  # Each sensor's latest, and its stamp.

    @property
    def objects(self) -> list[MappedObject]:
        """The objects, in the order in which they entered the map."""
        listed = [entry.as_object() for entry in self._entries if entry.id and entry.is_credible]
        return sorted(listed, key=lambda thing: thing.id)

    def find(self, class_name: str | None = None, near: ArrayLike = (0, 0, 0)) -> list[MappedObject]:
        """Return the objects of a class, or of all classes, in the order of their distances from the point `near`."""
        point = np.asarray(near, float)
        if point.shape != (3,) or not np.isfinite(point).all():
            raise InputError(f"near must be a point (x, y, z), not {near!r}")
        found = [thing for thing in self.objects if class_name in (None, thing.class_name)]
        return sorted(found, key=lambda thing: np.linalg.norm(thing.centre - point))

    def add(self, cloud: Cloud, result: Segmentation) -> None:
        """Take in a cloud of any sensor, with what a `Stream` or a `Segmenter` made of it.

        Frames that only repeat a key frame's labels are passed over, because they are no further evidence.
        """
        if cloud.pose is None:
            raise InputError("the map needs the cloud's pose; for a cloud in the map's frame, that is numpy.eye(4)")
        if result.labels.shape != cloud.shape:
            raise InputError(f"the result has shape {result.labels.shape}, and the cloud {cloud.shape}")
        self.keep_classes(result.classes)
        if isinstance(result, Tracked) and not result.is_fresh:
            return
        image = RangeImage.of(cloud, _VIEW_POINTS)
        if image is None:
            return
        view = View(image, cloud.pose @ from_rays(cloud))
        detections = detections_in(cloud, cloud.pose, result)
        self._follow_jump(cloud, view, detections, result.source if isinstance(result, Tracked) else None)

        nearby = self._within_reach(view)
        _look_at(nearby, view, result)
        new, absorbed = associate(detections, [entry for entry in nearby if len(entry.surface)])
        self._entries += new
        self._remove({*absorbed, *(entry for entry in nearby if entry.is_forgotten)})
        self._admit(nearby)

    def keep_classes(self, classes: Mapping[int, str]) -> None:
        """Remove the objects of every class that is not among these. `add` does this by itself."""
        names = set(classes.values())
        self._remove({entry for entry in self._entries if entry.class_name not in names})

    def clear(self) -> None:
        """Remove every object. Their ids are not used again."""
        self._entries = []
        self._views = {}

    def save(self, path: str | Path) -> None:
        """Write the map to a file, which replaces any earlier one only once it is complete."""
        from . import storage  # It imports pydantic, which nothing else in the node needs.

        entered = [entry for entry in self._entries if entry.id]
        storage.write(Path(path), storage.Contents(self.frame, self._last_id, entered))

    @classmethod
    def load(cls, path: str | Path) -> "ObjectMap":
        """Read a map that `save` has written. Further clouds can be added to it."""
        from . import storage

        contents = storage.read(Path(path))
        loaded = cls(contents.frame)
        loaded._entries = contents.entries
        loaded._last_id = contents.last_id
        return loaded

    def _follow_jump(self, cloud: Cloud, view: View, detections: list[Detection], source: str | None) -> None:
        """Move the whole map along if the fixed frame has jumped since the sensor's last cloud."""
        earlier, earlier_stamp = self._views.pop(source, (None, None))
        elapsed = math.nan if cloud.stamp is None or earlier_stamp is None else cloud.stamp - earlier_stamp
        # Two places can look alike, so a sensor that has had the time to get to another one is believed.
        may_have_jumped = self._entries and not elapsed > _CONSECUTIVE
        jump = find_jump(cloud, view.pose, earlier) if earlier and may_have_jumped else None
        if jump is not None:
            moved = [copy(entry) for entry in self._entries]
            for entry in moved:
                entry.move(jump)
            gain = count_known(detections, moved) - count_known(detections, self._entries)
            # Unless the clouds are known to be one sensor's and to follow each other, objects must confirm the jump.
            if gain > 0 or (gain == 0 and source is not None and elapsed > 0):
                for entry in self._entries:
                    entry.move(jump)
                self._views = {}
        self._views = dict([*self._views.items(), (source, (view, cloud.stamp))][-_MAX_SENSORS:])

    def _within_reach(self, view: View) -> list[Entry]:
        """Return the entries that are no farther from the sensor than it has seen."""
        if not self._entries:
            return []
        low, high = np.array([entry.surface.bounds for entry in self._entries]).swapaxes(0, 1)
        sensor = view.pose[:3, 3]
        distances = np.linalg.norm(sensor.clip(low, high) - sensor, axis=1) - (high - low).max(1)
        reach = np.linalg.norm(view.image.rays, axis=0).max()
        return [self._entries[index] for index in np.flatnonzero(distances <= reach)]

    def _admit(self, changed: list[Entry]) -> None:
        """Give ids to the entries that have become credible, and drop the oldest of those that never have."""
        for entry in changed:
            if not entry.id and entry in self._entries and entry.is_credible:
                self._last_id += 1
                entry.id = self._last_id
        self._remove(set([entry for entry in self._entries if not entry.id][:-_MAX_CANDIDATES]))

    def _remove(self, gone: set[Entry]) -> None:
        for entry in gone:
            for neighbour in entry.together:
                del neighbour.together[entry]
        if gone:
            self._entries = [entry for entry in self._entries if entry not in gone]


def _look_at(entries: list[Entry], view: View, result: Segmentation) -> None:
    """Tell each entry what the sensor sees at its points."""
    if not entries:
        return
    image = view.image
    rays = view.rays_to(np.concatenate([entry.surface.points for entry in entries]))
    cells, depth = image.projection.project(rays)
    is_visible = image.seen[cells] & (np.abs(image.depth[cells] - depth) < depth_tolerance(depth) + _POSE_ERROR)
    is_empty = image.sees_past(rays, margin=_POSE_ERROR)
    labels = result.labels.ravel()[image.points[cells]]
    class_ids = {name: class_id for class_id, name in result.classes.items()}
    end = 0
    for entry in entries:
        own = slice(end, end + len(entry.surface))
        end = own.stop
        if is_visible[own].any() or is_empty[own].any():
            has_label = labels[own] == class_ids[entry.class_name]
            entry.look(is_visible[own] & has_label, is_visible[own] & ~has_label, is_empty[own])
