"""Voxels that touch."""

import numpy as np
import torch
from torch import Tensor

from ...geometry.components import components
from ...geometry.prepare import Prepared
from ...geometry.scene import SceneKind
from ...runtime.transfers import download, upload

LEAST_VOXELS = 6  # of an object
_CRUMB = 0.04  # of the largest piece of a class. Without scores or examples, nothing else tells a crumb from an object
_CLOSE = 1.3  # voxels between the centroids of neighbours that leave no room for a gap


def touching(cloud: Prepared, group: np.ndarray, closely: bool = False, coarser: int = 0) -> list[np.ndarray]:
    """The rows of each connected piece of voxels that share a nonzero `group`, largest first.

    A lidar's rings lie more than a voxel apart, so in a sweep it is enough that cells of two voxels touch.
    With `closely`, even neighbouring voxels are apart if there is room between their points.
    `coarser` doubles the cells' width that many times.
    """
    rows = np.flatnonzero(group)
    if not len(rows):
        return []
    device = cloud.voxels.counts.device
    (piece,) = download(
        _pieces(cloud, upload(group[rows].astype(np.int64), device), upload(rows, device), closely, coarser)
    )
    return sorted(split_by(piece, rows), key=len, reverse=True)


def split_by(keys: np.ndarray, values: np.ndarray) -> list[np.ndarray]:
    """The values of each key, in the keys' ascending order."""
    order = keys.argsort(kind="stable")
    return np.split(values[order], np.flatnonzero(np.diff(keys[order])) + 1) if len(keys) else []


def instances_of_points(cloud: Prepared, labels: np.ndarray) -> np.ndarray:
    """Each point's object, from labels alone: those of one class that touch are one object."""
    of_point, first_points = download(cloud.voxels.of_point, cloud.first_points)
    by_voxel = labels.ravel()[first_points]
    by_voxel[0] = 0
    instances = np.zeros(len(by_voxel), np.int32)
    largest: dict[int, int] = {}  # voxels, by label
    for number, rows in enumerate(touching(cloud, by_voxel), 1):
        least = max(LEAST_VOXELS, _CRUMB * largest.setdefault(by_voxel[rows[0]], len(rows)))
        instances[rows] = number * (len(rows) >= least)
    return (instances[of_point] * (labels.ravel() == by_voxel[of_point])).reshape(labels.shape)


def _pieces(cloud: Prepared, group: Tensor, rows: Tensor, closely: bool, coarser: int) -> Tensor:
    depth = 0 if closely else coarser + (cloud.scene.kind is SceneKind.SWEEP)
    level, cell = cloud.pyramid[depth], rows
    for finer in cloud.pyramid[:depth]:
        cell = finer.parent[cell]
    # A node for each group that a cell holds, since a coarse cell can hold several.
    nodes, node = (group << 32 | cell).unique(return_inverse=True)
    own = nodes & 0xFFFFFFFF
    neighbours = level.neighbours[own, :13]  # links are mutual, so half of them are enough
    wanted = (nodes - own)[:, None] | neighbours
    beside = torch.searchsorted(nodes, wanted).clamp_max(len(nodes) - 1)
    linked = nodes[beside] == wanted
    if closely:
        centroids = cloud.voxels.centroids
        linked &= (centroids[neighbours] - centroids[own, None]).norm(dim=2) < _CLOSE
    return components(beside, linked)[node]
