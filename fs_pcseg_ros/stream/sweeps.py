"""Merges a sparse lidar sweep with its neighbours in time, so that the model sees enough of each object."""

from collections import deque
from collections.abc import Sequence
from typing import Generic, TypeVar

import numpy as np

from ..cloud import Cloud
from ..errors import InputError
from ..geometry.rigid import moved

_MAX_SECONDS_APART = 5.0  # A sweep from before a pause or a jump in time shows a different scene.

Sweep = TypeVar("Sweep")


class Sweeps(Generic[Sweep]):
    """One sensor's latest sweeps, in any form. They need not be decoded until they are merged."""

    def __init__(self, count: int) -> None:
        """`count` is the number of sweeps in a merged cloud, including the one that is labelled."""
        self._neighbours = count - 1
        # Twice as many are kept, because more sweeps arrive while one waits to be labelled.
        self._kept: deque[tuple[float, Sweep]] = deque(maxlen=2 * count if self._neighbours else 0)

    def add(self, stamp: float, sweep: Sweep) -> None:
        """Keep a sweep, whose stamp is in seconds. Another thread may be calling `around` meanwhile."""
        self._kept.append((stamp, sweep))

    def around(self, stamp: float) -> list[Sweep]:
        """Return the sweeps to merge with the one that has this stamp, nearest in time first.

        Earlier sweeps are preferred, because the pose of a later one may not be known yet.
        """
        by_age = {stamp - other: sweep for other, sweep in self._kept.copy()}
        ages = [age for age in by_age if 0 < abs(age) < _MAX_SECONDS_APART]
        ages.sort(key=lambda age: (age < 0, abs(age)))
        return [by_age[age] for age in ages[: self._neighbours]]


def merge_sweeps(cloud: Cloud, others: Sequence[Cloud]) -> Cloud:
    """Return a cloud in the frame of `cloud` that holds all of its points, in order, and then the others' valid ones.

    The poses must all lead to one fixed frame. Colour and intensity are kept if every sweep has them.
    """
    if not others:
        return cloud
    poses = [other.pose for other in others if other.pose is not None]
    if cloud.pose is None or len(poses) < len(others):
        raise InputError("sweeps can be merged only if each has a pose")
    from_fixed = np.linalg.inv(cloud.pose)
    masks = [other.valid for other in others]
    placed = [
        moved(from_fixed @ pose, other.xyz[valid]) for other, pose, valid in zip(others, poses, masks, strict=True)
    ]

    def joined(name: str) -> np.ndarray | None:
        own, *theirs = (getattr(sweep, name) for sweep in (cloud, *others))
        if own is None or any(values is None for values in theirs):
            return None
        flat = own.reshape(cloud.size, *own.shape[len(cloud.shape) :])
        return np.concatenate([flat, *(values[valid] for values, valid in zip(theirs, masks, strict=True))])

    return Cloud(
        np.concatenate([cloud.xyz.reshape(-1, 3), *placed], dtype=cloud.xyz.dtype),
        rgb=joined("rgb"),
        intensity=joined("intensity"),
        pose=cloud.pose,
        viewpoint=cloud.viewpoint,
        stamp=cloud.stamp,
    )
