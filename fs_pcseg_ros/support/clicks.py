"""Selection by pointing: the connected voxels that resemble the one under a click."""

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn.functional import normalize

from ..device import upload
from ..geometry import Prepared
from ..geometry.pyramid import build_pyramid
from ..models.interface import Features

MAX_CLICKS = 100
_REACH = 3.0  # voxels from a click to the nearest surface; but at least
_LEAST_REACH = 0.05  # m
_ROUNDS = 2


def select_clicked(cloud: Prepared, features: Features, clicks: ArrayLike) -> Tensor:
    """(N,) booleans. Each click, given in the cloud's frame, adds its object to the selection."""
    positions = np.asarray(clicks, np.float64)
    if positions.ndim != 2 or positions.shape[1] != 3 or not 0 < len(positions) <= MAX_CLICKS:
        raise ValueError(f"clicks must be 1 to {MAX_CLICKS} points (x, y, z), not an array of shape {positions.shape}")
    voxels = cloud.voxels
    targets = voxels.to_grid((upload(positions, voxels.shift.device) - cloud.points.middle).float())
    vectors, one_object = features.likeness()
    neighbours = build_pyramid(voxels)[0].neighbours
    selected = torch.zeros_like(voxels.counts, dtype=torch.bool)
    for position, target in zip(positions.tolist(), targets, strict=True):
        distance, nearest = (voxels.centroids[1:] - target).norm(dim=1).min(0)
        if not distance <= max(_REACH, _LEAST_REACH / voxels.size):
            raise ValueError(
                f"there is nothing at {position}: the nearest surface is {distance * voxels.size:.2f} m away"
            )
        seed = nearest[None] + 1
        region = torch.zeros_like(selected).index_fill_(0, seed, True)
        # The clicked voxel is one part of its object. What it gathers describes the whole of it better.
        for _ in range(_ROUNDS):
            alike = vectors @ normalize(vectors[region].mean(0), dim=0) > one_object
            region = _connected(seed, alike, neighbours)
        selected |= region
    return selected[voxels.of_point]


def _connected(seed: Tensor, allowed: Tensor, neighbours: Tensor) -> Tensor:
    """The seed, and the allowed voxels that can be reached from it. The search advances a whole front at a time."""
    unvisited, front = allowed.index_fill(0, seed, False), seed
    unvisited[:1] = False
    reached = torch.zeros_like(allowed)
    while len(front):
        reached[front] = True
        touched = neighbours[front].flatten()
        front = touched[unvisited[touched]].unique()
        unvisited[front] = False
    return reached
