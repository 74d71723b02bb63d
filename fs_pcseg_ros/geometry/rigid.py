"""Rigid transforms as 4x4 matrices, and quaternions as ROS orders them: x, y, z, w."""

import numpy as np
from numpy.typing import ArrayLike


def rigid(position: ArrayLike, quaternion: ArrayLike) -> np.ndarray:
    """The transform with this translation and rotation. The quaternion is normalised; all zeros means no rotation."""
    x, y, z, w = np.asarray(quaternion, float)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    transform = np.eye(4)
    transform[:3, :3] += 2 * (w * cross + cross @ cross) / (x * x + y * y + z * z + w * w or 1)
    transform[:3, 3] = position
    return transform


def upright(position: ArrayLike, yaw: float) -> np.ndarray:
    """The transform with this translation that turns about z by `yaw` radians."""
    return rigid(position, (0, 0, np.sin(yaw / 2), np.cos(yaw / 2)))


def upright_pose(up: ArrayLike) -> np.ndarray:
    """A `Cloud.pose` that only says which way is up: the smallest rotation that turns the direction `up` into z."""
    x, y, z = np.divide(up, np.linalg.norm(up))
    upside_down = z < 1e-9 - 1
    return rigid((0, 0, 0), (1, 0, 0, 0) if upside_down else (y, -x, 0, 1 + z))


def quaternion_of(transform: np.ndarray) -> np.ndarray:
    """The unit quaternion of a transform's rotation."""
    r = transform[:3, :3]
    # This is 4 q q^T. Its largest row is the most exact multiple of q.
    outer = np.empty((4, 4))
    outer[:3, :3] = r + r.T + (1 - np.trace(r)) * np.eye(3)
    outer[3] = outer[:, 3] = r[2, 1] - r[1, 2], r[0, 2] - r[2, 0], r[1, 0] - r[0, 1], 1 + np.trace(r)
    row = outer[outer.diagonal().argmax()]
    return row / np.linalg.norm(row)


def moved(transform: np.ndarray, points: ArrayLike) -> np.ndarray:
    """The (..., 3) points, transformed."""
    return np.asarray(points) @ transform[:3, :3].T + transform[:3, 3]
