"""Notices when the fixed frame jumps under a sensor, as it does when a robot relocalises."""

import numpy as np

from ...cloud import Cloud
from ..odometry import View, align, misfit, turn_of

_MIN_MISFIT = 0.25  # A pose may have jumped if it leaves this share of a cloud off the earlier view's surfaces.
_MAX_MISFIT_RATIO = 0.6  # It has, if the motion that the clouds themselves show leaves a share smaller by this factor.
_MAX_MISFIT = 0.35  # That share must also be less than this.
_MIN_JUMP = 0.1  # A jump shifts the sensor by so many metres, or turns it by so many radians.


def find_jump(cloud: Cloud, pose: np.ndarray, earlier: View) -> np.ndarray | None:
    """Return the transform from the fixed frame of the sensor's earlier view to that of `pose`, if they differ.

    `pose` leads from the cloud's rays to the fixed frame.
    """
    claimed = np.linalg.inv(earlier.pose) @ pose
    if _size(claimed) < _MIN_JUMP:
        return None
    claimed_misfit = misfit(cloud, earlier.image, claimed)
    if claimed_misfit < _MIN_MISFIT:
        return None
    shown = align(cloud, earlier, [np.eye(4)])
    if misfit(cloud, earlier.image, shown) > min(_MAX_MISFIT, _MAX_MISFIT_RATIO * claimed_misfit):
        return None
    if _size(np.linalg.inv(shown) @ claimed) < _MIN_JUMP:
        return None
    return pose @ np.linalg.inv(earlier.pose @ shown)


def _size(motion: np.ndarray) -> float:
    return max(float(np.linalg.norm(motion[:3, 3])), turn_of(motion))
