"""A recording's TF, for machines that have no tf2."""

from bisect import bisect_left
from collections import defaultdict
from typing import Any

import numpy as np

from ..errors import InputError
from ..geometry.rigid import rigid

_UPRIGHT = ("odom", "map", "world", "base_footprint", "base_link")  # frames that have z up by convention
_SLACK = 10**9  # ns by which a cloud may lie outside its transforms' span, as it does at a recording's two ends


class TransformTree:
    def __init__(self) -> None:
        self._parents: dict[str, str] = {}
        self._poses: dict[str, dict[int, tuple[float, ...]]] = defaultdict(dict)  # by child and stamp; static is -1
        self._stamps: dict[str, list[int]] = {}

    def add(self, message: Any, static: bool) -> None:
        for entry in message.transforms:
            child, move, turn = entry.child_frame_id.lstrip("/"), entry.transform.translation, entry.transform.rotation
            self._parents[child] = entry.header.frame_id.lstrip("/")
            stamp = -1 if static else nanoseconds(entry.header.stamp)
            self._poses[child][stamp] = (move.x, move.y, move.z, turn.x, turn.y, turn.z, turn.w)
            self._stamps.pop(child, None)

    def upright_frame(self, frame: str) -> str | None:
        """A frame of the same tree that can be taken to have z up."""
        root, known = self._ancestors(frame)[-1], {*self._parents, *self._parents.values()}
        related = sorted(other for other in known if self._ancestors(other)[-1] == root)
        return next((other for name in _UPRIGHT for other in related if other.rpartition("/")[2] == name), None)

    def lookup(self, target: str, source: str, stamp: int) -> np.ndarray | None:
        """The 4x4 transform from `source` to `target`; None where the recording doesn't cover that time."""
        up, down = self._ancestors(source), self._ancestors(target)
        if up[-1] != down[-1]:
            known = ", ".join(sorted({*self._parents, *self._parents.values()})) or "none"
            raise InputError(f"no transform leads from {source!r} to {target!r}; the recording's frames are: {known}")
        ends = []
        for chain, other in ((up, down), (down, up)):
            ends.append(np.eye(4))
            for frame in (frame for frame in chain if frame not in other):
                if (step := self._to_parent(frame, stamp)) is None:
                    return None
                ends[-1] = step @ ends[-1]
        return np.linalg.inv(ends[1]) @ ends[0]

    def _ancestors(self, frame: str) -> list[str]:
        chain = [frame.lstrip("/")]
        while (parent := self._parents.get(chain[-1])) is not None and parent not in chain:
            chain.append(parent)
        return chain

    def _to_parent(self, frame: str, stamp: int) -> np.ndarray | None:
        poses = self._poses[frame]
        stamps = self._stamps.get(frame) or self._stamps.setdefault(frame, sorted(poses))
        if stamps[0] == -1:
            return rigid(poses[-1][:3], poses[-1][3:])
        if not stamps[0] - _SLACK <= stamp <= stamps[-1] + _SLACK:
            return None
        index = bisect_left(stamps, stamp)
        before, after = stamps[max(index - 1, 0)], stamps[min(index, len(stamps) - 1)]
        share = (stamp - before) / (after - before) if after > before else 0
        a, b = np.array(poses[before]), np.array(poses[after])
        cosine = a[3:] @ b[3:]  # a quaternion and its negative are one rotation
        angle = np.arccos(min(abs(cosine), 1)) + 1e-9
        turn = np.sin((1 - share) * angle) * a[3:] + np.sin(share * angle) * np.copysign(1, cosine) * b[3:]
        return rigid(a[:3] + share * (b[:3] - a[:3]), turn)


def nanoseconds(stamp: Any) -> int:
    return int(stamp.sec) * 10**9 + int(stamp.nanosec)
