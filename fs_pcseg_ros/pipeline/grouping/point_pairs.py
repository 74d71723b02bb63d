"""An object's visible shape, in metres and however it lies: a histogram over pairs of its oriented points."""

import numpy as np

from .traits import soft_bins
from .voxel_view import VoxelView

_POINTS = 64
_NORMAL_RADIUS = 1.6  # voxels
_SHORTEST, _LONGEST = 0.02, 6.0  # m between two points
_DISTANCE_BINS = 32
_ANGLE_BINS = 7
_FIRST, _SECOND = np.triu_indices(_POINTS, 1)


def point_pairs(view: VoxelView, rows: np.ndarray) -> np.ndarray:
    """A unit vector: the square roots of a histogram of distance, angle between normals, and convexity."""
    xyz = view.xyz[rows]
    weights = np.minimum(view.counts[rows] / np.median(view.counts[rows]), 1)  # a voxel on an edge counts for less
    points = xyz[np.searchsorted(weights.cumsum() / weights.sum(), (np.arange(_POINTS) + 0.5) / _POINTS)]

    offsets = xyz - points[:, None]
    nearness = weights * np.exp(-np.square(offsets).sum(2) / (_NORMAL_RADIUS * view.size) ** 2)
    nearness /= nearness.sum(1, keepdims=True)
    offsets = offsets - nearness[:, None] @ offsets
    normals = np.linalg.eigh((offsets * nearness[..., None]).transpose(0, 2, 1) @ offsets)[1][..., 0]
    normals *= np.sign(((view.eye - points) * normals).sum(1, keepdims=True))

    between = points[_SECOND] - points[_FIRST]
    distances = np.linalg.norm(between, axis=1) + 1e-6
    angles = np.arccos((normals[_FIRST] * normals[_SECOND]).sum(1).clip(-1, 1)) / np.pi
    convexity = ((normals[_SECOND] - normals[_FIRST]) * between).sum(1) / distances / 4 + 0.5
    by_distance = soft_bins(np.log(distances / _SHORTEST) / np.log(_LONGEST / _SHORTEST), _DISTANCE_BINS)
    by_angles = soft_bins(angles, _ANGLE_BINS)[:, :, None] * soft_bins(convexity, _ANGLE_BINS)[:, None]
    return np.sqrt((by_distance.T @ by_angles.reshape(len(distances), -1)).ravel() / len(distances))
