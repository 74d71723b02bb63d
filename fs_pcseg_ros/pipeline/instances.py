"""Groups labelled voxels into objects."""

import numpy as np
import torch
from torch import Tensor

from ..geometry.components import components
from ..geometry.prepare import Prepared
from ..geometry.scene import SceneKind
from ..runtime.device import download, upload

_LEAST_VOXELS = 6
_LEAST_SHARE = 0.04  # of the largest object of the class; anything smaller is a crumb of mislabelled surface


def connected_instances(cloud: Prepared, labels: Tensor) -> Tensor:
    """(V,) int32: each voxel's object, or 0. Voxels of one class that touch are one object, and the largest is 1."""
    instances = torch.zeros_like(labels)
    rows = labels.nonzero()[:, 0]
    if not len(rows):
        return instances
    _, member, sizes = _pieces(cloud, labels.long(), rows).unique(return_inverse=True, return_counts=True)
    _, of_class = torch.zeros_like(sizes).scatter_(0, member, labels[rows].long()).unique(return_inverse=True)
    largest = torch.zeros_like(sizes).scatter_reduce_(0, of_class, sizes, "amax")
    kept = (sizes >= _LEAST_VOXELS) & (sizes >= _LEAST_SHARE * largest[of_class])
    points = torch.zeros_like(sizes).index_add_(0, member, cloud.voxels.counts[rows]) * kept
    ids = (points.argsort(descending=True, stable=True).argsort() + 1) * kept
    return instances.index_copy_(0, rows, ids.int()[member])


def instances_of_points(cloud: Prepared, labels: np.ndarray) -> np.ndarray:
    """Each point's object, from labels that are given for points."""
    of_point = cloud.voxels.of_point
    by_point = upload(labels, of_point.device).flatten()
    by_voxel = by_point[cloud.first_points]
    by_voxel[:1] = 0
    instances = connected_instances(cloud, by_voxel)[of_point] * (by_point == by_voxel[of_point])
    return download(instances)[0].reshape(labels.shape)


def _pieces(cloud: Prepared, label: Tensor, rows: Tensor) -> Tensor:
    """A number for each of the voxels `rows`, shared by those of one class that touch."""
    fine, coarse, *_ = cloud.pyramid
    neighbours, cell = fine.neighbours[:, :13], rows  # links are mutual, so half of them are enough
    if cloud.scene.kind is SceneKind.SWEEP:  # a lidar's rings lie more than a voxel apart
        neighbours, cell = coarse.neighbours[:, :13], fine.parent[rows]
    # A node for each class that a cell holds, since a coarse cell can hold several.
    nodes, node = (label[rows] << 32 | cell).unique(return_inverse=True)
    wanted = (nodes >> 32 << 32)[:, None] | neighbours[nodes & 0xFFFFFFFF]
    beside = torch.searchsorted(nodes, wanted).clamp_max(len(nodes) - 1)
    return components(beside, nodes[beside] == wanted)[node]
