"""A recording's TF tree, for machines that have no tf2."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..geometry.rigid import rigid

_STANDING_STILL = ("odom", "map", "world")
_UPRIGHT = (*_STANDING_STILL, "base_footprint", "base_link")  # frames that have z up by convention, best first
_STATIC = -1  # the stamp under which a static transform is kept
_SLACK = 10**9  # ns by which a cloud may lie outside its transforms' span, as it does at a recording's two ends


class _Link(NamedTuple):
    """Where a frame is in its parent at one time."""

    parent: str
    position: tuple[float, ...]
    quaternion: tuple[float, ...]


class TransformTree:
    """Transforms between frames at any time of a recording. Stamps are in ns."""

    def __init__(self) -> None:
        self._links: dict[str, dict[int, _Link]] = defaultdict(dict)  # by child frame and stamp
        self._sorted_stamps: dict[str, list[int]] = {}
        self.frames: set[str] = set()

    def add(self, message: Any, static: bool) -> None:
        """Adds a TFMessage. As in tf2, a transform that is not finite or has no rotation in it is ignored."""
        for entry in message.transforms:
            child = entry.child_frame_id.lstrip("/")
            parent = entry.header.frame_id.lstrip("/")
            move = entry.transform.translation
            turn = entry.transform.rotation
            norm = math.hypot(turn.x, turn.y, turn.z, turn.w)
            if child == parent or not (norm > 0 and math.isfinite(norm + move.x + move.y + move.z)):
                continue
            quaternion = (turn.x / norm, turn.y / norm, turn.z / norm, turn.w / norm)
            stamp = _STATIC if static else nanoseconds(entry.header.stamp)
            self._links[child][stamp] = _Link(parent, (move.x, move.y, move.z), quaternion)
            self._sorted_stamps.pop(child, None)
            self.frames |= {child, parent}

    def fill_from(self, other: "TransformTree") -> None:
        """Takes from another tree the links of the frames that have no parent in this one."""
        for child, links in other._links.items():
            self._links.setdefault(child, links)
        self.frames |= other.frames

    def parents(self, stamp: int) -> dict[str, str]:
        """Each frame's parent at that time. A frame may change its parent."""
        return {child: links[self._around(child, stamp)[0]].parent for child, links in self._links.items()}

    def connects(self, first: str, second: str, stamp: int) -> bool:
        parents = self.parents(stamp)
        return _ancestors(first, parents)[-1] == _ancestors(second, parents)[-1]

    def lookup(self, target: str, source: str, stamp: int) -> np.ndarray | None:
        """The 4x4 transform from `source` to `target`; None if the recording has none for that time."""
        parents = self.parents(stamp)
        from_source = _ancestors(source, parents)
        from_target = _ancestors(target, parents)
        if from_source[-1] != from_target[-1]:
            return None
        source_pose = self._chained([frame for frame in from_source if frame not in from_target], stamp)
        target_pose = self._chained([frame for frame in from_target if frame not in from_source], stamp)
        return None if source_pose is None or target_pose is None else np.linalg.inv(target_pose) @ source_pose

    def _chained(self, frames: list[str], stamp: int) -> np.ndarray | None:
        """The transform from the first of the frames to the parent of the last."""
        pose = np.eye(4)
        for frame in frames:
            before, after = self._around(frame, stamp)
            if before != _STATIC and not before - _SLACK <= stamp <= after + _SLACK:
                return None
            first = self._links[frame][before]
            second = self._links[frame][after]
            share = (stamp - before) / (after - before) if after > before and first.parent == second.parent else 0
            pose = _interpolate(first, second, share) @ pose
        return pose

    def _around(self, frame: str, stamp: int) -> tuple[int, int]:
        """The stamps of the frame's links on either side of `stamp`, which are equal beyond its first or last."""
        if _STATIC in self._links[frame]:
            return _STATIC, _STATIC
        if frame not in self._sorted_stamps:
            self._sorted_stamps[frame] = sorted(self._links[frame])
        stamps = self._sorted_stamps[frame]
        index = bisect_left(stamps, stamp + 1)
        return stamps[max(index - 1, 0)], stamps[min(index, len(stamps) - 1)]


def upright_frames(frame: str, parents: Mapping[str, str]) -> list[str]:
    """The frames of `frame`'s tree that have z up by convention, best first. `parents` has each child's parent."""
    ancestors = _ancestors(frame, parents)
    ranked = [
        (_UPRIGHT.index(name), other not in ancestors, other)
        for other in {*parents, *parents.values()}
        if (name := other.rpartition("/")[2]) in _UPRIGHT and _ancestors(other, parents)[-1] == ancestors[-1]
    ]
    return [other for *_, other in sorted(ranked)]


def stands_still(frame: str) -> bool:
    """Whether, by convention, a frame of this name stays where it is while the robot moves."""
    return frame.rpartition("/")[2] in _STANDING_STILL


def _ancestors(frame: str, parents: Mapping[str, str]) -> list[str]:
    """The frame, its parent, and so on up to the root."""
    chain = [frame.lstrip("/")]
    while chain[-1] in parents and parents[chain[-1]] not in chain:
        chain.append(parents[chain[-1]])
    return chain


def _interpolate(first: _Link, second: _Link, share: float) -> np.ndarray:
    """Linear in position, and spherical in rotation."""
    start = np.array(first.quaternion)
    end = np.array(second.quaternion)
    cosine = start @ end
    end *= np.copysign(1, cosine)  # A quaternion and its negative are one rotation.
    angle = np.arccos(min(abs(cosine), 1)) + 1e-9
    quaternion = np.sin((1 - share) * angle) * start + np.sin(share * angle) * end
    return rigid(np.add(first.position, share * np.subtract(second.position, first.position)), quaternion)


def nanoseconds(stamp: Any) -> int:
    return int(stamp.sec) * 10**9 + int(stamp.nanosec)
