"""Ids that stay with objects over time, with their velocities and steady headings."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np

from ..geometry.rigid import upright
from ..segmentation import Object
from .odometry import View

MAX_COASTING = 3.0  # A track that moves, or whose place is seen to be empty, ends after so many seconds unseen.
MAX_UNSEEN = 60.0  # One that stands where it cannot be seen ends after so many seconds.
_MAX_UNSEEN_TRACKS = 500
_BASELINE = 0.5  # A velocity is measured over so many seconds.
_NOISE = 0.01  # A box that stands still may shift by so many metres.
_NOISE_PER_SIZE = 0.05  # It may shift by this share of its width on top of that.
_REACH = 0.75  # An object may be this share of its size away from where it is expected, however little time has passed.
_FIRST_SPEED = 2.0  # An object whose velocity is not known yet may move at so many metres a second.
_FIRST_SPEED_PER_SIZE = 4.0  # It may move at so many of its own widths a second on top of that.
_SPEED_ERROR = 0.3  # A known velocity may be wrong by this share.
_ACCELERATION = 1.0  # It may also change by so many metres a second, each second.
_SQUARE = 1.25  # A footprint whose sides differ by a smaller factor than this has no longer side to go by.
_QUARTER_TURNS = np.array([upright((0, 0, 0), turns * np.pi / 2) for turns in range(4)])


@dataclass
class _Track:
    """One object's recent boxes, oldest first, and the times at which they were seen."""

    boxes: deque[Object] = field(default_factory=deque)
    times: deque[float] = field(default_factory=deque)
    was_missed: bool = False

    @property
    def latest(self) -> Object:
        return self.boxes[-1]

    @property
    def speed(self) -> float:
        return float(np.linalg.norm(self.latest.velocity))

    def add(self, thing: Object, now: float) -> None:
        self.boxes.append(thing)
        self.times.append(now)
        self.was_missed = False

    def continue_with(self, thing: Object, now: float) -> None:
        while len(self.times) > 1 and now - self.times[1] >= _BASELINE:
            self.boxes.popleft()
            self.times.popleft()
        thing = _with_heading_near(thing, self.latest)
        self.add(replace(thing, id=self.latest.id, velocity=self._velocity_to(thing, now)), now)

    def slack(self, now: float) -> float:
        """Return how many metres the object may have strayed from its expected path."""
        elapsed = now - self.times[-1]
        if self.speed:
            return (_SPEED_ERROR * self.speed + _ACCELERATION * min(elapsed, 1.0)) * elapsed
        if self.was_missed:
            return 0.0  # Otherwise something that has left the view would give its id to the next one of its class.
        return (_FIRST_SPEED + _FIRST_SPEED_PER_SIZE * _width(self.latest)) * min(elapsed, _BASELINE)

    def _velocity_to(self, thing: Object, now: float) -> np.ndarray:
        first, elapsed = self.boxes[0], now - self.times[0]
        expected_travel = self.latest.velocity * elapsed
        shift, growth = _compare(first.pose, first.size, expected_travel, thing.pose, thing.size)
        travel = expected_travel + thing.pose[:3, :3] @ shift
        noise = _NOISE + _NOISE_PER_SIZE * _width(thing)
        if not self.speed:
            noise += float(np.linalg.norm(growth))  # An outline that changes is no proof that something has set off.
        return travel / elapsed if np.linalg.norm(travel) > noise else np.zeros(3)


class Tracker:
    """Follows objects in a frame that stands still, each at a constant velocity.

    Args:
        ids: where new ids come from. The trackers of several sensors can share it.
    """

    def __init__(self, ids: Iterator[int] | None = None) -> None:
        self._ids = count(1) if ids is None else ids
        self._tracks: list[_Track] = []

    def follow(self, objects: Sequence[Object], now: float, view: View | None = None) -> list[Object]:
        """Return the objects of one moment with their lasting ids, their velocities and steady headings.

        `now` is in seconds, and must advance. `view` tells an object that has gone from one that is out of sight.
        """
        self._tracks = [track for track in self._tracks if not _has_expired(track, now)]
        matched = self._match(objects, now)
        for track in self._tracks:
            track.was_missed = True
        for index, thing in enumerate(objects):
            if index in matched:
                matched[index].continue_with(thing, now)
            else:
                matched[index] = _Track()
                matched[index].add(replace(thing, id=next(self._ids)), now)
        missed = [track for track in self._tracks if track.was_missed]
        seen = [matched[index] for index in range(len(objects))]
        self._tracks = seen + _not_gone(missed[:_MAX_UNSEEN_TRACKS], now, view)
        return [track.latest for track in seen]

    def _match(self, objects: Sequence[Object], now: float) -> dict[int, _Track]:
        """Pair objects with the tracks of their class, the best fits first."""
        # Each track is expected on its path. One that moves may also have stopped, which is less likely.
        tracks = self._tracks + [track for track in self._tracks if track.speed]
        if not (tracks and objects):
            return {}
        has_stopped = np.arange(len(tracks)) >= len(self._tracks)
        travel = np.array([track.latest.velocity * (now - track.times[-1]) for track in tracks])
        travel[has_stopped] = 0
        slack = np.array([track.slack(now) for track in tracks]) * ~has_stopped + _NOISE
        doubt = has_stopped + np.array([track.was_missed for track in tracks]) / 4
        old_poses, old_sizes, old_classes = _columns([track.latest for track in tracks])
        new_poses, new_sizes, new_classes = _columns(objects)

        distances = np.linalg.norm(new_poses[:, None, :3, 3] - (old_poses[:, :3, 3] + travel), axis=2)
        near = distances < 2 * (new_sizes.max(1)[:, None] + old_sizes.max(1)) + slack
        new, old = np.nonzero(near & (new_classes[:, None] == old_classes))
        shift, growth = _compare(old_poses[old], old_sizes[old], travel[old], new_poses[new], new_sizes[new])
        sizes = np.maximum(old_sizes[old], new_sizes[new])
        sizes[:, :2] = sizes[:, :2].max(1, keepdims=True)
        possible = np.linalg.norm(shift / (_REACH * sizes + slack[old, None]), axis=1) < 1
        cost = distances[new, old] + np.linalg.norm(growth, axis=1) + doubt[old] * sizes[:, 0]

        matched: dict[int, _Track] = {}
        taken = set()
        for pair in np.flatnonzero(possible)[cost[possible].argsort(kind="stable")]:
            index, track = int(new[pair]), tracks[old[pair]]
            if index not in matched and track.latest.id not in taken:
                matched[index] = track
                taken.add(track.latest.id)
        return matched


def _has_expired(track: _Track, now: float) -> bool:
    return now - track.times[-1] > (MAX_COASTING if track.speed else MAX_UNSEEN)


def _not_gone(missed: list[_Track], now: float, view: View | None) -> list[_Track]:
    """Leave out the tracks that have long been missed, and whose places the sensor now sees through."""
    if view is None or not missed:
        return missed
    poses, sizes, _ = _columns([track.latest for track in missed])
    is_empty = view.image.sees_past(view.rays_to(poses[:, :3, 3]), margin=sizes.max(1) / 2)
    is_recent = np.array([now - track.times[-1] <= MAX_COASTING for track in missed])
    return [track for track, is_kept in zip(missed, is_recent | ~is_empty, strict=True) if is_kept]


def _compare(
    old_pose: np.ndarray, old_size: np.ndarray, travel: np.ndarray, new_pose: np.ndarray, new_size: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return how far old boxes must shift, after `travel`, and how much each side must grow, along new boxes' axes.

    A box shifts only as far as both of its ends do. So a thing that is being hidden or uncovered does not seem to move.
    """
    to_new = new_pose[..., :3, :3].swapaxes(-1, -2)
    offset = np.einsum("...ij,...j->...i", to_new, new_pose[..., :3, 3] - old_pose[..., :3, 3] - travel)
    old_extent = np.sqrt(np.einsum("...ij,...j->...i", (to_new @ old_pose[..., :3, :3]) ** 2, old_size**2))
    growth = np.abs(new_size - old_extent) / 2
    return np.sign(offset) * np.maximum(np.abs(offset) - growth, 0), growth


def _with_heading_near(thing: Object, before: Object) -> Object:
    """Return the same box, with those of its axes that are nearest to the earlier box's."""
    is_square = _width(thing) < _SQUARE * thing.size[:2].min()
    poses = thing.pose @ _QUARTER_TURNS
    alignment = poses[:, :3, 0] @ before.pose[:3, 0]
    turns = int(alignment.argmax()) if is_square else 2 * int(alignment[::2].argmax())
    return replace(thing, pose=poses[turns], size=thing.size[[1, 0, 2]] if turns % 2 else thing.size)


def _width(thing: Object) -> float:
    return float(thing.size[:2].max())


def _columns(objects: Sequence[Object]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the objects' poses, sizes and class ids."""
    poses = np.array([thing.pose for thing in objects])
    sizes = np.array([thing.size for thing in objects])
    return poses, sizes, np.array([thing.class_id for thing in objects])
