"""Divides a close view into likely objects, by their seams alone and whatever their classes."""

import numpy as np
import torch
from torch import Tensor

from ...geometry.components import average_linkage
from ...geometry.prepare import Prepared
from ...geometry.scene import ROOM_VOXEL_SIZE
from ...models.interface import Features, Model
from ...runtime.transfers import download

_DEPTH = 3  # the pyramid's level of cells that are eight voxels wide


def has_regions(model: Model, cloud: Prepared) -> bool:
    """Seams show in a camera's view, at the voxel sizes of a table."""
    close_view = cloud.scene.view_direction is not None and cloud.voxels.size < ROOM_VOXEL_SIZE
    return close_view and bool(model.grouping.region_levels)


def find_regions(model: Model, cloud: Prepared, features: Features, around: Tensor) -> list[np.ndarray]:
    """For each level, from parts to wholes, every voxel's region. Voxels far from those marked in `around` get 0."""
    pyramid = cloud.pyramid
    cell = pyramid[0].parent
    for level in pyramid[1:_DEPTH]:
        cell = level.parent[cell]
    near = cell.new_zeros(len(pyramid[_DEPTH].cells)).index_add_(0, cell, around.long()) > 0
    near[:1] = False
    inside = near[pyramid[_DEPTH].neighbours].any(1)[cell]
    neighbours = pyramid[0].neighbours[:, :13]
    a, tap = (inside[:, None] & inside[neighbours]).nonzero().T
    b = neighbours[a, tap].long()
    if not len(a):
        return [np.zeros(len(inside), np.int64) for _ in model.grouping.region_levels]
    affinity = model.affinity(cloud, features, a, b)
    node = inside.cumsum(0) * inside  # node 0 stands for all of the voxels outside
    levels = average_linkage(int(node.max()) + 1, node[a], node[b], affinity, model.grouping.region_levels)
    return list(download(torch.stack(levels)[:, node])[0])
